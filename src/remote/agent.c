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
#include "proctop/profile/merger.h"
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
	struct profile *sent_profile; /* the last that was dealt with */
	bool has_sent_profile;	      /* since the last order for a sample */
	bool is_owed;		      /* the sample before went without one */
	/* Of the last demand that was whole. */
	uint64_t run;
	uint64_t lines_of;
	bool is_cumulative;
	int64_t delay_ns;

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
	demand->profile.is_owed = agent->is_owed;
	agent->run = demand->profile.run;
	agent->lines_of = demand->profile.lines_of;
	agent->is_cumulative = demand->profile.is_cumulative;
	agent->delay_ns = demand->delay_ns;
	return agent->source->ops->demand(agent->source, demand, reader->serial);
}

/* A profile that has not come in its own sample must not be dropped at the next. */
static int take_sample(struct agent *agent)
{
	const bool is_owed = agent->run && !agent->is_cumulative && !agent->has_sent_profile;
	const bool is_news = agent->is_owed != is_owed;

	agent->is_owed = is_owed;
	agent->has_sent_profile = false;

	const int result = is_news ? pass_demand(agent) : 0;
	agent->source->ops->advance(agent->source);
	return result;
}

static int obey(struct agent *agent, struct span line)
{
	const int order = protocol_read(&agent->reader, line);

	if (order == ORDER_STOP)
		return -ECANCELED;
	if (order == ORDER_SAMPLE)
		return take_sample(agent);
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

/* The viewer adds up what it gets, so each sample is sent once. A refusal is told every time. */
static int add_profile(struct agent *agent, struct profile *profile)
{
	const struct profile *sent = agent->sent_profile;
	const bool is_of_run = sent && sent->run == profile->run;
	const bool has_grown =
		is_of_run && agent->is_cumulative && sent->duration_ns <= profile->duration_ns;
	/* A run's first read only shows that it has begun: its samples come again in the second. */
	const bool is_start = !is_of_run && !agent->is_cumulative && !profile->refusal &&
			      profile->duration_ns < agent->delay_ns / 2;
	int result = 0;

	if (profile == sent && (!profile->refusal || agent->has_sent_profile))
		return 0;
	if (!is_start) {
		struct profile *gain =
			profile_gain(profile, has_grown ? sent : NULL, agent->lines_of);

		result = gain ? encoder_add_profile(agent->encoder, gain, &agent->frame) : -ENOMEM;
		profile_drop(gain);
	}
	profile_hold(profile);
	profile_drop(agent->sent_profile);
	agent->sent_profile = profile;
	agent->has_sent_profile = true;
	return result;
}

static int send_snapshot(struct agent *agent)
{
	struct snapshot *snapshot = NULL;
	int result = agent->source->ops->take(agent->source, &snapshot);

	if (result < 0)
		return result == -EAGAIN ? 0 : result;
	buffer_clear(&agent->frame);
	if (snapshot->profile) {
		result = add_profile(agent, snapshot->profile);
	} else if (!agent->run) {
		profile_drop(agent->sent_profile);
		agent->sent_profile = NULL;
	}
	if (result == 0)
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
	profile_drop(agent.sent_profile);
	if (result == -EPIPE || result == -EIO) /* the output may be a terminal that has gone */
		return 0;
	if (result == -ECANCELED)
		return error_set(error, "stopped by the viewer");
	error_set(error, "cannot take a sample: %s", error_name(result));
	return result;
}
