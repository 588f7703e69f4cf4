#include "settings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"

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
	return settings;
}

void settings_free(struct settings *settings)
{
	if (settings)
		spec_free(&settings->spec);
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
}

static int check_batch(const struct spec *spec, struct error *error)
{
	const struct view *view = view_of(spec->view);
	const struct grouping_rule *rule = grouping_rule(spec->grouping);

	if (spec->grouping != GROUP_NONE && rule->subject != view->subject)
		return error_set(error, "the %s view cannot be grouped by %s", view->name,
				 rule->name);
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

int settings_conclude(struct settings *settings, struct error *error)
{
	struct spec *spec = &settings->spec;

	if (settings->cgroup_is_directory)
		drop_hierarchy_folder(settings);
	imply_view(settings);
	settings_bind_layout(settings);
	spec->totals_cgroup = spec->selection.cgroup[0];
	spec->adds_counters = settings->names_events;
	spec->selection.own_pid = settings->root[0] ? 0 : getpid();
	if ((spec->view == VIEW_MAPS || spec->view == VIEW_FILES) &&
	    spec->selection.pids.count != 1)
		return error_set(error, "the %s view is of one process: name it with -p PID",
				 view_of(spec->view)->name);
	if (settings->names_events && settings->has_no_counters)
		return error_set(error,
				 "-e and --no-counters contradict each other; leave one out");
	return settings->is_batch ? check_batch(spec, error) : 0;
}

static int placed(const struct placed_text *text, struct error *error)
{
	return text->place[0] ? error_prefix(error, "%s", text->place)
			      : error_set(error, "%s", error->text);
}

int settings_apply_layouts(struct settings *settings, const struct query *query,
			   struct error *error)
{
	for (enum view_id view = 0; view < VIEW_COUNT; view++) {
		const struct placed_layout *typed = &settings->layouts[view];
		struct layout *layout = &settings->spec.layouts[view];
		/* A saved layout may name events that -e has replaced for this run. */
		const bool is_lenient = settings->names_events;

		if (query_check_columns(query, view, typed->columns.text, error) < 0 &&
		    !(is_lenient && typed->columns.place[0]))
			return placed(&typed->columns, error);
		if (query_check_sort(query, view, typed->sort.text, error) < 0 &&
		    !(is_lenient && typed->sort.place[0]))
			return placed(&typed->sort, error);
		span_copy(span_of(typed->columns.text), layout->columns, sizeof layout->columns);
		span_copy(span_of(typed->sort.text), layout->sort, sizeof layout->sort);
	}
	return 0;
}
