/* A page to read: sections, side by side where the screen is wide. dialog.h has its syntax. */
#include "draw.h"

enum {
	SECTION_LIMIT = 32,
	WIDEST_TERM = 32,
	GAP = 2,
};

struct page_section {
	struct span lines; /* with the heading */
	int term_cells;
	int value_cells;
	int x, y; /* from the page's corner */
	int width;
};

/* The first section is what stands before any heading. */
struct page_layout {
	size_t count;
	struct page_section sections[SECTION_LIMIT];
	int height;
};

struct page_line {
	bool is_heading;
	struct span term, value, text;
};

static struct page_line next_line(struct span *rest)
{
	struct page_line line = { .text = span_cut(rest, '\n') };

	line.is_heading = !span_has(line.text, '\t');
	if (!line.is_heading)
		line.term = span_cut(&line.text, '\t');
	if (span_has(line.text, '\t'))
		line.value = span_cut(&line.text, '\t');
	return line;
}

static int field_cells(const struct ui *ui, struct span field)
{
	return field.length ? utf8_cells(field, ui->spec->charset) + GAP : 0;
}

static void split_sections(const struct ui *ui, struct page_layout *layout)
{
	struct span rest = buffer_span(&ui->dialog.page);
	struct page_section *section = layout->sections;

	for (section->lines.at = rest.at; rest.length;) {
		const struct span before = rest;
		const struct page_line line = next_line(&rest);
		const int term_cells = field_cells(ui, line.term);
		const int value_cells = field_cells(ui, line.value);

		if (line.is_heading && section + 1 < layout->sections + SECTION_LIMIT)
			(++section)->lines.at = before.at;
		section->lines.length += before.length - rest.length;
		if (term_cells <= WIDEST_TERM)
			section->term_cells = MAX(section->term_cells, term_cells);
		section->value_cells = MAX(section->value_cells, value_cells);
	}
	layout->count = (size_t)(section - layout->sections) + 1;
}

/* For a line of the section. It has no room where that line is out of sight, or nothing is drawn.
 */
static struct pen pen_for(const struct ui *ui, const struct page_section *section, int line,
			  bool draws)
{
	const int row = section->y + line - (int)ui->dialog.top;
	struct pen pen = screen_pen(ui, ui->dialog.first_y + row);

	pen.x = section->x;
	pen.right = pen.x + (draws && row >= 0 && row < ui->dialog.rows ? section->width : 0);
	return pen;
}

static void draw_field(struct pen *pen, enum style style, struct span text, int cells)
{
	struct pen field = pen_take(pen, cells);

	paint_cut(&field, style, text);
}

/* Wraps the section, and returns its height. */
static int walk_section(const struct ui *ui, const struct page_section *section, bool draws)
{
	const int term_cells = MIN(section->term_cells, section->width * 2 / 3);
	int height = 0;

	for (struct span rest = section->lines; rest.length;) {
		struct page_line line = next_line(&rest);
		const int value_cells = line.value.length ? section->value_cells : 0;
		const int indent = line.is_heading ? 0 : term_cells;
		const enum style style = line.is_heading ? STYLE_STRONG
					 : value_cells	 ? STYLE_FAINT
							 : STYLE_PLAIN;

		/* A long term gets lines of its own. */
		while (field_cells(ui, line.term) > indent) {
			struct pen pen = pen_for(ui, section, height++, draws);

			paint_span(&pen, STYLE_GRAPH,
				   utf8_wrap(&line.term, section->width, ui->spec->charset));
		}
		do {
			struct pen pen = pen_for(ui, section, height++, draws);
			const struct span part =
				utf8_wrap(&line.text, section->width - indent - value_cells,
					  ui->spec->charset);

			if (pen_room(&pen)) {
				draw_field(&pen, STYLE_GRAPH, line.term, indent);
				draw_field(&pen, STYLE_PLAIN, line.value, value_cells);
				paint_span(&pen, style, part);
			}
			line.term.length = line.value.length = 0;
		} while (line.text.length);
	}
	return height;
}

/* Each section goes under the shortest column, so that the first ones are in sight at once. */
static void lay_out(const struct ui *ui, struct page_layout *layout)
{
	const int wanted_cells = ui->dialog.ops->column_cells;
	struct page_section *lead = layout->sections;
	int heights[SECTION_LIMIT] = { 0 };

	split_sections(ui, layout);
	lead->x = 1;
	lead->width = MAX(ui->width - 1, 1);
	layout->height = walk_section(ui, lead, false);

	const int top = layout->height ? layout->height + 1 : 0;
	const int columns =
		CLAMP(wanted_cells ? ui->width / wanted_cells : 1, 1, (int)layout->count - 1);
	for (struct page_section *section = lead + 1; section < lead + layout->count; section++) {
		int shortest = 0;

		for (int column = 1; column < columns; column++)
			shortest = heights[column] < heights[shortest] ? column : shortest;
		section->width = MAX((ui->width + 1) / columns - GAP, 1);
		section->x = 1 + shortest * (section->width + GAP);
		section->y = top + heights[shortest];
		heights[shortest] += walk_section(ui, section, false) + 1;
		layout->height = MAX(layout->height, top + heights[shortest] - 1);
	}
}

void page_draw(struct ui *ui)
{
	const int rows = dialog_draw_frame(ui, 0);
	struct page_layout layout = { 0 };

	lay_out(ui, &layout);
	ui->dialog.top = MIN(ui->dialog.top, (size_t)MAX(layout.height - rows, 0));
	for (size_t i = 0; i < layout.count; i++)
		walk_section(ui, &layout.sections[i], true);
	dialog_draw_more(ui, (size_t)layout.height);
}
