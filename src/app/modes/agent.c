/* Serves a viewer on another node, over the standard streams. */
#include <sys/prctl.h>
#include <unistd.h>

#include "modes.h"
#include "proctop/model/hosts.h"
#include "proctop/perf/event.h"
#include "proctop/remote/agent.h"

struct agent_context {
	struct agent_options options;
	struct app *app;
};

/* The viewer shows what is written to standard error as the node's note. */
static struct event_list *parse_events(struct agent_options *options, const char *names)
{
	struct app *app = CONTAINER_OF(options, struct agent_context, options)->app;
	struct event_list *events = NULL;
	struct error error = { "out of memory" };

	if ((app->settings->has_no_counters ? event_list_parse_untried : event_list_parse)(
		    app->perf, span_of(names), &events, &error) == 0)
		return events;
	error_say(STDERR_FILENO, "no counters: %s", error.text);
	return NULL;
}

int mode_serve_viewer(struct app *app, struct source *source)
{
	struct agent_context agent_context = {
		.options = { .input_fd = STDIN_FILENO,
			     .frames_fd = STDOUT_FILENO,
			     .patience_ns = AGENT_PATIENCE_NS,
			     .parse_events = parse_events },
		.app = app,
	};

	if (isatty(STDIN_FILENO))
		return error_set(&app->error,
				 "--agent is only for --hosts and -A to start; use one of those");
	prctl(PR_SET_NAME, AGENT_NAME);
	return agent_serve(source, &agent_context.options, &app->error);
}
