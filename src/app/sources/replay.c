/* The source of --replay. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "proctop/archive/replay.h"
#include "proctop/base/clock.h"
#include "proctop/query/job_list.h"
#include "sources.h"

static const struct event *find_event(const struct event_list *list, struct span name)
{
	for (size_t i = 0; i < list->count; i++)
		if (span_is(name, list->events[i].name))
			return &list->events[i];
	return NULL;
}

/* The events need not exist on this machine. NULL unless the recording has every one. */
static struct event_list *pick_events(const struct event_list *recorded, struct span names)
{
	struct event_list *picked = event_list_new();

	while (picked && names.length) {
		const struct span name = span_trim(span_cut(&names, ','));
		const struct event *event = find_event(recorded, name);

		if (!event) {
			event_list_drop(picked);
			return NULL;
		}
		if (!find_event(picked, name))
			picked->events[picked->count++] = *event;
	}
	return picked;
}

enum exit_status replay_prepare(struct app *app, struct event_list **events)
{
	const struct settings *settings = app->settings;
	const bool prints_there =
		isatty(STDOUT_FILENO) && !settings->output[0] && !settings->report_count;
	struct buffer jobs = { 0 };

	/* Without an environment to read, the component "42+1" goes by the number 43. */
	if (settings->report_count && settings->spec.selection.job_list &&
	    !strchr(settings->spec.selection.jobs, '+'))
		job_list_print_jobs(settings->spec.selection.job_list, &jobs);

	const struct replay_options options = {
		.paths = (const char *const *)settings->replays.items,
		.path_count = settings->replays.count,
		.begin = settings->begin[0] ? settings->begin : NULL,
		.end = settings->end[0] ? settings->end : NULL,
		.jobs = jobs.length && !jobs.failed ? buffer_string(&jobs) : NULL,
		.now_ns = clock_read_ns(CLOCK_REALTIME),
		.message_fd = STDERR_FILENO,
		.is_for_screen = !settings->is_batch,
		.shows_opening = isatty(STDERR_FILENO),
		.shows_progress = isatty(STDERR_FILENO) && !prints_there,
	};
	struct event_list *recorded = NULL;

	tzset();
	raise_descriptor_limit();

	const int result = replay_open(&options, &app->replay, &recorded, &app->error);
	buffer_free(&jobs);
	if (result < 0)
		return result == -ENOENT || result == -ERANGE ? EXIT_WRONG_CALL : EXIT_FAILED;
	if (recorded)
		*events = settings->names_events
				  ? pick_events(recorded, span_of(settings->spec.events))
				  : event_list_hold(recorded);
	event_list_drop(recorded);
	return EXIT_DONE;
}
