/* Keys that move: within the table, between views, and into a row and out again. */
#include <string.h>

#include "actions.h"

void navigate_rows(struct ui *ui, int step)
{
	cursor_move(&ui->cursor, &ui->query->table.rows, step);
}

void navigate_pages(struct ui *ui, int step)
{
	cursor_scroll(&ui->cursor, &ui->query->table.rows, (long)step * (long)ui->cursor.page_rows);
}

void navigate_to_end(struct ui *ui, int direction)
{
	cursor_select(&ui->cursor, &ui->query->table.rows, direction < 0 ? 0 : SIZE_MAX);
}

void navigate_sideways(struct ui *ui, int direction)
{
	ui->grid.text_scroll =
		CLAMP(ui->grid.text_scroll + direction * GRID_SCROLL_CELLS, 0, 1 << 14);
}

static void leave_level(struct ui *ui)
{
	const struct level *level = &ui->levels[--ui->depth];

	ui->spec->view = level->view;
	ui->spec->scope = level->scope;
	memcpy(ui->spec->scope_where, level->scope_where, sizeof level->scope_where);
	ui->cursor = level->cursor;
	ui->grid.text_scroll = 0;
	ui->needs_query = true;
}

void navigate_to_top(struct ui *ui)
{
	while (ui->depth) {
		chosen_row_keep(ui);
		leave_level(ui);
	}
}

/* The chosen row stays selected from view to view; the page starts at the top of the new order. */
void navigate_to_view(struct ui *ui, enum view_id view)
{
	if (!profiling_leave_view(ui))
		return;
	navigate_to_top(ui);
	chosen_row_keep(ui);
	if (ui->spec->view != view)
		ui->previous_view = ui->spec->view;
	ui->spec->view = view;
	chosen_row_restore(ui);
	if (view_of(view)->compares_hosts)
		ui->spec->selection.host_id = 0;
	ui->needs_query = true;
}

void navigate_views(struct ui *ui, int step)
{
	if (!profiling_leave_view(ui))
		return;
	navigate_to_top(ui);

	/* From a view without a tab, Tab goes to the second tab and Shift-Tab to the last. */
	int view = spec_view(ui->spec)->lacks_tab ? 0 : (int)ui->spec->view;
	do
		view = (view + step + VIEW_COUNT) % VIEW_COUNT;
	while (!ui_offers_tab(ui, (enum view_id)view));
	navigate_to_view(ui, (enum view_id)view);
}

static void enter_level(struct ui *ui, const struct row *row, enum view_id view, struct scope scope)
{
	if (ui->depth == ARRAY_SIZE(ui->levels))
		return;

	struct level *level = &ui->levels[ui->depth++];
	*level = (struct level){ ui->spec->view, ui->spec->scope, ui->cursor, "", "" };
	memcpy(level->scope_where, ui->spec->scope_where, sizeof level->scope_where);
	ui->spec->scope_where[0] = '\0';
	if (row) {
		row_title(row, level->name, sizeof level->name);
		cursor_pin(&level->cursor);
	}
	ui->spec->view = view;
	ui->spec->scope = scope;
	ui->cursor = (struct cursor){ 0 };
	ui->grid.text_scroll = 0;
	ui->needs_query = true;
}

/* One such view replaces another, so that a single Esc returns to the rows below. */
static void open_over_view(struct ui *ui, enum view_id view)
{
	if (ui->depth && spec_view(ui->spec)->lacks_tab && !spec_view(ui->spec)->needs_process &&
	    !spec_view(ui->spec)->lists_holdings)
		leave_level(ui);
	enter_level(ui, NULL, view, ui->spec->scope);
}

void navigate_toggle_view(struct ui *ui, int view)
{
	const enum view_id id = (enum view_id)view;
	const bool is_showing = ui->spec->view == id;

	if (!view_of(id)->lacks_tab)
		navigate_to_view(ui, is_showing && !ui->depth ? ui->previous_view : id);
	else if (ui_shows_perf_data(ui))
		profiling_leave_view(ui); /* which refuses, and says why */
	else if (is_showing)
		navigate_back(ui);
	else
		open_over_view(ui, id);
}

/* Narrows every view to the row's host, until leave_host(). */
static void enter_host(struct ui *ui, const struct row *row)
{
	const uint64_t host_id = member_host_id(row->members);

	navigate_to_view(ui, VIEW_PROCESSES);
	ui->spec->selection.host_id = host_id;
}

static void leave_host(struct ui *ui)
{
	const struct row_id left = { .kind = ROW_HOST, .hash = ui->spec->selection.host_id };

	navigate_to_view(ui, VIEW_HOSTS);
	ui->cursor = (struct cursor){ .id = left, .has_id = true, .is_pinned = true };
}

static struct scope scope_of_process(const struct member *member)
{
	return (struct scope){ SCOPE_PROCESS,
			       { .kind = ROW_PROCESS,
				 .task = member->process->id,
				 .host_id = member_host_id(member) } };
}

static struct scope scope_of_group(const struct row *row)
{
	return row->label_column->flags & COLUMN_NAMES_JOB
		       ? job_row_scope(row)
		       : (struct scope){ SCOPE_GROUP, row_id_of(row) };
}

/* Each press goes a step: the selected row's files, then everyone's, and then back. */
void navigate_to_files(struct ui *ui, int only_locks)
{
	const char *where = only_locks ? "lock!=\"\"" : "";
	const struct row *row = ui_selected(ui);
	const struct task *process = row && row->member_count ? row->members->process : NULL;
	const bool is_showing = spec_view(ui->spec)->subject == SUBJECT_FILE;
	const bool is_repeat = is_showing && strcmp(spec_where(ui->spec), where) == 0;

	if (spec_view(ui->spec)->is_sampled) {
		ui_say(ui, STYLE_WARNING, "Leave the profile first: press Esc.");
		return;
	}
	if (is_repeat && ui->spec->scope.kind == SCOPE_ALL) {
		navigate_back(ui);
		return;
	}
	if (is_repeat)
		leave_level(ui);
	if (is_repeat || (!is_showing && !process))
		enter_level(ui, NULL, VIEW_FILES,
			    is_repeat || !spec_view(ui->spec)->needs_process
				    ? (struct scope){ .kind = SCOPE_ALL }
				    : ui->spec->scope);
	else if (!is_showing)
		enter_level(ui, row, VIEW_FILES,
			    row->kind == ROW_GROUP ? scope_of_group(row)
						   : scope_of_process(row->members));
	spec_set_where(ui->spec, where);
	ui->needs_query = true;
}

void navigate_into(struct ui *ui)
{
	const struct row *row = ui_selected(ui);
	const enum view_id inside = spec_view(ui->spec)->inside;

	if (!row || blocker_select(ui, row))
		return;

	const struct member *blocker = blocker_of(ui, row);
	if (row->kind == ROW_HOST)
		enter_host(ui, row);
	else if (row->kind == ROW_GROUP)
		enter_level(ui, row, ui->spec->view, scope_of_group(row));
	else if (blocker)
		enter_level(ui, &(struct row){ ROW_PROCESS, blocker, .member_count = 1 }, inside,
			    scope_of_process(blocker));
	else if ((row->kind == ROW_PROCESS && !task_has_ended(row_task(row))) ||
		 (row->kind == ROW_THREAD && view_of(inside)->subject != SUBJECT_TASK))
		enter_level(ui, row, inside, scope_of_process(row->members));
	else if (row->kind == ROW_ENTITY && row->members[0].entity->kind == ENTITY_GPU)
		enter_level(ui, row, inside, (struct scope){ SCOPE_GPU, row_id_of(row) });
	else if (row->kind == ROW_ENTITY && row->members[0].entity->kind == ENTITY_CPU)
		enter_level(ui, row, VIEW_PROCESSES,
			    (struct scope){ SCOPE_CPU,
					    { .hash = (uint64_t)row->members[0].entity->number,
					      .host_id = member_host_id(row->members) } });
	else
		details_open(ui);
}

/* Undoes one thing at a time, the most recent kind first. */
void navigate_back(struct ui *ui)
{
	const bool lists_tasks = spec_view(ui->spec)->subject == SUBJECT_TASK;

	if (ui->depth)
		leave_level(ui);
	else if (seek_is_in_live_past(ui))
		seek_move(ui, MOVE_TO_NOW);
	else if (lists_tasks && ui->tags.count)
		ui->tags.count = 0;
	else if (spec_where(ui->spec)[0])
		spec_set_where(ui->spec, "");
	else if (ui->spec->selection.host_id)
		leave_host(ui);
	else if ((lists_tasks || spec_view(ui->spec)->lists_holdings) &&
		 ui->spec->selection.filter[0])
		ui->spec->selection.filter[0] = '\0';
	else if (ui->spec->view != VIEW_PROCESSES)
		navigate_to_view(ui, VIEW_PROCESSES);
	else
		ui->cursor = (struct cursor){ 0 };
	ui->needs_query = true;
}
