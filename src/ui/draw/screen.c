/* Draws a frame: the table, the footer, and each other part in its band. */
#include <stdarg.h>
#include <string.h>

#include "proctop/base/clock.h"
#include "ui/keys/finding_list.h"
#include "ui/state/state.h"

#define MESSAGE_NS (5 * NS_PER_S)

struct pen screen_pen(const struct ui *ui, int y)
{
	return (struct pen){ .palette = &ui->palette, .y = y, .right = ui->screen_layout.width };
}

const struct row *screen_row_on(const struct ui *ui, size_t line)
{
	return &ui->query->table.rows.items[cursor_row_on(&ui->cursor, line)];
}

void screen_add_hotspot(struct ui *ui, const struct pen *pen, int left,
			void (*act)(struct ui *, int), int argument)
{
	if (ui->hotspot_count < ARRAY_SIZE(ui->hotspots))
		ui->hotspots[ui->hotspot_count++] =
			(struct hotspot){ pen->y, left, pen->x, act, argument };
}

void screen_say(struct ui *ui, enum style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(ui->message, sizeof ui->message, format, arguments);
	va_end(arguments);
	ui->message_style = style;
	ui->message_until_ns = clock_now_ns() + MESSAGE_NS;
}

bool screen_had_memory(struct ui *ui, bool is_so)
{
	if (!is_so)
		screen_say(ui, STYLE_BAD, "Out of memory.");
	return is_so;
}

char *row_title(const struct row *row, char *out, size_t size)
{
	const struct task *task = row_task(row);

	if (task)
		return string_printf(out, size, "%d %s", task_id_number(task->id),
				     text_chars(task->texts[TEXT_NAME]));
	if (row_is_of_job(row) && value_is_known(row->label))
		return string_printf(out, size, "%s %s", row->label_column->name,
				     job_short_id(row->label.text).text);
	if (row->kind == ROW_ENTITY && row->members[0].entity->kind == ENTITY_CPU)
		return string_printf(out, size, "CPU %d", row->members[0].entity->number);
	if (row->kind == ROW_ENTITY)
		return string_printf(out, size, "%s", text_chars(row->members[0].entity->name));
	return string_printf(out, size, "%s",
			     row->label.text ? row->label.text : total_label(row).text);
}

/* They sum every listed task, so only those of the columns in sight are worked out. */
static void add_totals(struct ui *ui)
{
	const row_array *totals = &ui->query->table.totals;
	const struct column *shown[TABLE_COLUMN_LIMIT];
	size_t count = 0;

	if (!ui->screen_layout.totals.rows || ui->grid.lines.count != cursor_lines(&ui->cursor))
		return;
	for (size_t i = 0; i < ui->grid.column_count; i++)
		if (ui->grid.columns[i].shown)
			shown[count++] = ui->grid.columns[i].column;
	query_note_totals(ui->query, shown, count);
	for (size_t i = totals->count - (size_t)ui->screen_layout.totals.rows; i < totals->count;
	     i++)
		grid_add(&ui->grid, ui->query, &totals->items[i], true);
	grid_fit(&ui->grid, ui->spec->charset, ui->screen_layout.width);
}

/* Most tables are amended before they are drawn, so the cells wait until then. */
static void fill_grids(struct ui *ui)
{
	const struct query *query = ui->query;

	grid_begin(&ui->grid, &query->table);
	for (size_t line = 0; line < cursor_lines(&ui->cursor); line++)
		grid_add(&ui->grid, query, screen_row_on(ui, line), false);
	grid_fit(&ui->grid, ui->spec->charset, ui->screen_layout.width);
	add_totals(ui);
	if (!ui->screen_layout.devices.rows)
		return;
	grid_begin(&ui->device_grid, &query->devices);
	for (int line = 0; line < ui->screen_layout.devices.rows - 2; line++)
		grid_add(&ui->device_grid, query, &query->devices.rows.items[line], false);
	grid_fit(&ui->device_grid, ui->spec->charset, ui->screen_layout.width);
}

void screen_arrange(struct ui *ui)
{
	const struct snapshot *now = ui->query->interval.now;

	notes_collect(ui->query, ui->cursor.top, (size_t)LINES, &ui->notes);
	screen_layout_arrange(ui);
	cursor_follow(&ui->cursor, &ui->query->table.rows, ui->options->row_limit,
		      (size_t)ui->screen_layout.table.rows, now ? now->sample : 0);
	/* Cells can only widen the columns, so this shows all that the next frame will. */
	grid_begin(&ui->grid, &ui->query->table);
	grid_fit(&ui->grid, ui->spec->charset, ui->screen_layout.width);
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

static void draw_empty_table(const struct ui *ui)
{
	struct pen pen = screen_pen(ui, ui->screen_layout.table.y);
	const enum status status = ui->query->table.status;

	if (profiling_is_shown(ui))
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
	else if (ui->spec->scope.kind == SCOPE_JOB || ui->spec->scope.kind == SCOPE_STEP)
		paint(&pen, STYLE_FAINT, " It has no process here any more. Esc goes back.");
	else if (ui->spec->view == VIEW_JOBS && !selection_narrows_cgroups(&ui->spec->selection))
		paint(&pen, STYLE_FAINT, " No job or container has a process here.");
	else if (status == STATUS_OK)
		paint(&pen, STYLE_FAINT, " Nothing to list.");
}

static void draw_table(struct ui *ui)
{
	const size_t lines = MIN(cursor_lines(&ui->cursor), ui->grid.lines.count);

	if (ui->screen_layout.titles.rows)
		grid_draw_titles(&ui->grid, screen_pen(ui, ui->screen_layout.titles.y), ui);
	if (!lines)
		draw_empty_table(ui);
	for (size_t line = 0; line < lines; line++) {
		struct pen pen = screen_pen(ui, ui->screen_layout.table.y + (int)line);

		pen.is_reversed = cursor_row_on(&ui->cursor, line) == ui->cursor.index;
		grid_draw_line(&ui->grid, line, pen,
			       row_mark(ui, &pen, ui->grid.lines.items[line].row));
	}
	/* Under the last row, where a short table leaves its band unfilled. */
	for (int line = 0; line < ui->screen_layout.totals.rows; line++)
		grid_draw_line(
			&ui->grid, lines + (size_t)line,
			screen_pen(ui, ui->screen_layout.table.y + (int)MAX(lines, 1) + line), " ");
}

static void draw_devices(struct ui *ui)
{
	const struct region region = ui->screen_layout.devices;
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
}

/* Several notes take turns. The help page has them all in full. */
static void draw_note(const struct ui *ui)
{
	struct pen pen = screen_pen(ui, ui->screen_layout.note.y);
	const size_t turn = (size_t)(clock_now_ns() / (4 * NS_PER_S)) % ui->notes.count;
	const struct span note = span_of(ui->notes.lines[turn]);
	const char *more = " (F1)";

	paint_blank(&pen, 1);
	if (ui->notes.count > 1)
		paintf(&pen, STYLE_FAINT, "%zu/%zu ", turn + 1, ui->notes.count);
	if (utf8_cells(note, ui->spec->charset) <= pen_room(&pen)) {
		paint_span(&pen, STYLE_WARNING, note);
		return;
	}

	struct pen start = pen_take(&pen, pen_room(&pen) - (int)strlen(more));
	paint_cut(&start, STYLE_WARNING, note);
	paint(&pen, STYLE_FAINT, more);
}

static void draw_footer(struct ui *ui)
{
	struct pen pen = screen_pen(ui, ui->screen_layout.footer.y);

	if (ui->message[0])
		paint_cut(&pen, ui->message_style, span_of(ui->message));
	else if (!ui->dialog.ops)
		keys_draw_bar(ui, &pen);
}

void screen_draw(struct ui *ui)
{
	erase();
	ui->hotspot_count = 0;
	fill_grids(ui);
	panes_record(ui);
	header_draw(ui);
	if (ui->screen_layout.limits.rows)
		limits_draw(ui);
	if (ui->screen_layout.finding.rows)
		finding_line_draw(ui);
	if (ui->screen_layout.tabs.rows)
		tabs_draw(ui);
	if (ui->screen_layout.caption.rows)
		profile_draw_caption(ui);
	if (!flame_graph_draw(ui))
		draw_table(ui);
	if (ui->screen_layout.note.rows)
		draw_note(ui);
	if (ui->screen_layout.devices.rows)
		draw_devices(ui);
	if (ui->screen_layout.job.rows)
		job_region_draw(ui);
	if (ui->screen_layout.panes.rows)
		panes_draw(ui);
	if (ui->screen_layout.timeline.rows)
		timeline_draw(ui);
	screen_had_memory(ui, !ui->grid.has_failed && !(ui->screen_layout.devices.rows &&
							ui->device_grid.has_failed));
	if (ui->screen_layout.footer.rows)
		draw_footer(ui);
	if (ui->dialog.ops)
		dialog_draw(ui);
	terminal_refresh();
}
