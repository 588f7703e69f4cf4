#include "navigation.h"

#include <stdint.h>

#include "details.h"
#include "hosts.h"
#include "ui/state/state.h"

enum {
	WHEEL_ROWS = 3,
	SIDEWAYS_CELLS = 8,
};

static const row_array *rows_of(const struct ui *ui)
{
	return &ui->query->table.rows;
}

void navigate_rows(struct ui *ui, int step)
{
	cursor_move(&ui->cursor, rows_of(ui), step);
}

void navigate_pages(struct ui *ui, int step)
{
	cursor_scroll(&ui->cursor, rows_of(ui), (long)step * (long)ui->cursor.page_rows);
}

void navigate_to_end(struct ui *ui, int direction)
{
	cursor_select(&ui->cursor, rows_of(ui), direction < 0 ? 0 : SIZE_MAX);
}

void navigate_sideways(struct ui *ui, int direction)
{
	ui->grid.text_scroll = CLAMP(ui->grid.text_scroll + direction * SIDEWAYS_CELLS, 0, 1 << 14);
}

static void click(struct ui *ui, int y, int x)
{
	const size_t line = (size_t)(y - ui->screen_layout.table.y);

	for (size_t i = 0; i < ui->hotspot_count; i++) {
		const struct hotspot profile_entry = ui->hotspots[i];

		if (profile_entry.y == y && x >= profile_entry.left && x < profile_entry.right) {
			profile_entry.act(ui, profile_entry.argument);
			return;
		}
	}
	if (y >= ui->screen_layout.table.y && line < cursor_lines(&ui->cursor))
		cursor_select(&ui->cursor, rows_of(ui), cursor_row_on(&ui->cursor, line));
}

void navigate_mouse(struct ui *ui)
{
	MEVENT event;

	if (getmouse(&event) != OK)
		return;

	const int wheel = !!(event.bstate & WHEEL_DOWN) - !!(event.bstate & BUTTON4_PRESSED);
	if (wheel && ui->dialog.ops && ui->dialog.ops->kind != DIALOG_CONFIRM)
		dialog_handle(ui, KEY(wheel > 0 ? KEY_DOWN : KEY_UP));
	else if (wheel)
		cursor_scroll(&ui->cursor, rows_of(ui), (long)wheel * WHEEL_ROWS);
	else if (event.bstate & BUTTON1_PRESSED && ui->dialog.ops)
		dialog_click(ui, event.y);
	else if (event.bstate & BUTTON1_PRESSED && !timeline_click(ui, event.y, event.x))
		click(ui, event.y, event.x);
}

static void leave_level(struct ui *ui)
{
	const struct level *level = &ui->levels[--ui->depth];

	ui->spec->view = level->view;
	ui->spec->scope = level->scope;
	ui->cursor = level->cursor;
	ui->grid.text_scroll = 0;
	ui->needs_query = true;
}

void navigate_to_top(struct ui *ui)
{
	while (ui->depth)
		leave_level(ui);
}

/* The chosen task stays selected from view to view; the page starts at the top of the new order. */
void navigate_to_view(struct ui *ui, int view)
{
	if (!profiling_leave_view(ui))
		return;
	navigate_to_top(ui);
	if (view_of(ui->spec->view)->subject != view_of((enum view_id)view)->subject)
		ui->cursor.is_pinned = false;
	cursor_rewind(&ui->cursor);
	if (ui->spec->view != (enum view_id)view)
		ui->previous_view = ui->spec->view;
	ui->spec->view = (enum view_id)view;
	if (view == VIEW_HOSTS)
		ui->spec->selection.host_id = 0;
	ui->needs_query = true;
}

void navigate_toggle_view(struct ui *ui, int view)
{
	const bool is_showing = !ui->depth && ui->spec->view == (enum view_id)view;

	navigate_to_view(ui, is_showing ? (int)ui->previous_view : view);
}

enum view_id navigate_top_view(const struct ui *ui)
{
	return ui->depth ? ui->levels[0].view : ui->spec->view;
}

bool navigate_has_tab(const struct ui *ui, enum view_id view)
{
	return view != VIEW_HOSTS || view == ui->spec->view || hosts_are_several(ui);
}

void navigate_views(struct ui *ui, int step)
{
	if (!profiling_leave_view(ui))
		return;
	navigate_to_top(ui);

	int view = (int)MIN(ui->spec->view, VIEW_TAB_COUNT);
	do
		view = (view + step + VIEW_TAB_COUNT) % VIEW_TAB_COUNT;
	while (!navigate_has_tab(ui, (enum view_id)view));
	navigate_to_view(ui, view);
}

static void enter_level(struct ui *ui, const struct row *row, enum view_id view, struct scope scope)
{
	if (ui->depth == ARRAY_SIZE(ui->levels))
		return;

	struct level *level = &ui->levels[ui->depth++];
	*level = (struct level){ ui->spec->view, ui->spec->scope, ui->cursor, "" };
	if (row) {
		row_title(row, level->name, sizeof level->name);
		level->cursor.is_pinned = true;
	}
	ui->spec->view = view;
	ui->spec->scope = scope;
	ui->cursor = (struct cursor){ 0 };
	ui->grid.text_scroll = 0;
	ui->needs_query = true;
}

void navigate_to_devices(struct ui *ui, int unused)
{
	if (ui->spec->view == VIEW_DEVICES)
		navigate_back(ui, unused);
	else
		enter_level(ui, NULL, VIEW_DEVICES, ui->spec->scope);
}

void navigate_into(struct ui *ui, int unused)
{
	const struct row *row = ui_selected(ui);
	const enum view_id inside = view_of(ui->spec->view)->inside;

	if (!row)
		return;
	if (row->kind == ROW_HOST)
		hosts_enter(ui, row);
	else if (row->kind == ROW_GROUP && row->label_column->flags & COLUMN_NAMES_JOB)
		enter_level(ui, row, ui->spec->view, job_row_scope(row));
	else if (row->kind == ROW_GROUP)
		enter_level(ui, row, ui->spec->view, (struct scope){ SCOPE_GROUP, row_id_of(row) });
	else if (row->kind == ROW_PROCESS ||
		 (row->kind == ROW_THREAD && view_of(inside)->subject != SUBJECT_TASK))
		enter_level(ui, row, inside,
			    (struct scope){ SCOPE_PROCESS,
					    { .kind = ROW_PROCESS,
					      .task = row->members[0].process->id,
					      .host_id = member_host_id(row->members) } });
	else
		details_open(ui, unused);
}

/* Undoes one thing at a time, the most recent kind first. */
void navigate_back(struct ui *ui, int unused)
{
	(void)unused;
	if (ui->depth)
		leave_level(ui);
	else if (seek_is_in_live_past(ui))
		seek_move(ui, MOVE_TO_NOW);
	else if (ui->tags.count)
		ui->tags.count = 0;
	else if (ui->spec->selection.host_id)
		hosts_leave(ui);
	else if (ui->spec->selection.filter[0])
		ui->spec->selection.filter[0] = '\0';
	else
		ui->cursor = (struct cursor){ 0 };
	ui->needs_query = true;
}
