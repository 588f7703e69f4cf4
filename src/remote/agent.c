#include "proctop/remote/agent.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "escape.h"
#include "proctop/archive/encoder.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/remote/protocol.h"

struct agent {
	struct source *source;
	struct agent_options *options;
	struct encoder *encoder;
	struct buffer frame;
	bool is_in_step;
	struct buffer lines; /* the frame, as a step carries it */
	struct protocol_reader reader;
	struct event_list *events;
	char event_names[sizeof((struct protocol_reader *)0)->events];
	size_t unread_length;
	char unread[16384];
};

/* The same names must give the same list, or the source would open all its counters anew. */
static int pass_demand(struct agent *agent)
{
	struct protocol_reader *reader = &agent->reader;
	struct demand *demand = &reader->demand;

	if (demand->counted.count && strcmp(reader->events, agent->event_names) != 0) {
		memcpy(agent->event_names, reader->events, sizeof agent->event_names);
		event_list_drop(agent->events);
		agent->events = agent->options->parse_events(agent->options, agent->event_names);
	}
	event_list_drop(demand->events);
	demand->events = event_list_hold(agent->events);
	if (!demand->events)
		demand->counted.count = 0;
	return agent->source->ops->demand(agent->source, demand, reader->serial);
}

static int obey(struct agent *agent, struct span line)
{
	const int order = protocol_read(&agent->reader, line);

	if (order == ORDER_STOP)
		return -ECANCELED;
	if (order == ORDER_SAMPLE)
		agent->source->ops->advance(agent->source);
	return order == ORDER_DEMAND ? pass_demand(agent) : MIN(order, 0);
}

/* -EPIPE at their end. */
static int take_orders(struct agent *agent)
{
	const ssize_t length = read(agent->options->input_fd, agent->unread + agent->unread_length,
				    sizeof agent->unread - agent->unread_length);
	int result = 0;

	if (length <= 0)
		return length < 0 && (errno == EINTR || errno == EAGAIN) ? 0 : -EPIPE;

	struct span rest = { agent->unread, agent->unread_length + (size_t)length };
	while (result == 0 && span_has(rest, '\n'))
		result = obey(agent, span_cut(&rest, '\n'));
	agent->unread_length = rest.length % sizeof agent->unread; /* no order is that long */
	memmove(agent->unread, rest.at, agent->unread_length);
	return result;
}

static int write_frame(struct agent *agent)
{
	if (!agent->is_in_step)
		return file_write(agent->options->frames_fd, buffer_span(&agent->frame));
	buffer_clear(&agent->lines);
	escape_lines(buffer_span(&agent->frame), &agent->lines);
	return agent->lines.failed
		       ? -ENOMEM
		       : file_write(agent->options->frames_fd, buffer_span(&agent->lines));
}

static int send_snapshot(struct agent *agent)
{
	struct snapshot *snapshot = NULL;
	int result = agent->source->ops->take(agent->source, &snapshot);

	if (result < 0)
		return result == -EAGAIN ? 0 : result;
	buffer_clear(&agent->frame);
	result = encoder_add(agent->encoder, snapshot, -1, &agent->frame);
	snapshot_drop(snapshot);
	return result < 0 ? result : write_frame(agent);
}

static int serve(struct agent *agent)
{
	const struct agent_options *options = agent->options;
	int64_t deadline_ns = clock_now_ns() + options->patience_ns;
	int result = 0;

	while (result == 0) {
		struct pollfd fds[] = { { .fd = options->input_fd, .events = POLLIN },
					{ .fd = agent->source->ready_fd, .events = POLLIN } };

		poll(fds, ARRAY_SIZE(fds), clock_ms_until(deadline_ns));
		if (fds[0].revents) {
			deadline_ns = clock_now_ns() + options->patience_ns;
			result = take_orders(agent);
		} else if (clock_now_ns() >= deadline_ns) {
			result = -EPIPE;
		}
		if (result == 0 && fds[1].revents)
			result = send_snapshot(agent);
	}
	return result;
}

int agent_serve(struct source *source, struct agent_options *options, struct error *error)
{
	struct agent agent = { .source = source,
			       .options = options,
			       .encoder = encoder_new(encoder_new_run(), 0) };
	const char *task = getenv(AGENT_TASK_VARIABLE);

	agent.is_in_step = task && span_to_u64(span_of(task), &agent.reader.task);
	agent.reader.is_for_others = agent.is_in_step;

	const int result = agent.encoder ? serve(&agent) : -ENOMEM;

	encoder_free(agent.encoder);
	buffer_free(&agent.frame);
	buffer_free(&agent.lines);
	demand_free(&agent.reader.demand);
	event_list_drop(agent.events);
	if (result == -EPIPE || result == -EIO) /* the output may be a terminal that has gone */
		return 0;
	if (result == -ECANCELED)
		return error_set(error, "stopped by the viewer");
	error_set(error, "cannot take a sample: %s", error_name(result));
	return result;
}
