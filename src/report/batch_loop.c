#include "proctop/report/batch_loop.h"

#include <errno.h>
#include <poll.h>

#include "proctop/base/clock.h"
#include "proctop/query/profile.h"

/* Opening counters may take longer than a very short delay. */
#define LEAST_PRIMING_NS (250 * NS_PER_MS)

enum {
	/* What is read can change the order, and so what is wanted; but not for ever. */
	DEMAND_ROUNDS = 8,
	FAILURES_IN_A_ROW = 5,
};

struct batch {
	struct query *query;
	struct source *source;
	const struct report_options *options;
	struct sink *sink;
	bool lacked_profile; /* in the last report */
};

/*
 * Returns -EPIPE as soon as the reader has gone or the recorder has failed, -ECANCELED if a rest
 * between samples is told to stop, and otherwise whether the source is ready.
 */
static int wait_until(const struct batch *batch, int source_fd, int64_t deadline_ns)
{
	const struct sink *recorder = batch->options->recorder;
	struct pollfd watched[] = { { .fd = source_fd, .events = POLLIN },
				    { .fd = batch->sink->fd },
				    { .fd = source_fd < 0 ? batch->options->stop_fd : -1,
				      .events = POLLIN },
				    { .fd = recorder ? recorder->fd : -1, .events = POLLIN } };

	if (poll(watched, ARRAY_SIZE(watched), clock_ms_until(deadline_ns)) <= 0)
		return 0;
	if (watched[1].revents & POLLNVAL)
		return -EBADF;
	if (watched[2].revents)
		return -ECANCELED;
	return watched[1].revents || watched[3].revents ? -EPIPE : 1;
}

/* 1 for a new sample, 0 for more of the last, -ETIMEDOUT, or why it failed. */
static int receive(const struct batch *batch, int64_t deadline_ns)
{
	struct snapshot *snapshot = NULL;
	int result;

	while ((result = batch->source->ops->take(batch->source, &snapshot)) == -EAGAIN) {
		if (clock_now_ns() >= deadline_ns)
			return -ETIMEDOUT;
		result = wait_until(batch, batch->source->ready_fd, deadline_ns);
		if (result < 0)
			return result;
	}
	if (result < 0 ||
	    (result = query_receive(batch->query, snapshot, batch->source->arrival)) < 0)
		return result;
	if (batch->source->arrival.is_lead_in)
		return 0;
	return query_run(batch->query) < 0 ? -ENOMEM : result;
}

/* The first sample is only the start of the rates, so memory would be read for nothing. */
static int state_needs(const struct batch *batch)
{
	const struct table *table = &batch->query->table;
	/* A recording keeps the first sample too, so it skips only the slow reads. */
	const proc_file_set skipped =
		proc_files_with(SKIP_FIRST) &
		(batch->query->recorded ? proc_files_with(MAY_BLOCK) : ~(proc_file_set)0);
	struct viewport viewport = {
		.row_count = MIN(table->rows.count, batch->options->row_limit),
		.of_all = batch->options->of_all,
		.withheld = batch->query->interval.before ? 0 : skipped,
		.ignores_findings = batch->options->format == FORMAT_TOP && !batch->query->recorded,
		.lacked_profile = batch->lacked_profile,
	};

	for (size_t i = 0; i < table->column_count; i++)
		viewport.proc_files |= table->columns[i].column->proc_files;
	return query_demand(batch->query, &viewport, batch->source);
}

/* Each read has the whole timeout from its own start, so a stuck one is waited for only once. */
static int await_slow_reads(const struct batch *batch, int64_t deadline_ns)
{
	for (;;) {
		const struct snapshot *now = batch->query->interval.now;
		const bool is_answered = now->demand_serial == batch->query->serial;

		if (is_answered && (!now->unfinished_ns || clock_now_ns() >= deadline_ns))
			return 0;

		const int64_t own_deadline_ns = now->unfinished_ns + batch->options->timeout_ns;
		const int result =
			receive(batch, is_answered ? MIN(deadline_ns, own_deadline_ns) : INT64_MAX);
		if (result < 0)
			return result == -ETIMEDOUT ? 0 : result;
	}
}

/* NVIDIA's library can take seconds to start, and the first report needs two of its answers. */
static bool awaits_gpus(const struct query *query)
{
	return query->shows_gpus || query->sent.lists & GPU_LISTS;
}

static int take_sample(const struct batch *batch)
{
	const bool is_priming = !batch->query->interval.now;
	int result;

	batch->source->ops->advance(batch->source);
	while ((result = receive(batch, INT64_MAX)) == 0)
		continue;
	if (batch->source->is_recorded)
		return MIN(result, 0);

	int64_t patience_ns = batch->options->timeout_ns;
	if (is_priming && !awaits_gpus(batch->query))
		patience_ns = MIN(patience_ns, MAX(batch->query->spec->delay_ns, LEAST_PRIMING_NS));

	const int64_t deadline_ns = clock_now_ns() + patience_ns;
	for (int round = 0; round < DEMAND_ROUNDS && result >= 0; round++) {
		const uint64_t serial = batch->query->serial;

		result = state_needs(batch);
		if (result < 0 || (round && serial == batch->query->serial))
			break;
		result = await_slow_reads(batch, deadline_ns);
	}
	return MIN(result, 0);
}

static int record(const struct batch *batch)
{
	struct sink *recorder = batch->options->recorder;

	return recorder ? recorder->take(recorder, batch->query, false) : 0;
}

/* Takes the slow reads that ended meanwhile, or the next report would count them as its own. */
static int rest_until(const struct batch *batch, int64_t deadline_ns)
{
	do {
		const int result = wait_until(batch, -1, deadline_ns);

		if (result < 0)
			return result;
	} while (clock_now_ns() < deadline_ns);
	if (batch->query->interval.now && receive(batch, 0) >= 0) {
		const int result = record(batch);

		return result == -ENOMEM ? 0 : result;
	}
	return 0;
}

/* A recording is read at full speed. */
static int await_turn(const struct batch *batch, int64_t due_ns)
{
	return batch->source->is_recorded ? MIN(wait_until(batch, -1, 0), 0)
					  : rest_until(batch, due_ns);
}

static int64_t next_delay_ns(const struct batch *batch)
{
	const int64_t delay_ns = batch->query->spec->delay_ns;
	const int64_t first_ns = batch->options->first_delay_ns;

	return first_ns && !batch->query->interval.now ? MIN(first_ns, delay_ns) : delay_ns;
}

/* The source must know before the next sample whether its profile has been used. */
static int settle_profile(struct batch *batch)
{
	const bool lacks =
		spec_view(batch->query->spec)->is_sampled && !query_profile(batch->query);

	if (lacks == batch->lacked_profile)
		return 0;
	batch->lacked_profile = lacks;
	return MIN(state_needs(batch), 0);
}

static int run(struct batch *batch, bool *was_writing)
{
	const uint64_t wanted = batch->options->iterations;
	int64_t due_ns = clock_now_ns();
	unsigned failures = 0;
	bool is_last = false;
	int result = state_needs(batch);

	for (uint64_t printed = 0; result >= 0 && !is_last && (!wanted || printed < wanted);) {
		result = await_turn(batch, due_ns);
		if (result < 0 && !(result == -ECANCELED && batch->sink->wants_last_sample))
			break;
		is_last = result == -ECANCELED && batch->query->interval.now;
		due_ns = clock_next_beat(due_ns, next_delay_ns(batch), clock_now_ns());
		result = take_sample(batch);
		/* Sampling starts only once the first sample has found the tasks. */
		if ((spec_view(batch->query->spec)->is_sampled || awaits_gpus(batch->query)) &&
		    !batch->query->interval.before)
			due_ns = clock_now_ns() + next_delay_ns(batch);
		if (result == 0)
			result = record(batch);
		if (result == 0 && batch->query->interval.before) {
			result = batch->sink->take(batch->sink, batch->query, printed == 0);
			printed += result == 0;
			*was_writing = result < 0 && result != -ENOMEM;
			result = result ? result : settle_profile(batch);
		}
		/* A shortage costs this report, and not the run; a replay would lose it unsaid. */
		failures = result < 0 ? failures + 1 : 0;
		if (error_is_shortage(result) && !batch->source->is_recorded &&
		    failures < FAILURES_IN_A_ROW)
			result = 0;
	}
	return MIN(result, 0);
}

int batch_loop_run(struct query *query, struct source *source, const struct report_options *options,
		   struct sink *sink, struct error *error)
{
	struct batch batch = { query, source, options, sink, false };
	bool was_writing = false;
	const int result = run(&batch, &was_writing);

	if (result == 0 || result == -EPIPE || result == -ECANCELED ||
	    (result == -ENODATA && source->is_recorded))
		return 0;
	if (was_writing || result == -EBADF)
		error_set(error, "cannot write the report: %s", error_name(result));
	else
		error_set(error, "cannot read the processes: %s", error_name(result));
	return result;
}
