#include "profiling.h"

#include <inttypes.h>

#include "navigation.h"
#include "ui/state/state.h"

bool profiling_is_shown(const struct ui *ui)
{
	return ui->spec->view == VIEW_PROFILE;
}

bool profiling_is_of_file(const struct ui *ui)
{
	return ui->spec->profile.file[0];
}

static void aim_at(struct ui *ui, const struct row *row)
{
	const struct spec *spec = ui->spec;

	ui->spec->profile.target = (struct profile_target){ true, row_id_of(row), spec->view,
							    spec->grouping, spec->scope };
	row_title(row, ui->profiling.target, sizeof ui->profiling.target);
}

/* Tab passes through the jobs and CPUs on its way here, which is no reason to sample those. */
static void aim(struct ui *ui, bool is_meant)
{
	const enum subject subject = ui->query->table.view->subject;
	const struct task *process = query_scoped_process(ui->query);
	const struct row *row = ui_selected(ui);

	if (!is_meant && (subject == SUBJECT_CPU ||
			  (ui->spec->view == VIEW_JOBS && ui->spec->profile.target.has_row)))
		return;
	if (row && (subject == SUBJECT_TASK || subject == SUBJECT_CPU)) {
		aim_at(ui, row);
	} else if (process && (subject == SUBJECT_MAPPING || subject == SUBJECT_FILE)) {
		const struct member member = { .task = process, .process = process };

		aim_at(ui, &(struct row){ .kind = ROW_PROCESS, .members = &member });
		ui->spec->profile.target = (struct profile_target){
			.has_row = true, .row = ui->spec->profile.target.row, .view = VIEW_PROCESSES
		};
	} else if (subject == SUBJECT_TASK) {
		ui->spec->profile.target = (struct profile_target){ 0 };
	}
}

static void start_afresh(struct ui *ui)
{
	struct profile_spec *profile = &ui->spec->profile;

	profile->restarts++;
	profile->group.is_set = false;
	profile->function.is_set = false;
	flame_graph_close(&ui->profiling.flame);
}

bool profiling_leave_view(struct ui *ui)
{
	if (profiling_is_of_file(ui)) {
		screen_say(ui, STYLE_WARNING, "A file from perf record has only its profile.");
		return false;
	}
	if (profiling_is_shown(ui))
		start_afresh(ui);
	else if (!ui->needs_query) /* or else the table is not of this spec */
		aim(ui, false);
	ui->profiling.can_return = false;
	return true;
}

void profiling_toggle(struct ui *ui, int unused)
{
	struct profile_view_state *profiling = &ui->profiling;
	const struct profile_view_state before = *profiling;

	(void)unused;
	if (!profiling_is_shown(ui)) {
		aim(ui, true);
		profiling->depth = ui->depth;
		profiling->view = ui->spec->view;
		profiling->scope = ui->spec->scope;
		profiling->cursor = ui->cursor;
		profiling->cursor.is_pinned = true;
		navigate_to_view(ui, VIEW_PROFILE);
		profiling->can_return = true;
		return;
	}
	navigate_to_view(ui, (int)ui->previous_view);
	if (!before.can_return)
		return;
	ui->depth = before.depth;
	ui->spec->view = before.view;
	ui->spec->scope = before.scope;
	ui->cursor = before.cursor;
}

static bool is_shown_or_says(struct ui *ui)
{
	if (!profiling_is_shown(ui))
		screen_say(ui, STYLE_WARNING, "That key works in the profile: press p.");
	return profiling_is_shown(ui);
}

void profiling_toggle_flames(struct ui *ui, int unused)
{
	const bool was_shown = ui->profiling.flame.is_shown;

	(void)unused;
	flame_graph_close(&ui->profiling.flame);
	ui->profiling.flame.is_shown = !was_shown && is_shown_or_says(ui);
}

void profiling_restart(struct ui *ui, int unused)
{
	(void)unused;
	if (!is_shown_or_says(ui) || profiling_is_of_file(ui))
		return;
	ui->spec->profile.restarts++;
	ui->due_ns = 0;
	ui->needs_query = true;
}

static void enter(struct ui *ui)
{
	const struct row *row = ui_selected(ui);

	if (!row)
		return;

	const struct profile_entry *profile_entry = row->members[0].profile_entry;
	const bool is_group = profile_entry->grouping != GROUP_NONE;
	struct profile_focus *focus =
		is_group ? &ui->spec->profile.group : &ui->spec->profile.function;
	struct entered *entered = is_group ? &ui->profiling.group : &ui->profiling.function;

	if (!is_group && !query_profile_event(ui->query)->has_stacks) {
		screen_say(ui, STYLE_WARNING,
			   "The file has no stacks: record with perf record -g.");
		return;
	}
	if (!focus->is_set) {
		entered->cursor = ui->cursor;
		entered->cursor.is_pinned = true;
	}
	*focus = (struct profile_focus){ true, profile_entry->hash };
	row_title(row, entered->name, sizeof entered->name);
	ui->cursor = (struct cursor){ .id = { ROW_ENTITY,
					      .hash = profile_entry->hash + RELATION_ITSELF },
				      .has_id = !is_group,
				      .is_pinned = !is_group };
}

static void go_back(struct ui *ui)
{
	struct profile_spec *profile = &ui->spec->profile;
	struct flame_graph *flame = &ui->profiling.flame;

	if (flame->base != PROFILE_ROOT) {
		flame->base = PROFILE_ROOT;
	} else if (flame->is_shown) {
		flame_graph_close(flame);
	} else if (profile->function.is_set) {
		profile->function.is_set = false;
		ui->cursor = ui->profiling.function.cursor;
	} else if (profile->group.is_set) {
		profile->group.is_set = false;
		ui->cursor = ui->profiling.group.cursor;
	} else if (!profiling_is_of_file(ui)) {
		profiling_toggle(ui, 0);
	}
}

static void accept_grouping(struct ui *ui)
{
	struct profile_spec *profile = &ui->spec->profile;

	if (!dialog_entry(&ui->dialog))
		return;
	profile->grouping = (enum grouping)dialog_entry(&ui->dialog)->value;
	profile->group.is_set = false;
	profile->function.is_set = false;
	flame_graph_close(&ui->profiling.flame);
	ui->cursor = (struct cursor){ 0 };
	ui->needs_query = true;
}

static void pick_grouping(struct ui *ui)
{
	static const struct dialog_ops menu = {
		.kind = DIALOG_MENU,
		.hint = "Enter groups  type to find  Esc cancels",
		.accept = accept_grouping,
	};

	dialog_open(ui, &menu, "Group by");
	dialog_add(&ui->dialog, "function", "A row for each function", GROUP_NONE, MARK_NONE);
	for (enum grouping grouping = GROUP_BINARY; grouping <= GROUP_PROCESS; grouping++) {
		if (grouping == ui->spec->profile.grouping)
			ui->dialog.selected = ui->dialog.entries.count;
		dialog_add(&ui->dialog, grouping_rule(grouping)->name,
			   grouping_rule(grouping)->help, grouping, MARK_NONE);
	}
}

static void accept_event(struct ui *ui)
{
	if (!dialog_entry(&ui->dialog))
		return;
	string_printf(ui->spec->profile.event, sizeof ui->spec->profile.event, "%ld",
		      dialog_entry(&ui->dialog)->value);
	ui->needs_query = true;
}

static void pick_event(struct ui *ui)
{
	static const struct dialog_ops menu = {
		.kind = DIALOG_MENU,
		.hint = "Enter shows  type to find  Esc cancels",
		.accept = accept_event,
	};
	const struct profile *profile = query_profile(ui->query);
	char note[48];

	if (!profile || !profiling_is_of_file(ui)) {
		screen_say(ui, STYLE_WARNING,
			   "A live profile samples cycles, or cpu-clock where there is no PMU.");
		return;
	}
	dialog_open(ui, &menu, "Event");
	for (size_t i = 0; i < profile->events.count; i++) {
		const struct profile_event *event = &profile->events.items[i];

		if (event == query_profile_event(ui->query))
			ui->dialog.selected = i;
		dialog_add(&ui->dialog, event->name->chars,
			   string_printf(note, sizeof note, "%" PRIu64 " samples", event->samples),
			   (long)i + 1, MARK_NONE);
	}
}

bool profiling_handle_key(struct ui *ui, int key)
{
	if (!profiling_is_shown(ui))
		return false;
	if (flame_graph_handle_key(ui, key))
		return true;
	if (key == '\n')
		enter(ui);
	else if ((key == KEY_ESCAPE || key == KEY(KEY_BACKSPACE)) && !seek_is_in_live_past(ui))
		go_back(ui);
	else if (key == 'g')
		pick_grouping(ui);
	else if (key == 'E')
		pick_event(ui);
	else if (key == 'D' && profiling_is_of_file(ui))
		profiling_leave_view(ui);
	else
		return false;
	ui->needs_query = true;
	return true;
}
