/* What the options imply once all are read, and which of them cannot go together. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "proctop/archive/store.h"
#include "proctop/base/file.h"
#include "settings.h"

static const char *hosts_option(const struct settings *settings)
{
	return settings->nodes.are_of_job ? "-A" : "--hosts";
}

/* The option that asks for another source than this machine, live; NULL if none does. */
static const char *other_source_option(const struct settings *settings)
{
	if (settings_name_hosts(settings))
		return hosts_option(settings);
	if (settings->nodes.is_agent)
		return "--agent";
	if (settings->spec.profile.file[0])
		return "--perf-data";
	return settings->root[0] ? "--root" : NULL;
}

static int check_command(const struct settings *settings, struct error *error)
{
	if (settings->summary[0] && !settings->command)
		return error_set(error, "--summary needs a command; name one after --");
	if (settings->command && settings->spec.profile.asks_python && !settings->output[0] &&
	    !settings->report_count)
		return error_set(error, "--python needs a place for the command's profile; add "
					"--report FILE.html, or --report - for text");
	if (settings->command && other_source_option(settings))
		return error_set(error, "%s cannot be used with a command; leave it out",
				 other_source_option(settings));
	return 0;
}

static size_t count_standard_inputs(const struct settings *settings)
{
	size_t count = 0;

	for (size_t i = 0; i < settings->replays.count; i++)
		count += path_is_stream(settings->replays.items[i]);
	return count;
}

static int check_replay(const struct settings *settings, struct error *error)
{
	const char *rival = settings->record[0] ? "--record" : other_source_option(settings);

	if (!settings->replays.count && (settings->begin[0] || settings->end[0]))
		return error_set(error,
				 "--begin and --end are times in a recording; give --replay");
	if (settings->replays.count && (rival || settings->command))
		return error_set(error, "--replay shows only what has been recorded; leave out %s",
				 rival ? rival : "the command");
	if (settings->replays.count && settings->is_batch &&
	    (spec_view(&settings->spec)->is_sampled || settings->report.format == FORMAT_FOLDED))
		return error_set(error, "a recording holds no profile; for one of the past, use "
					"perf record and --perf-data");
	if (count_standard_inputs(settings) > 1)
		return error_set(error,
				 "standard input can be read only once; give --replay - once");
	if (count_standard_inputs(settings) && isatty(STDIN_FILENO))
		return error_set(error,
				 "--replay - reads a recording, not a terminal; pipe one in");
	return 0;
}

static int check_every(const struct settings *settings, struct error *error)
{
	const enum grouping grouping = settings->spec.grouping;

	if (settings->replays.count && settings->is_batch && settings->names_delay)
		error_say(STDERR_FILENO, "warning: -d does not change a replay's reports; "
					 "--every TIME gives one for each period");
	if (settings->report.every_ns && !settings->replays.count)
		return error_set(error, "--every sums up a recording; give --replay, or use -d for "
					"live reports");
	if (settings->report.every_ns && (grouping == GROUP_TREE || grouping == GROUP_SUBTREE))
		return error_set(error, "--every cannot sum up a tree; use another --group");
	return 0;
}

static bool is_cgroup(const struct settings *settings, struct span name)
{
	char path[2 * PATH_MAX];

	string_printf(path, sizeof path, "%s" CGROUP_DIRECTORY "/%.*s/cgroup.procs", settings->root,
		      SPAN_ARG(name));
	return access(path, F_OK) == 0;
}

/* With cgroup v1 each hierarchy has a directory of its own, which is no part of a cgroup's path. */
static void drop_hierarchy_directory(struct settings *settings)
{
	char *cgroup = settings->spec.selection.cgroup;
	struct span rest = span_of(cgroup + 1);
	const struct span hierarchy = span_cut(&rest, '/');

	if (!is_cgroup(settings, span_of(".")) && is_cgroup(settings, hierarchy))
		memmove(cgroup + 1, rest.at, rest.length + 1);
}

/* -e then names one of the profile's events, and no counters. */
static void choose_profile_event(struct settings *settings)
{
	struct spec *spec = &settings->spec;

	if (settings->names_events) {
		span_copy(span_of(spec->events), spec->profile.event, sizeof spec->profile.event);
		spec->events[0] = '\0';
	}
	settings->names_events = false;
}

static int conclude_perf_data(struct settings *settings, struct error *error)
{
	struct spec *spec = &settings->spec;
	const struct selection *selection = &spec->selection;

	if (!spec_view(spec)->is_sampled)
		return error_set(error, "--perf-data has only the profile view; leave out --view");
	if (settings->command || settings->record[0] || settings->replays.count ||
	    settings_name_hosts(settings))
		return error_set(
			error,
			"--perf-data cannot be used with another source, a recording or a command");
	if (selection->cgroup[0] || selection->jobs[0] || selection->cpus.count ||
	    settings->root[0] || (selection->has_user && settings->is_batch))
		return error_set(error, "with --perf-data, only -p and -F can select");
	if (path_is_stream(spec->profile.file) && isatty(STDIN_FILENO))
		return error_set(error,
				 "--perf-data - reads a pipe: perf record -o - ... | proctop "
				 "--perf-data -");
	choose_profile_event(settings);
	settings->has_no_counters = true;
	return 0;
}

static int conclude_profile(struct settings *settings, struct error *error)
{
	struct spec *spec = &settings->spec;
	const bool groups_profile = grouping_rule(spec->grouping)->subject == SUBJECT_PROFILE_ENTRY;
	const bool is_folded = settings->report.format == FORMAT_FOLDED;

	if (!settings->names_view &&
	    (spec->profile.file[0] || spec->profile.asks_python || is_folded || groups_profile)) {
		spec->view = VIEW_PROFILE;
		settings->names_view = true;
	}
	if (spec_view(spec)->is_sampled && groups_profile) {
		spec->profile.grouping = spec->grouping;
		spec->grouping = GROUP_NONE;
	}
	if (spec->profile.asks_python && spec->profile.file[0])
		return error_set(error,
				 "a perf.data file has no Python stacks; leave out --python");
	if (spec->profile.asks_python && !spec_view(spec)->is_sampled)
		return error_set(error,
				 "--python is for the profile view; leave out --view, or see "
				 "each thread's stack with --view waits alone");
	if (spec->profile.file[0])
		return conclude_perf_data(settings, error);
	if (is_folded && !spec_view(spec)->is_sampled)
		return error_set(error,
				 "--format folded writes the profile view; leave out --view");
	if (is_folded && settings->where.text[0])
		return error_set(error, "--format folded has stacks, not rows; leave out --where");
	if (spec_view(spec)->is_sampled && settings->is_batch && settings_name_hosts(settings))
		choose_profile_event(settings);
	if (spec_view(spec)->is_sampled && settings->is_batch && settings->names_events)
		return error_set(error, "a live profile samples cycles or cpu-clock; -e chooses "
					"among the events of --perf-data");
	return 0;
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

/* Each node has its own file, so the recording of several is a folder. */
static int record_into_folder(struct settings *settings, struct error *error)
{
	if (store_path_is_folder(settings->record))
		return 0;
	if (path_is_stream(settings->record) || access(settings->record, F_OK) == 0)
		return error_set(error, "a recording of several nodes is a folder; give --record "
					"one, or a new name");
	string_append(settings->record, sizeof settings->record, "/");
	return 0;
}

static int conclude_hosts(struct settings *settings, struct error *error)
{
	const struct node_settings *nodes = &settings->nodes;
	const char *option = hosts_option(settings);

	if (!settings_name_hosts(settings))
		return 0;
	settings->spec.selection.own_pid = 0;
	if (nodes->are_of_job && nodes->list_count)
		return error_set(error,
				 "-A finds the job's nodes, and --hosts names them; leave one out");
	if (settings->record[0] && record_into_folder(settings, error) < 0)
		return -EINVAL;
	if (nodes->are_of_job && !settings->spec.selection.jobs[0])
		return error_set(error, "-A reaches the nodes of a job; name it with -j ID");
	if (settings->root[0] || nodes->is_agent)
		return error_set(error, "%s and %s cannot be used together; leave one out",
				 nodes->is_agent ? "--agent" : "--root", option);
	return 0;
}

static int conclude_recording(struct settings *settings, struct error *error)
{
	const bool is_stream = path_is_stream(settings->record);

	if (settings->command && !settings->output[0]) /* standard output is the command's */
		settings->asks_for_reports = false;
	if (settings->names_record_limit &&
	    !(settings->record[0] && store_path_is_folder(settings->record)))
		return error_set(
			error, "--record-age and --record-size limit a folder; give --record DIR/");
	if (is_stream && settings->asks_for_reports && !path_names_file(settings->output))
		return error_set(
			error,
			"--record - takes standard output; send the reports to --output FILE");
	if (settings->record[0] && spec_view(&settings->spec)->is_sampled)
		return error_set(
			error,
			"a profile cannot be recorded; use perf record, and then --perf-data");
	if (settings->record[0] && settings->where.text[0] && !settings->asks_for_reports)
		return error_set(error, "--where does not apply to a recording, which keeps every "
					"row; give it with --replay");
	if (is_stream && settings->command)
		return error_set(error, "the command uses standard output; give --record a file");
	return 0;
}

static int check_batch(const struct spec *spec, struct error *error)
{
	const struct view *view = spec_view(spec);
	const struct grouping_rule *rule = grouping_rule(spec->grouping);

	if (spec->grouping != GROUP_NONE && rule->subject != view->subject)
		return error_set(error, "the %s view cannot be grouped by %s", view->name,
				 rule->name);
	if (view->lists_jobs && (spec->shows_threads || (spec->grouping && !rule->key)))
		return error_set(error, "the jobs view has a row for each job; for the processes "
					"or threads of one, use -j ID");
	if (view->subject == SUBJECT_CPU && spec->selection.pids.count)
		return error_set(
			error,
			"the cpus view counts every task; for -p on some CPUs use --view counters");
	return 0;
}

int settings_conclude(struct settings *settings, struct error *error)
{
	struct spec *spec = &settings->spec;

	if (check_command(settings, error) < 0 || check_replay(settings, error) < 0 ||
	    check_every(settings, error) < 0)
		return -EINVAL;
	if (settings->cgroup_is_directory)
		drop_hierarchy_directory(settings);
	if (conclude_profile(settings, error) < 0)
		return -EINVAL;
	imply_view(settings);
	settings_bind_layout(settings);
	spec->totals_cgroup = spec->selection.cgroup[0];
	spec->adds_counters = settings->names_events;
	spec->selection.own_pid = settings->root[0] || settings->replays.count ? 0 : getpid();
	if (conclude_hosts(settings, error) < 0 || format_rules_apply(settings, error) < 0 ||
	    conclude_recording(settings, error) < 0 || report_rules_apply(settings, error) < 0)
		return -EINVAL;
	if (spec_view(spec)->needs_process && spec->selection.pids.count != 1)
		return error_set(error, "the %s view shows one process; name it with -p PID",
				 spec_view(spec)->name);
	if (settings->names_events && settings->has_no_counters)
		return error_set(error,
				 "-e and --no-counters contradict each other; leave one out");
	return settings->is_batch ? check_batch(spec, error) : 0;
}
