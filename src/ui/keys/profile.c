/* Keys of the profile view, and the choice of the row that it samples. */
#include <inttypes.h>

#include "actions.h"

static void set_target(struct ui *ui, const struct row *row)
{
	const struct spec *spec = ui->spec;

	ui->spec->profile.target = (struct profile_target){ true, row_id_of(row), spec->view,
							    spec->grouping, spec->scope };
	row_title(row, ui->profiling.target, sizeof ui->profiling.target);
}

/* Tab passes through jobs, CPUs and views that lack the row, which is no reason to give it up. */
static bool is_passed_through(const struct ui *ui)
{
	const struct view *view = spec_view(ui->spec);
	const enum subject subject = ui->query->table.view->subject;

	return subject == SUBJECT_CPU || subject == SUBJECT_HOST || view->lists_ended ||
	       (ui->spec->profile.target.has_row &&
		(view->lists_jobs || !ui_selected(ui) || ui->cursor.has_absent));
}

static void choose_target(struct ui *ui, bool is_explicit)
{
	const enum subject subject = ui->query->table.view->subject;
	const struct task *process = query_scoped_process(ui->query);
	const struct row *row = ui_selected(ui);

	if (!is_explicit && is_passed_through(ui))
		return;
	if (row && (subject == SUBJECT_TASK || subject == SUBJECT_CPU || subject == SUBJECT_HOST)) {
		set_target(ui, row);
	} else if (process && (ui->query->table.view->needs_process ||
			       ui->query->table.view->lists_holdings)) {
		const struct member member = { .task = process, .process = process };

		set_target(ui, &(struct row){ .kind = ROW_PROCESS, .members = &member });
		ui->spec->profile.target = (struct profile_target){
			.has_row = true, .row = ui->spec->profile.target.row, .view = VIEW_PROCESSES
		};
	} else if (subject == SUBJECT_TASK) {
		ui->spec->profile.target = (struct profile_target){ 0 };
	}
}

static void start_afresh(struct ui *ui, enum profile_frames frames)
{
	struct profile_spec *profile = &ui->spec->profile;

	profile->restarts++;
	profile->frames = frames;
	profile->group.is_set = false;
	profile->function.is_set = false;
	flame_graph_close(&ui->flame);
}

bool profiling_leave_view(struct ui *ui)
{
	if (ui_shows_perf_data(ui)) {
		ui_say(ui, STYLE_WARNING, "A file from perf record has only its profile.");
		return false;
	}
	if (spec_view(ui->spec)->is_sampled)
		start_afresh(ui, FRAMES_USUAL);
	else if (!ui->needs_query) /* or else the table is not of this spec */
		choose_target(ui, false);
	ui->profiling.can_return = false;
	return true;
}

void profiling_toggle(struct ui *ui)
{
	struct profile_view_state *profiling = &ui->profiling;
	const struct profile_view_state before = *profiling;

	if (!spec_view(ui->spec)->is_sampled) {
		choose_target(ui, true);
		profiling->depth = ui->depth;
		profiling->origin =
			(struct level){ ui->spec->view, ui->spec->scope, ui->cursor, "", "" };
		span_copy(span_of(spec_where(ui->spec)), profiling->origin.scope_where,
			  CONDITIONS_SIZE);
		cursor_pin(&profiling->origin.cursor);
		navigate_to_view(ui, VIEW_PROFILE);
		profiling->can_return = true;
		return;
	}
	navigate_to_view(ui, ui->previous_view);
	if (!before.can_return)
		return;
	ui->depth = before.depth;
	ui->spec->view = before.origin.view;
	ui->spec->scope = before.origin.scope;
	spec_set_where(ui->spec, before.origin.scope_where);
	ui->cursor = before.origin.cursor;
}

static bool is_shown_or_says(struct ui *ui)
{
	if (!spec_view(ui->spec)->is_sampled)
		ui_say(ui, STYLE_WARNING, "That key works only in the profile: press p.");
	return spec_view(ui->spec)->is_sampled;
}

void profiling_toggle_flames(struct ui *ui)
{
	const bool was_shown = ui->flame.is_shown;

	flame_graph_close(&ui->flame);
	ui->flame.is_shown = !was_shown && is_shown_or_says(ui);
}

void profiling_restart(struct ui *ui)
{
	if (!is_shown_or_says(ui) || ui_shows_perf_data(ui))
		return;
	ui->spec->profile.restarts++;
	ui->due_ns = 0;
	ui->needs_query = true;
}

void profiling_toggle_python(struct ui *ui)
{
	const struct profile_event *event = query_profile_event(ui->query);
	const bool had_flames = ui->flame.is_shown;

	if (!is_shown_or_says(ui))
		return;
	if (ui_shows_perf_data(ui)) {
		ui_say(ui, STYLE_WARNING, "A file from perf record has no Python stacks.");
		return;
	}

	const bool is_python =
		event ? event->is_python : profile_spec_is_python(&ui->spec->profile);
	start_afresh(ui, is_python ? FRAMES_NATIVE : FRAMES_PYTHON);
	ui->spec->profile.event[0] = '\0';
	ui->flame.is_shown = had_flames;
	ui->cursor = (struct cursor){ 0 };
	ui->due_ns = 0;
	ui->needs_query = true;
}

static void enter(struct ui *ui)
{
	const struct row *row = ui_selected(ui);

	if (!row)
		return;

	const struct profile_entry *entry = member_profile_entry(row->members);
	const bool is_group = entry->grouping != GROUP_NONE;
	struct profile_focus *focus =
		is_group ? &ui->spec->profile.group : &ui->spec->profile.function;
	struct level *entered = is_group ? &ui->profiling.group : &ui->profiling.function;

	if (entry->relation == RELATION_LINE)
		return;
	if (!is_group && !query_profile_event(ui->query)->has_stacks)
		ui_say(ui, STYLE_WARNING, "The file has no stacks: record with perf record -g.");
	if (!is_group) /* its lines come with the next sample */
		ui->due_ns = 0;
	if (!focus->is_set) {
		entered->cursor = ui->cursor;
		entered->cursor.is_pinned = true;
	}
	*focus = (struct profile_focus){ true, entry->hash };
	row_title(row, entered->name, sizeof entered->name);
	ui->cursor = (struct cursor){ .id = { ROW_ENTITY, .hash = entry->hash + RELATION_ITSELF },
				      .has_id = !is_group,
				      .is_pinned = !is_group };
}

static void go_back(struct ui *ui)
{
	struct profile_spec *profile = &ui->spec->profile;
	struct flame_graph *flame = &ui->flame;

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
	} else if (!ui_shows_perf_data(ui)) {
		profiling_toggle(ui);
	}
}

void profiling_set_grouping(struct ui *ui, enum grouping grouping)
{
	struct profile_spec *profile = &ui->spec->profile;

	profile->grouping = grouping;
	profile->group.is_set = false;
	profile->function.is_set = false;
	flame_graph_close(&ui->flame);
	ui->cursor = (struct cursor){ 0 };
}

static void accept_event(struct ui *ui)
{
	string_printf(ui->spec->profile.event, sizeof ui->spec->profile.event, "%ld",
		      dialog_entry(&ui->dialog)->value);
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

	if (!profile || (!ui_shows_perf_data(ui) && profile->events.count < 2)) {
		ui_say(ui, STYLE_WARNING,
		       "A live profile samples cycles, or cpu-clock without hardware counters.");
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
	if (!spec_view(ui->spec)->is_sampled)
		return false;
	if (flame_graph_handle_key(ui, key))
		return true;
	if (key == '\n')
		enter(ui);
	else if ((key == KEY_ESCAPE || key == KEY(KEY_BACKSPACE)) && !seek_is_in_live_past(ui))
		go_back(ui);
	else if (key == 'E')
		pick_event(ui);
	else
		return false;
	ui->needs_query = true;
	return true;
}
