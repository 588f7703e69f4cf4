/* The table with its titles and totals, and the host's devices below it. */
#include "draw.h"

/* Totals sum every listed task, so only those of the columns in sight are worked out. */
static void add_totals(struct ui *ui)
{
	const row_array *totals = &ui->query->table.totals;
	const struct column *shown[TABLE_COLUMN_LIMIT];
	size_t count = 0;

	if (!ui->regions[REGION_TOTALS].rows || ui->grid.lines.count != cursor_lines(&ui->cursor))
		return;
	for (size_t i = 0; i < ui->grid.column_count; i++)
		if (ui->grid.columns[i].shown)
			shown[count++] = ui->grid.columns[i].column;
	query_note_totals(ui->query, shown, count);
	for (size_t i = totals->count - (size_t)ui->regions[REGION_TOTALS].rows; i < totals->count;
	     i++)
		grid_add(&ui->grid, ui->query, &totals->items[i], true);
	grid_fit(&ui->grid, ui->spec->charset, ui->width);
}

/* Most tables are amended before they are drawn, so the cells wait until then. */
void table_fill_grids(struct ui *ui)
{
	const struct query *query = ui->query;

	grid_begin(&ui->grid, &query->table);
	for (size_t line = 0; line < cursor_lines(&ui->cursor); line++)
		grid_add(&ui->grid, query, ui_row_on(ui, line), false);
	grid_fit(&ui->grid, ui->spec->charset, ui->width);
	add_totals(ui);
	if (!ui->regions[REGION_DEVICES].rows)
		return;
	grid_begin(&ui->device_grid, &query->devices);
	for (int line = 0; line < ui->regions[REGION_DEVICES].rows - 2; line++)
		grid_add(&ui->device_grid, query, &query->devices.rows.items[line], false);
	grid_fit(&ui->device_grid, ui->spec->charset, ui->width);
}

static const char *row_mark(const struct ui *ui, const struct pen *pen, const struct row *row)
{
	if (row_ids_have(&ui->tags, row_id_of(row)))
		return "*";
	if ((row_task(row) && row->members[0].process->is_blocked) || row_stands_out(row))
		return "!";
	if (!pen->is_reversed || !cursor_is_docked(&ui->cursor))
		return " ";
	return ui->cursor.index < ui->cursor.top ? pen_symbol(pen, "↑", "^")
						 : pen_symbol(pen, "↓", "v");
}

/* Says what narrows the list, or what would be in it. */
static const char *why_empty(const struct spec *spec)
{
	const struct view *view = spec_view(spec);

	if (spec_where(spec)[0])
		return "no row meets the condition";
	if (spec->selection.filter[0] && view->subject == SUBJECT_TASK)
		return "no process matches the filter";
	if (view->lists_ended)
		return "no process was seen to end";
	return view->has_remainder ? "no TCP connection or port was found" : "";
}

static void draw_empty_table(const struct ui *ui)
{
	struct pen pen = screen_pen(ui, ui->regions[REGION_TABLE].y);
	const enum status status = ui->query->table.status;

	if (spec_view(ui->spec)->is_sampled)
		profile_draw_empty(ui, &pen);
	else if (!ui->query->interval.now || status == STATUS_PENDING || ui->grid.has_failed)
		paint(&pen, STYLE_FAINT, " Reading...");
	else if (status == STATUS_BLOCKED)
		paint(&pen, STYLE_WARNING, " The process does not answer.");
	else if (ui->spec->scope.kind == SCOPE_PROCESS && !query_scoped_process(ui->query))
		paint(&pen, STYLE_FAINT, " The process has ended. Esc goes back.");
	else if (ui->spec->scope.kind == SCOPE_PROCESS && spec_lists_threads(ui->spec))
		paint(&pen, STYLE_FAINT,
		      ui->query->interval.is_past ? " Its threads were not recorded. Esc goes back."
						  : " Reading...");
	else if (ui->spec->scope.kind == SCOPE_CPU)
		paint(&pen, STYLE_FAINT,
		      " No visible process ran on this CPU lately. Esc goes back.");
	else if (ui->spec->scope.kind == SCOPE_JOB || ui->spec->scope.kind == SCOPE_STEP)
		paint(&pen, STYLE_FAINT, " It has no process here any more. Esc goes back.");
	else if (spec_view(ui->spec)->lists_jobs &&
		 !selection_narrows_cgroups(&ui->spec->selection))
		paint(&pen, STYLE_FAINT, " No job or container has a process here.");
	else if (status == STATUS_OK)
		paintf(&pen, STYLE_FAINT, " Nothing to list%s%s.",
		       why_empty(ui->spec)[0] ? ": " : "", why_empty(ui->spec));
}

void table_draw(struct ui *ui, struct region region)
{
	const size_t lines = MIN(cursor_lines(&ui->cursor), ui->grid.lines.count);

	if (flame_graph_draw(ui))
		return;
	if (ui->regions[REGION_TITLES].rows)
		grid_draw_titles(&ui->grid, screen_pen(ui, ui->regions[REGION_TITLES].y), ui);
	if (!lines)
		draw_empty_table(ui);
	for (size_t line = 0; line < lines; line++) {
		struct pen pen = screen_pen(ui, region.y + (int)line);

		pen.is_reversed = cursor_row_on(&ui->cursor, line) == ui->cursor.index;
		grid_draw_line(&ui->grid, line, pen,
			       row_mark(ui, &pen, ui->grid.lines.items[line].row));
	}
	/* Under the last row, where a short table leaves its region unfilled. */
	for (int line = 0; line < ui->regions[REGION_TOTALS].rows; line++)
		grid_draw_line(&ui->grid, lines + (size_t)line,
			       screen_pen(ui, region.y + (int)MAX(lines, 1) + line), " ");
	ui_had_memory(ui, !ui->grid.has_failed);
}

void devices_draw(struct ui *ui, struct region region)
{
	struct pen rule = screen_pen(ui, region.y);
	const size_t hidden = ui->query->devices.rows.count - (size_t)(region.rows - 2);

	paint_rule(&rule, 1);
	paint(&rule, STYLE_STRONG, " The node's devices ");
	if (hidden)
		paintf(&rule, STYLE_FAINT, "(%zu more: D) ", hidden);
	paint_rule(&rule, pen_room(&rule));
	grid_draw_titles(&ui->device_grid, screen_pen(ui, region.y + 1), NULL);
	for (int line = 0; line < region.rows - 2; line++)
		grid_draw_line(&ui->device_grid, (size_t)line, screen_pen(ui, region.y + 2 + line),
			       " ");
	ui_had_memory(ui, !ui->device_grid.has_failed);
}
