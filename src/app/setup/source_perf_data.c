/* --perf-data: what it implies, what it rules out, and its source. */
#include "source_perf_data.h"

#include <errno.h>
#include <unistd.h>

#include "many_nodes.h"
#include "proctop/base/file.h"
#include "proctop/profile/file.h"

static int conclude_file(struct settings *settings, struct error *error)
{
	struct spec *spec = &settings->spec;
	const struct selection *selection = &spec->selection;

	if (spec->view != VIEW_PROFILE)
		return error_set(error, "--perf-data has only the profile view; leave out --view");
	if (settings->command || settings->record[0] || settings->replays.count ||
	    many_nodes_are_asked(settings))
		return error_set(error, "--perf-data shows a file, and goes with no other source, "
					"recording or command");
	if (selection->cgroup[0] || selection->jobs[0] || selection->cpus.count ||
	    settings->root[0] || (selection->has_user && settings->is_batch))
		return error_set(error,
				 "of the ways to select, only -p and -F apply to --perf-data");
	if (path_is_stream(spec->profile.file) && isatty(STDIN_FILENO))
		return error_set(error,
				 "--perf-data - reads a pipe: perf record -o - ... | proctop "
				 "--perf-data -");
	if (settings->names_events) {
		span_copy(span_of(spec->events), spec->profile.event, sizeof spec->profile.event);
		spec->events[0] = '\0';
	}
	settings->names_events = false;
	settings->has_no_counters = true;
	return 0;
}

int profile_conclude(struct settings *settings, struct error *error)
{
	struct spec *spec = &settings->spec;
	const bool groups_profile = grouping_rule(spec->grouping)->subject == SUBJECT_PROFILE_ENTRY;
	const bool is_folded = settings->report.format == FORMAT_FOLDED;

	if (!settings->names_view && (spec->profile.file[0] || is_folded || groups_profile)) {
		spec->view = VIEW_PROFILE;
		settings->names_view = true;
	}
	if (spec->view == VIEW_PROFILE && groups_profile) {
		spec->profile.grouping = spec->grouping;
		spec->grouping = GROUP_NONE;
	}
	if (spec->profile.file[0])
		return conclude_file(settings, error);
	if (is_folded && spec->view != VIEW_PROFILE)
		return error_set(error,
				 "--format folded writes the profile view; leave out --view");
	if (spec->view == VIEW_PROFILE && settings->is_batch && settings->names_events)
		return error_set(error, "a live profile samples cycles or cpu-clock; -e chooses "
					"among the events of --perf-data");
	return 0;
}

enum exit_status perf_data_source_open(struct app *app, struct source **source)
{
	int result = profile_file_open(app->settings->spec.profile.file, source, &app->error);

	/* Here, so that a bad file leaves that of --output as it was. */
	if (result == 0 && app->settings->is_batch &&
	    (result = report_read_file(&app->query, *source, &app->error)) < 0)
		(*source)->ops->close(*source);
	if (result == -ENOENT)
		return EXIT_WRONG_CALL;
	return result == 0 ? EXIT_DONE : EXIT_FAILED;
}
