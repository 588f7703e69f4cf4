#include "settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/modes/recorder.h"
#include "format_rules.h"
#include "many_nodes.h"
#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/perf/event.h"
#include "source_perf_data.h"
#include "source_replay.h"

struct settings *settings_new(bool is_batch)
{
	struct settings *settings = calloc(1, sizeof *settings);

	if (!settings)
		return NULL;
	settings->place = "";
	settings->is_batch = is_batch;
	settings->spec.delay_ns = NS_PER_S;
	settings->spec.shows_panes = true;
	settings->spec.shows_command_line = !is_batch;
	settings->report.row_limit = SIZE_MAX;
	settings->report.timeout_ns = 5 * NS_PER_S;
	settings->report.stop_fd = -1;
	settings->record_age_ns = 28 * NS_PER_DAY;
	settings->record_size = UINT64_C(4) << 30;
	return settings;
}

void settings_free(struct settings *settings)
{
	if (!settings)
		return;
	spec_free(&settings->spec);
	for (size_t i = 0; i < settings->replays.count; i++)
		free(settings->replays.items[i]);
	free(settings->replays.items);
	free(settings);
}

static void move_text(struct placed_text *to, struct placed_text *from)
{
	if (from->text[0])
		*to = *from;
	from->text[0] = '\0';
}

void settings_bind_layout(struct settings *settings)
{
	struct placed_layout *layout = &settings->layouts[settings->spec.view];

	move_text(&layout->columns, &settings->unbound.columns);
	move_text(&layout->sort, &settings->unbound.sort);
}

static void imply_view(struct settings *settings)
{
	struct spec *spec = &settings->spec;
	const struct selection *selection = &spec->selection;
	const bool selects_tasks = selection_narrows_cgroups(selection) || selection->cgroup[0];

	if (settings->names_view)
		return;
	if (grouping_rule(spec->grouping)->subject == SUBJECT_CPU ||
	    (selection->cpus.count && !selects_tasks))
		spec->view = VIEW_CPUS;
	else if (selection->cpus.count ||
		 (settings->names_events && !settings->unbound.columns.text[0]))
		spec->view = VIEW_COUNTERS;
	else if (selection->jobs[0] && !settings->is_batch && !settings->unbound.columns.text[0] &&
		 !spec->shows_threads)
		spec->view = VIEW_JOBS;
}

static int check_batch(const struct spec *spec, struct error *error)
{
	const struct view *view = view_of(spec->view);
	const struct grouping_rule *rule = grouping_rule(spec->grouping);

	if (spec->grouping != GROUP_NONE && rule->subject != view->subject)
		return error_set(error, "the %s view cannot be grouped by %s", view->name,
				 rule->name);
	if (spec->view == VIEW_JOBS && (spec->shows_threads || (spec->grouping && !rule->key)))
		return error_set(error, "the jobs view has a row for each job; for the processes "
					"or threads of one, use -j ID");
	if (spec->view == VIEW_CPUS && spec->selection.pids.count)
		return error_set(
			error,
			"the cpus view counts every task; for -p on some CPUs use --view counters");
	return 0;
}

static bool is_cgroup(const struct settings *settings, struct span name)
{
	char path[2 * PATH_MAX];

	string_printf(path, sizeof path, "%s" CGROUP_DIRECTORY "/%.*s/cgroup.procs", settings->root,
		      SPAN_ARG(name));
	return access(path, F_OK) == 0;
}

/* With cgroup v1 each hierarchy has a folder of its own, which is no part of a cgroup's path. */
static void drop_hierarchy_folder(struct settings *settings)
{
	char *cgroup = settings->spec.selection.cgroup;
	struct span rest = span_of(cgroup + 1);
	const struct span folder = span_cut(&rest, '/');

	if (!is_cgroup(settings, span_of(".")) && is_cgroup(settings, folder))
		memmove(cgroup + 1, rest.at, rest.length + 1);
}

const char *settings_other_source(const struct settings *settings)
{
	if (many_nodes_are_asked(settings))
		return many_nodes_option(settings);
	if (settings->nodes.is_agent)
		return "--agent";
	if (settings->spec.profile.file[0])
		return "--perf-data";
	return settings->root[0] ? "--root" : NULL;
}

static int check_command(const struct settings *settings, struct error *error)
{
	if (settings->summary[0] && !settings->command)
		return error_set(error, "--summary is that of a command; name one after --");
	if (settings->command && settings_other_source(settings))
		return error_set(error, "a command runs here and now; leave out %s",
				 settings_other_source(settings));
	return 0;
}

int settings_conclude(struct settings *settings, struct error *error)
{
	struct spec *spec = &settings->spec;

	if (check_command(settings, error) < 0)
		return -EINVAL;
	if (replay_check(settings, error) < 0)
		return -EINVAL;
	if (settings->cgroup_is_directory)
		drop_hierarchy_folder(settings);
	if (profile_conclude(settings, error) < 0)
		return -EINVAL;
	imply_view(settings);
	settings_bind_layout(settings);
	spec->totals_cgroup = spec->selection.cgroup[0];
	spec->adds_counters = settings->names_events;
	spec->selection.own_pid = settings->root[0] || settings->replays.count ? 0 : getpid();
	if (many_nodes_conclude(settings, error) < 0)
		return -EINVAL;
	if (format_rules_apply(settings, error) < 0 || recorder_check(settings, error) < 0)
		return -EINVAL;
	if ((spec->view == VIEW_MAPS || spec->view == VIEW_FILES) &&
	    spec->selection.pids.count != 1)
		return error_set(error, "the %s view is of one process: name it with -p PID",
				 view_of(spec->view)->name);
	if (settings->names_events && settings->has_no_counters)
		return error_set(error,
				 "-e and --no-counters contradict each other; leave one out");
	return settings->is_batch ? check_batch(spec, error) : 0;
}

typedef int layout_check(const struct query *query, enum view_id view, const char *text,
			 struct error *error);

struct layout_checker {
	const struct settings *settings;
	const struct query *query;
	struct perf_host *perf;
	enum view_id view;
};

static bool names_an_event(struct perf_host *perf, struct span column)
{
	struct event_list *events = NULL;
	struct error ignored;

	if (!span_strip_prefix(&column, "+"))
		span_strip_prefix(&column, "-");
	span_strip_suffix(&column, "_total");

	const bool is_event =
		column.length && event_list_parse_untried(perf, column, &events, &ignored) == 0;
	event_list_drop(events);
	return is_event;
}

/* Nodes share home folders, so a saved layout may name events that only another node counts. */
static int check_all_but_events(const struct layout_checker *checker, layout_check *check,
				const struct placed_text *typed, struct error *error)
{
	char name[sizeof typed->text];

	for (struct span rest = span_of(typed->text); rest.length;) {
		span_copy(span_trim(span_cut(&rest, ',')), name, sizeof name);
		if (check(checker->query, checker->view, name, error) < 0 &&
		    !names_an_event(checker->perf, span_of(name)))
			return -EINVAL;
	}
	return 0;
}

static int check_typed(const struct layout_checker *checker, layout_check *check,
		       const struct placed_text *typed, struct error *error)
{
	const struct settings *settings = checker->settings;

	if (check(checker->query, checker->view, typed->text, error) == 0)
		return 0;
	if (!typed->place[0])
		return -EINVAL;
	if (settings->names_events) /* -e has replaced the events that it was saved with */
		return 0;
	/* A script is better served by an error than by a missing column. */
	if (!settings->is_batch && check_all_but_events(checker, check, typed, error) == 0)
		return 0;
	return error_prefix(error, "%s", typed->place);
}

int settings_apply_layouts(struct settings *settings, const struct query *query,
			   struct perf_host *perf, struct error *error)
{
	for (enum view_id view = 0; view < VIEW_COUNT; view++) {
		const struct layout_checker checker = { settings, query, perf, view };
		const struct placed_layout *typed = &settings->layouts[view];
		struct layout *layout = &settings->spec.layouts[view];

		if (check_typed(&checker, query_check_columns, &typed->columns, error) < 0 ||
		    check_typed(&checker, query_check_sort, &typed->sort, error) < 0)
			return -EINVAL;
		span_copy(span_of(typed->columns.text), layout->columns, sizeof layout->columns);
		span_copy(span_of(typed->sort.text), layout->sort, sizeof layout->sort);
	}
	return 0;
}
