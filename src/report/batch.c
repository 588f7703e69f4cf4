/* The pace of batch output: sample, wait until what will be printed has been read, write. */
#include <errno.h>
#include <poll.h>

#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/report/report.h"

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
	int fd;
	struct buffer out;
};

/* Returns -EPIPE as soon as the reader has gone, and otherwise whether the source is ready. */
static int wait_until(const struct batch *batch, int source_fd, int64_t deadline_ns)
{
	struct pollfd watched[] = { { .fd = source_fd, .events = POLLIN }, { .fd = batch->fd } };

	if (poll(watched, ARRAY_SIZE(watched), clock_ms_until(deadline_ns)) <= 0)
		return 0;
	if (watched[1].revents & POLLNVAL)
		return -EBADF;
	return watched[1].revents ? -EPIPE : 1;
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
	if (result < 0 || (result = query_accept(batch->query, snapshot)) < 0)
		return result;
	return query_run(batch->query) < 0 ? -ENOMEM : result;
}

/* The first sample is only the start of the rates, so PSS would be read for nothing. */
static int state_needs(const struct batch *batch)
{
	const struct table *table = &batch->query->table;
	struct sight sight = {
		.row_count = MIN(table->rows.count, batch->options->row_limit),
		.withheld = batch->query->frame.before ? 0 : ORIGIN(FROM_SMAPS),
	};

	for (size_t i = 0; i < table->column_count; i++)
		sight.origins |= table->columns[i].column->origins;
	return query_demand(batch->query, &sight, batch->source);
}

/* Each read has the whole timeout from its own start, so a stuck one is waited for only once. */
static int await_slow_reads(const struct batch *batch, int64_t deadline_ns)
{
	for (;;) {
		const struct snapshot *now = batch->query->frame.now;
		const bool is_answered = now->demand_serial == batch->query->serial;

		if (is_answered && !now->unfinished_ns)
			return 0;

		const int64_t own_deadline_ns = now->unfinished_ns + batch->options->timeout_ns;
		const int result =
			receive(batch, is_answered ? MIN(deadline_ns, own_deadline_ns) : INT64_MAX);
		if (result < 0)
			return result == -ETIMEDOUT ? 0 : result;
	}
}

static int take_sample(const struct batch *batch)
{
	const bool is_priming = !batch->query->frame.now;
	int result;

	batch->source->ops->advance(batch->source);
	while ((result = receive(batch, INT64_MAX)) == 0)
		continue;

	int64_t patience_ns = batch->options->timeout_ns;
	if (is_priming)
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

/* Meanwhile slow reads may end; taking them keeps the next report from mistaking them for news. */
static int rest_until(const struct batch *batch, int64_t deadline_ns)
{
	while (clock_now_ns() < deadline_ns) {
		const int result = wait_until(batch, -1, deadline_ns);

		if (result < 0)
			return result;
	}
	if (batch->query->frame.now)
		receive(batch, 0);
	return 0;
}

static int print(struct batch *batch, bool is_first)
{
	buffer_clear(&batch->out);
	report_write(batch->query, batch->options, is_first, &batch->out);
	return batch->out.failed ? -ENOMEM : file_write(batch->fd, buffer_span(&batch->out));
}

static bool is_passing(int result)
{
	return result == -ENOMEM || result == -EMFILE || result == -ENFILE;
}

static int run(struct batch *batch, bool *was_writing)
{
	const uint64_t wanted = batch->options->iterations;
	int64_t due_ns = clock_now_ns();
	unsigned failures = 0;
	int result = state_needs(batch);

	for (uint64_t printed = 0; result >= 0 && (!wanted || printed < wanted);) {
		if ((result = rest_until(batch, due_ns)) < 0)
			break;
		due_ns = clock_next_beat(due_ns, batch->query->spec->delay_ns, clock_now_ns());
		result = take_sample(batch);
		if (result == 0 && batch->query->frame.before) {
			result = print(batch, printed == 0);
			printed += result == 0;
			*was_writing = result < 0 && result != -ENOMEM;
		}
		/* A shortage costs this report, and not the run. */
		failures = result < 0 ? failures + 1 : 0;
		if (is_passing(result) && failures < FAILURES_IN_A_ROW)
			result = 0;
	}
	return MIN(result, 0);
}

int report_run(struct query *query, struct source *source, const struct report_options *options,
	       int fd, struct error *error)
{
	struct batch batch = { query, source, options, fd, { 0 } };
	bool was_writing = false;
	const int result = run(&batch, &was_writing);

	buffer_free(&batch.out);
	if (result == 0 || result == -EPIPE)
		return 0;
	if (was_writing || result == -EBADF)
		error_set(error, "cannot write the report: %s", error_name(result));
	else
		error_set(error, "cannot read the processes: %s", error_name(result));
	return result;
}
