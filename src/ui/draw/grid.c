/* Draws the titles and the rows of a grid. */
#include <string.h>

#include "draw.h"

static bool is_left_aligned(const struct column *column)
{
	return column->unit == UNIT_TEXT || column->unit == UNIT_SHARE;
}

/* A wide column stands a little apart from the numbers before it. */
static struct pen next_cell(const struct grid *grid, size_t place, struct pen *pen)
{
	struct pen cell = pen_take(pen, grid->columns[place].shown);

	paint_blank(pen, 1);
	if (place == grid_wide_place(grid) && place > 0)
		paint_blank(&cell, 1);
	return cell;
}

void grid_draw_titles(const struct grid *grid, struct pen pen, struct ui *ui)
{
	const size_t sort_place = ui ? grid_sort_place(grid) : grid->column_count;
	const char *mark =
		grid->table->is_rising ? pen_symbol(&pen, "▴", "^") : pen_symbol(&pen, "▾", "v");
	char title[EVENT_NAME_SIZE + 32];

	paint_blank(&pen, GRID_MARGIN);
	for (size_t i = 0; i < grid->column_count; i++) {
		if (!grid->columns[i].shown)
			continue;

		const struct column *column = grid->columns[i].column;
		const int left = pen.x;
		struct pen cell = next_cell(grid, i, &pen);

		string_printf(title, sizeof title, "%s%s", column->title,
			      i == sort_place ? mark : "");
		paint_right(&cell, i == sort_place ? STYLE_ACCENT : STYLE_STRONG, title,
			    is_left_aligned(column) ? 0 : pen_room(&cell));
		if (ui)
			screen_add_hotspot(ui, &pen, left, HOTSPOT_TITLE, (int)i);
	}
}

static enum style state_style(const char *state)
{
	if (state[0] == 'R')
		return STYLE_GOOD;
	if (state[0] == 'D')
		return STYLE_BAD;
	return state[0] == 'S' || state[0] == 'I' ? STYLE_FAINT : STYLE_WARNING;
}

/* Zeros and unknowns recede, so that the eye finds what is happening. */
static enum style cell_style(const struct column *column, const struct cell *cell,
			     const struct grid_line *line)
{
	const struct task *task = row_task(line->row);

	if (cell->value.status == STATUS_BLOCKED || cell->value.status == STATUS_PARTIAL ||
	    cell_stands_out(line->row, column))
		return STYLE_WARNING;
	if (line->is_total)
		return STYLE_STRONG;
	if (column->flags & COLUMN_NAMES_JOB && cell->value.text) /* a stray's has no value */
		return value_is_known(cell->value) ? STYLE_PLAIN : STYLE_WARNING;
	if (cell->text && strcmp(column->name, "state") == 0)
		return state_style(cell->text);
	if (cell->text)
		return task && task_is_kernel_thread(task) ? STYLE_FAINT : STYLE_PLAIN;
	if (column->unit == UNIT_INTEGER && value_is_known(cell->value) &&
	    column->flags & COLUMN_RISING)
		return STYLE_PLAIN;
	if (cell->value.number == 0 || strcmp(cell->label.text, "0.0") == 0)
		return STYLE_FAINT;
	return column->unit == UNIT_PERCENT && cell->value.number >= 50 &&
			       strncmp(column->name, "cpu", 3) == 0 &&
			       strcmp(column->name, "cpu_idle") != 0
		       ? STYLE_STRONG
		       : STYLE_PLAIN;
}

/* Paths are cut at the start, since their ends tell them apart. */
static bool is_path(const struct column *column, struct span text)
{
	return text.length && text.at[0] == '/' && strcmp(column->name, "command") != 0 &&
	       strcmp(column->name, "name") != 0;
}

static void draw_text(struct grid *grid, size_t place, const struct grid_line *line,
		      const struct cell *cell, struct pen *pen)
{
	const struct column *column = grid->columns[place].column;
	const enum charset charset = pen->palette->charset;
	struct span text = cell_span(cell);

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
	if (place == grid_wide_place(grid))
		text = span_after(text, utf8_fit(text, grid->text_scroll, charset).length);
	paint_cut(pen, cell_style(column, cell, line), text);
	if (cell->text && cell->value.status == STATUS_BLOCKED)
		paint(pen, STYLE_WARNING, " (stuck)");
	else if (cell->text && cell->value.status == STATUS_PARTIAL)
		paint(pen, STYLE_WARNING, " (cut)");
}

void grid_draw_line(struct grid *grid, size_t line, struct pen pen, const char *mark)
{
	if (line >= grid->lines.count)
		return;
	paint(&pen, STYLE_WARNING, mark);
	for (size_t i = 0; i < grid->column_count; i++) {
		if (!grid->columns[i].shown)
			continue;

		const struct column *column = grid->columns[i].column;
		const struct cell *cell = &grid->cells.items[line * grid->column_count + i];
		struct pen part = next_cell(grid, i, &pen);

		if (column->unit == UNIT_SHARE && value_is_known(cell->value))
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
