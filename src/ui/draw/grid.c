/* Draws the titles and the rows of a grid. */
#include <string.h>

#include "draw.h"
#include "ui/state/command.h"

static bool is_left_aligned(const struct column *column)
{
	return column->unit == UNIT_TEXT || column->unit == UNIT_SHARE;
}

static struct pen next_cell(const struct grid *grid, size_t place, struct pen *pen)
{
	const struct pen cell = pen_take(pen, grid->columns[place].shown);

	paint_blank(pen, 1);
	return cell;
}

static const char *sort_mark(const struct grid *grid, const struct pen *pen)
{
	return grid->table->is_rising ? pen_symbol(pen, "▴", "^") : pen_symbol(pen, "▾", "v");
}

/* A ranking is a number of proctop's own, whose name would say nothing. */
static const char *order_name(const struct table *table)
{
	if (!(table->sort->flags & COLUMN_IS_RANKING))
		return table->sort->title;
	if (table->sort->flags & COLUMN_RISING)
		return table->is_rising ? "as usual" : "reversed";
	return table->is_rising ? "worst last" : "worst first";
}

/* An order that no title shows is named at the end of the line, if that has room. */
static void draw_hidden_order(const struct grid *grid, struct pen pen, enum style style)
{
	char text[EVENT_NAME_SIZE + 32];

	string_printf(text, sizeof text, "sort: %s%s", order_name(grid->table),
		      sort_mark(grid, &pen));
	if (utf8_cells(span_of(text), pen.palette->charset) < pen_room(&pen))
		paint_right(&pen, style, text, pen_room(&pen));
}

void grid_draw_titles(const struct grid *grid, struct pen pen, struct ui *ui)
{
	const size_t sort_place = grid_sort_place(grid);
	const enum style usual = ui ? STYLE_BAND : STYLE_STRONG;
	const enum style sorted = ui ? STYLE_BAND_MARKED : STYLE_STRONG;
	struct pen band = pen;
	struct pen rest = pen;
	char title[EVENT_NAME_SIZE + 32];

	paint_repeat(&band, usual, " ", ui ? pen_room(&band) : 0);
	paint_blank(&pen, GRID_MARGIN);
	for (size_t i = 0; i < grid->column_count; i++) {
		if (!grid->columns[i].shown)
			continue;

		const struct column *column = grid->columns[i].column;
		const int left = pen.x;
		struct pen cell = next_cell(grid, i, &pen);

		string_printf(title, sizeof title, "%s%s", column->title,
			      i == sort_place ? sort_mark(grid, &pen) : "");
		paint_right(&cell, i == sort_place ? sorted : usual, title,
			    is_left_aligned(column) ? 0 : pen_room(&cell));
		if (ui)
			screen_add_hotspot(ui, &pen, left, HOTSPOT_TITLE, (int)i);
		rest.x = cell.x;
	}
	if (sort_place == grid->column_count || !grid->columns[sort_place].shown)
		draw_hidden_order(grid, rest, sorted);
}

static enum style state_style(const char *state)
{
	if (state[0] == 'R')
		return STYLE_GOOD;
	if (state[0] == 'D')
		return STYLE_BAD;
	return state[0] == 'S' || state[0] == 'I' ? STYLE_FAINT : STYLE_WARNING;
}

/* The system's own recede, so that the eye finds what people run. */
static enum style text_style(const struct column *column, const char *text, const struct task *task)
{
	if (task && strcmp(column->name, "state") == 0)
		return state_style(text);
	if (column->proc_files & PROC_FILE(FROM_USER_NAMES) && strcmp(text, "root") == 0)
		return STYLE_FAINT;
	return task && task_is_kernel_thread(task) ? STYLE_FAINT : STYLE_PLAIN;
}

/* Address space, idle time and sleep are large at no cost. */
static bool is_harmless(const struct column *column)
{
	return span_lists(span_of("vsize,cpu_idle,counter_coverage,progress,blocked,blocked_sleep,"
				  "blocked_poll,"
				  "blocked_child,blocked_terminal"),
			  column->name);
}

/* Zeros and unknowns recede too. */
static enum style number_style(const struct column *column, const struct cell *cell,
			       const struct row *row)
{
	if (!value_is_known(cell->value))
		return STYLE_FAINT;
	if (column->unit == UNIT_SIGNAL)
		return STYLE_WARNING;
	if (column->unit == UNIT_INTEGER && column->flags & COLUMN_RISING)
		return STYLE_PLAIN;

	const enum style style = magnitude_style(
		cell->value.number,
		column->flags & COLUMN_UNIT_OF_ROW ? row->label_column->unit : column->unit);
	return style != STYLE_FAINT && style != STYLE_PLAIN && is_harmless(column) ? STYLE_PLAIN
										   : style;
}

static enum style cell_style(const struct column *column, const struct cell *cell,
			     const struct grid_line *line)
{
	if (cell->value.status == STATUS_BLOCKED || cell->value.status == STATUS_PARTIAL ||
	    cell_stands_out(line->row, column))
		return STYLE_WARNING;
	if (line->is_total) /* its wide text only explains the line */
		return cell->text && column->flags & COLUMN_WIDE ? STYLE_FAINT : STYLE_STRONG;
	if (column->flags & COLUMN_NAMES_JOB && cell->value.text) /* a stray's has no value */
		return value_is_known(cell->value) ? STYLE_PLAIN : STYLE_WARNING;
	return cell->text ? text_style(column, cell->text, row_task(line->row))
			  : number_style(column, cell, line->row);
}

/* Paths are cut at the start, since their ends tell them apart. */
static bool is_path(const struct column *column, struct span text)
{
	return text.length && text.at[0] == '/' && strcmp(column->name, "command") != 0 &&
	       strcmp(column->name, "name") != 0;
}

static struct span skip_cells(struct span text, int *cells, enum charset charset)
{
	const struct span skipped = utf8_fit(text, *cells, charset);

	*cells = skipped.length < text.length ? 0 : *cells - utf8_cells(skipped, charset);
	return span_after(text, skipped.length);
}

/* The first step to the right brings back what a short form has left out. */
static void draw_command(struct pen *pen, struct span line, const struct task *process, int scroll)
{
	static const enum style styles[COMMAND_PART_COUNT] = {
		[COMMAND_FOLDER] = STYLE_FAINT,
		[COMMAND_PROGRAM] = STYLE_STRONG,
		[COMMAND_SCRIPT_FOLDER] = STYLE_FAINT,
		[COMMAND_SCRIPT] = STYLE_STRONG,
	};
	const enum charset charset = pen->palette->charset;
	const struct command whole = command_split(line, text_chars(process->texts[TEXT_NAME]));
	struct command command = whole;

	if (command_shorten(&command, pen_room(pen), charset) && scroll) {
		command = whole;
		scroll -= GRID_SCROLL_CELLS;
	}
	for (enum command_part part = 0; part < COMMAND_PART_COUNT; part++) {
		const struct span text = skip_cells(command.parts[part], &scroll, charset);

		if (utf8_fit(text, pen_room(pen), charset).length < text.length) {
			paint_cut(pen, styles[part], text);
			return;
		}
		if (text.length)
			paint_span(pen, styles[part], text);
		if (part == COMMAND_OPTIONS && command.has_gap)
			paint(pen, STYLE_FAINT, pen_symbol(pen, "… ", "~ "));
	}
}

static bool is_command_line(const struct column *column, const struct cell *cell,
			    const struct row *row)
{
	return column->proc_files & PROC_FILE(FROM_CMDLINE) && cell->text &&
	       value_is_known(cell->value) && row->member_count &&
	       !task_is_kernel_thread(row->members[0].process);
}

static void draw_text(struct grid *grid, size_t place, const struct grid_line *line,
		      const struct cell *cell, struct pen *pen)
{
	const struct column *column = grid->columns[place].column;
	const enum charset charset = pen->palette->charset;
	const struct span text = cell_span(cell);
	int scroll = place == grid_wide_place(grid) ? grid->text_scroll : 0;

	if (column == table_tree_column(grid->table) && !line->is_total) {
		buffer_clear(&grid->scratch);
		cell_tree_prefix(line->row, charset, pen_room(pen) / 2, &grid->scratch);
		paint_span(pen, STYLE_FAINT, buffer_span(&grid->scratch));
		grid->has_failed |= grid->scratch.failed;
	}
	if (is_path(column, text)) {
		paint_tail(pen, cell_style(column, cell, line), text);
		return;
	}
	if (is_command_line(column, cell, line->row))
		draw_command(pen, text, line->row->members[0].process, scroll);
	else
		paint_cut(pen, cell_style(column, cell, line), skip_cells(text, &scroll, charset));
	if (cell->text && cell->value.status == STATUS_BLOCKED)
		paint(pen, STYLE_WARNING, " (stuck)");
	else if (cell->text && cell->value.status == STATUS_PARTIAL)
		paint(pen, STYLE_WARNING, " (cut)");
}

void grid_draw_line(struct grid *grid, size_t line, struct pen pen, const char *mark)
{
	if (line >= grid->lines.count)
		return;
	paint(&pen, mark[0] == '!' ? STYLE_WARNING : STYLE_ACCENT, mark);
	for (size_t i = 0; i < grid->column_count; i++) {
		if (!grid->columns[i].shown)
			continue;

		const struct column *column = grid->columns[i].column;
		const struct cell *cell = &grid->cells.items[line * grid->column_count + i];
		struct pen part = next_cell(grid, i, &pen);

		if (column->flags & COLUMN_WAIT_BAR && value_is_known(cell->value))
			wait_bar_draw(&part, cell->label.text);
		else if (column->unit == UNIT_SHARE && value_is_known(cell->value))
			paint_bar(&part, STYLE_GRAPH, cell->value.number / 100, 0, pen_room(&part));
		else if (is_left_aligned(column))
			draw_text(grid, i, &grid->lines.items[line], cell, &part);
		else
			paint_right(&part, cell_style(column, cell, &grid->lines.items[line]),
				    cell->label.text, pen_room(&part));
		paint_blank(&part, pen_room(&part));
	}
	paint_blank(&pen, pen_room(&pen));
}
