/* The live source's threads: a scanner, and a watchdog over it and the pool. */
#include "proctop/collect/live.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "actions.h"
#include "collector.h"
#include "proctop/base/clock.h"
#include "proctop/base/thread.h"
#include "proctop/model/mailbox.h"

/* Most slow reads are quick: waiting this long for them saves a second snapshot. */
#define GRACE_NS (25 * NS_PER_MS)
/* Results that trickle in are published no more often than this. */
#define TRICKLE_NS (250 * NS_PER_MS)
#define TRIM_PERIOD_NS (10 * NS_PER_S)
/* Where one read has hung, others often do: then the watchdog hurries. */
#define HURRIED_ROUND_NS (2 * NS_PER_MS)

enum {
	ROUNDS_UNTIL_TAKEOVER = 4,
	/* On a very large machine /proc/stat is merely slow. */
	HOST_ROUNDS_UNTIL_TAKEOVER = 60,
	/* With this many scanners hanging at once, processes keep their last values. */
	ABANDONED_LIMIT = 256,
};

/* A read in which an abandoned scanner hung, and which has now returned. */
struct release {
	pid_t pid;
	proc_file_set *stuck; /* where there is no PID */
	proc_file_set file;
};

struct live {
	struct mailbox mailbox;
	struct thread_group group;
	struct pool pool;
	struct read_guard guard;
	struct collector collector;
	uint64_t answering; /* the serial of the collector's demand */
	uint64_t failed_in; /* the last sample that was lost */
	int64_t trimmed_ns;

	/* The rest is under the thread group's lock. */
	int64_t published_ns;
	int64_t expected_ns; /* of the next sample */

	bool is_scanning;
	pid_t scanner_tid;
	bool has_hung; /* in this pass */
	uint64_t suspect_turn;
	uint64_t stuck_turn;
	unsigned suspect_rounds;
	unsigned abandoned; /* scanners that hang, or whose release is not yet applied */
	size_t release_count;
	struct release releases[ABANDONED_LIMIT];
};

static void apply_releases(struct live *live)
{
	for (; live->release_count; live->abandoned--) {
		const struct release release = live->releases[--live->release_count];
		struct proc_entry *proc = proc_table_find(&live->collector.proc_table, release.pid);

		if (proc)
			proc->stuck &= ~release.file;
		else if (!release.pid)
			*release.stuck &= ~release.file;
	}
	live->guard.is_last_scanner = live->abandoned == ABANDONED_LIMIT;
}

static void await_work(struct live *live)
{
	struct thread_group *group = &live->group;

	while (!group->closing && !live->mailbox.sample_is_wanted &&
	       !(live->mailbox.demand_is_new && live->collector.sample)) {
		if (!live->pool.done.first)
			pthread_cond_wait(&group->scanner_wake, &group->lock);
		else if (!pool_is_busy(&live->pool) ||
			 !thread_group_wait_until(group, &group->scanner_wake,
						  live->published_ns + TRICKLE_NS))
			return;
	}
}

/* False once the source is closed. */
static bool begin_pass(struct live *live)
{
	pthread_mutex_lock(&live->group.lock);
	await_work(live);

	const bool is_open = !live->group.closing;
	const bool is_sample =
		mailbox_fetch(&live->mailbox, &live->collector.demand, &live->answering);
	if (is_sample) {
		apply_releases(live);
		live->expected_ns = clock_now_ns() + live->collector.demand.delay_ns;
	}
	live->is_scanning = is_open;
	live->has_hung = false;
	thread_group_alert_watchdog(&live->group);
	pthread_mutex_unlock(&live->group.lock);
	collector_begin(&live->collector, is_sample ? PASS_SAMPLE : PASS_AMEND);
	return is_open;
}

static void publish(struct live *live)
{
	struct snapshot *snapshot = NULL;
	int failure = collector_snapshot(&live->collector, &snapshot);

	pthread_mutex_lock(&live->group.lock);
	if (snapshot) {
		snapshot->demand_serial = live->answering;
		snapshot->unfinished_ns = pool_newest_ns(&live->pool);
		snapshot->restrictions.out_of_readers =
			pool_is_exhausted(&live->pool) || live->abandoned == ABANDONED_LIMIT;
	}
	/* Report each sample's error once, or the consumer blames the next sample. */
	if (failure && live->failed_in == live->collector.sample)
		failure = live->mailbox.failure;
	else if (failure)
		live->failed_in = live->collector.sample;
	live->published_ns = clock_now_ns();
	live->is_scanning = false;
	mailbox_post_and_unlock(&live->mailbox, snapshot, failure);
}

/* A view of all threads, or a profile, frees tens of MiB that glibc would otherwise keep. */
static void give_memory_back(struct live *live)
{
#ifdef __GLIBC__
	if (clock_now_ns() - live->trimmed_ns < TRIM_PERIOD_NS)
		return;
	live->trimmed_ns = clock_now_ns();
	malloc_trim(0);
#else
	(void)live;
#endif
}

static void finish_pass(struct live *live)
{
	struct collector *collector = &live->collector;

	collector_scan(collector);

	const int64_t deadline_ns = clock_now_ns() + GRACE_NS;
	bool in_time = true;
	pool_harvest(&live->pool);
	collector_update(collector);
	while (in_time) {
		in_time = pool_drain(&live->pool, deadline_ns);
		if (!pool_harvest(&live->pool))
			break;
		collector_update(collector); /* one read's end may be another's turn */
	}
	publish(live);
	give_memory_back(live);
}

/* Returns with the lock held. */
static void scan_until_closed(struct live *live, struct reader *reader, bool is_takeover)
{
	if (setjmp(reader->abandoned)) {
		pthread_mutex_lock(&live->group.lock);
		live->releases[live->release_count++] =
			(struct release){ reader->pid, reader->stuck, reader->file };
		return;
	}
	live->collector.reader = reader;
	if (is_takeover)
		finish_pass(live);
	while (begin_pass(live))
		finish_pass(live);
	pthread_mutex_lock(&live->group.lock);
}

static void scan(struct live *live, bool is_takeover)
{
	struct reader reader = { .guard = &live->guard,
				 .fd_cache = &live->collector.proc_table.fd_cache,
				 .proc_fd = live->collector.proc_fd };

	scan_until_closed(live, &reader, is_takeover);
	buffer_free(&reader.buffer);
	thread_group_leave(&live->group);
}

static void *run_first_scanner(void *argument)
{
	struct live *live = argument;

	pthread_mutex_lock(&live->group.lock);
	live->scanner_tid = thread_id();
	pthread_mutex_unlock(&live->group.lock);
	scan(live, false);
	return NULL;
}

/* The new thread seizes the scan itself, so that nothing is lost if it cannot be started. */
static void *run_relief_scanner(void *argument)
{
	struct live *live = argument;

	pthread_mutex_lock(&live->group.lock);
	if (live->abandoned == ABANDONED_LIMIT ||
	    !read_guard_seize(&live->guard, live->stuck_turn)) {
		thread_group_leave(&live->group);
		return NULL;
	}
	live->guard.is_last_scanner = ++live->abandoned == ABANDONED_LIMIT;
	live->has_hung = true;
	live->scanner_tid = thread_id();
	pthread_mutex_unlock(&live->group.lock);
	scan(live, true);
	return NULL;
}

/* Counts rounds, not time: after a suspend or SIGSTOP the scanner deserves its chance. */
static void inspect_scanner(struct live *live)
{
	const uint64_t turn = atomic_load(&live->guard.turn);
	const unsigned patience = atomic_load(&live->guard.is_of_host) ? HOST_ROUNDS_UNTIL_TAKEOVER
								       : ROUNDS_UNTIL_TAKEOVER;

	live->suspect_rounds =
		turn % 2 && turn == live->suspect_turn ? live->suspect_rounds + 1 : 0;
	live->suspect_turn = turn;
	if (live->suspect_rounds < patience || live->abandoned == ABANDONED_LIMIT)
		return;
	/* On an overloaded node it may merely be waiting for a CPU. */
	if (live->suspect_rounds < HOST_ROUNDS_UNTIL_TAKEOVER &&
	    thread_is_runnable(live->scanner_tid))
		return;
	live->suspect_rounds = 0;
	live->stuck_turn = turn;
	thread_group_spawn(&live->group, run_relief_scanner, live);
}

static void destroy(struct live *live)
{
	pool_destroy(&live->pool);
	collector_close(&live->collector);
	mailbox_free(&live->mailbox);
	thread_group_destroy(&live->group);
	free(live);
}

/* A timer that fires just after the next sample spares the scanner waking this thread. */
static void rest(struct live *live)
{
	struct thread_group *group = &live->group;
	const bool is_expected = live->expected_ns > clock_now_ns();

	group->watchdog_due_ns = is_expected ? live->expected_ns + ROUND_NS : INT64_MAX;
	if (is_expected)
		thread_group_wait_until(group, &group->watchdog_wake, group->watchdog_due_ns);
	else
		pthread_cond_wait(&group->watchdog_wake, &group->lock);
	group->watchdog_due_ns = 0;
}

static void watch_one_round(struct live *live)
{
	struct thread_group *group = &live->group;
	const bool hurries = live->is_scanning && live->has_hung;

	if (!live->is_scanning && !pool_is_busy(&live->pool)) {
		rest(live);
		return;
	}
	thread_group_wait_until(group, &group->watchdog_wake,
				clock_now_ns() + (hurries ? HURRIED_ROUND_NS : ROUND_NS));
	inspect_scanner(live);
	if (!hurries)
		pool_inspect(&live->pool);
}

/* The watchdog also frees the source, once the last thread is gone: closing must not wait for that.
 */
static void *run_watchdog(void *argument)
{
	struct live *live = argument;

	pthread_mutex_lock(&live->group.lock);
	while (!live->group.closing)
		watch_one_round(live);
	while (live->group.threads)
		pthread_cond_wait(&live->group.watchdog_wake, &live->group.lock);
	pthread_mutex_unlock(&live->group.lock);
	destroy(live);
	return NULL;
}

static void wake_scanner(struct mailbox *mailbox)
{
	struct thread_group *group = &CONTAINER_OF(mailbox, struct live, mailbox)->group;

	thread_group_unlock_and_wake(group, &group->scanner_wake);
}

static void live_close(struct source *source)
{
	struct thread_group *group = &CONTAINER_OF(source, struct live, mailbox.source)->group;

	pthread_mutex_lock(&group->lock);
	group->closing = true;
	pthread_cond_broadcast(&group->scanner_wake);
	pthread_cond_broadcast(&group->worker_wake);
	pthread_cond_broadcast(&group->watchdog_wake);
	pthread_mutex_unlock(&group->lock);
}

static const struct source_ops live_ops = {
	.advance = mailbox_advance,
	.demand = mailbox_demand,
	.take = mailbox_take,
	.close = live_close,
	.act = action_perform,
	.read_environment = action_read_environment,
	.read_io_priority = action_read_io_priority,
};

/* On failure the source is gone. */
static int start_threads(struct live *live)
{
	int result = live->mailbox.source.ready_fd;

	if (result < 0 || (result = thread_start(run_watchdog, live)) < 0) {
		destroy(live);
		return result;
	}
	pthread_mutex_lock(&live->group.lock);
	result = thread_group_spawn(&live->group, run_first_scanner, live);
	pthread_mutex_unlock(&live->group.lock);
	if (result < 0)
		live_close(&live->mailbox.source);
	return result;
}

int live_open(const struct live_options *options, struct source **source, struct error *error)
{
	struct live *live = calloc(1, sizeof *live);

	if (!live) {
		if (options->perf)
			perf_host_free(options->perf);
		error_set(error, "out of memory");
		return -ENOMEM;
	}
	thread_group_init(&live->group);
	live->pool.thread_group = &live->group;
	live->mailbox = (struct mailbox){ { &live_ops, .ready_fd = wakeup_open() },
					  &live->group.lock,
					  .unlock_and_wake = wake_scanner };

	int result = collector_open(&live->collector, options, &live->pool, error);
	if (result < 0) {
		destroy(live);
		return result;
	}
	result = start_threads(live);
	if (result < 0)
		error_set(error, "cannot start a thread: %s; check ulimit -u and -n",
			  error_name(result));
	else
		*source = &live->mailbox.source;
	return result;
}
