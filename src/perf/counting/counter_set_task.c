/*
 * A process needs a site on each thread that it has now; later threads inherit from those. Before
 * Linux 5.13 forked children would inherit too, so there nothing does, and a new thread makes the
 * counter set outdated.
 */
#include <errno.h>
#include <stdlib.h>

#include "proctop/base/clock.h"
#include "proctop/base/number_list.h"

#include "counter_set_parts.h"
#include "perf/events/machine.h"

enum {
	FEWEST_ATTEMPTS = 3,
	MOST_ATTEMPTS = 24,
	/* Beyond the fewest attempts, all of them together open no more threads than this. */
	THREAD_OPENING_BUDGET = 2048,
	/* An ending thread runs on briefly after its counters have stopped. */
	UNCOUNTED_SLACK_NS = 5 * NS_PER_MS,
};

static int list_threads(const struct counter_set *set, int_array *threads)
{
	return host_list_threads(set->opener.host, set->what.task.pid, threads);
}

static bool has_newcomer(const int_array *now, const int_array *before)
{
	for (size_t i = 0; i < now->count; i++)
		if (!number_list_has(before, now->items[i]))
			return true;
	return false;
}

/* The highest CPU that needs a site of its own, or TARGET_ANY_CPU if none does. */
static int last_cpu_apart(const struct counter_set *set)
{
	int last = TARGET_ANY_CPU;

	if (set->cpus.count)
		return set->cpus.items[set->cpus.count - 1];
	for (size_t i = 0; i < set->events->count; i++)
		if (set->event_cpus[i].count)
			last = MAX(last, set->event_cpus[i].items[set->event_cpus[i].count - 1]);
	return last;
}

static event_mask wanted_on(const struct counter_set *set, int cpu)
{
	if (set->cpus.count)
		return number_list_has(&set->cpus, cpu) ? counter_set_events_on(set, cpu) : 0;
	if (cpu == TARGET_ANY_CPU)
		return counter_set_events_on(set, cpu);
	return counter_set_events_on(set, cpu) & ~counter_set_events_on(set, TARGET_ANY_CPU);
}

/* A thread that has ended, or a CPU that does not exist, leaves nothing uncounted. */
static enum refusal open_thread(struct counter_set *set, pid_t tid)
{
	const int last_cpu = last_cpu_apart(set);
	const size_t earlier = set->sites.count;
	enum refusal outcome = REFUSAL_NONE;

	for (int cpu = TARGET_ANY_CPU; cpu <= last_cpu; cpu++) {
		const enum refusal refusal =
			counter_set_add_site(set, target_thread(tid, cpu), wanted_on(set, cpu));

		if (refusal && refusal != REFUSAL_GONE)
			return refusal;
		outcome = refusal ? refusal : outcome;
	}
	return set->sites.count > earlier ? REFUSAL_NONE : outcome;
}

static enum refusal open_threads(struct counter_set *set)
{
	const int_array *threads = &set->task.threads;
	enum refusal outcome = REFUSAL_GONE;

	for (size_t i = 0; i < threads->count; i++) {
		const enum refusal refusal = open_thread(set, threads->items[i]);

		if (refusal == REFUSAL_GONE)
			continue;
		/* Where one thread opens nothing at all, thousands will fare no better. */
		if (refusal || !set->opener.descriptors)
			return refusal;
		outcome = REFUSAL_NONE;
	}
	return outcome;
}

static enum refusal explain_listing(struct counter_set *set, int error)
{
	const struct target target = target_thread(set->what.task.pid, TARGET_ANY_CPU);

	return diagnose(&set->opener.diagnosis, set->opener.host, target, false, error);
}

/*
 * A thread born meanwhile may have inherited all, some or none of the counters, and to open more
 * on it could count it twice. So only an attempt that sees no birth is a sure one.
 */
static enum refusal attempt_process(struct counter_set *set)
{
	struct task_watch *watch = &set->task;
	int result = list_threads(set, &watch->threads);

	if (result < 0)
		return explain_listing(set, result);
	const enum refusal refusal = open_threads(set);
	if (refusal || !set->opener.follows_threads || !set->opener.descriptors)
		return refusal;
	result = list_threads(set, &watch->last_seen);
	if (result < 0)
		return result == -ESRCH ? REFUSAL_NONE : explain_listing(set, result);
	return has_newcomer(&watch->last_seen, &watch->threads) ? REFUSAL_CHURN : REFUSAL_NONE;
}

static enum refusal open_process(struct counter_set *set)
{
	set->opener.follows_threads = counter_can_follow_threads(set->opener.host);
	for (size_t attempt = 1; attempt < MOST_ATTEMPTS; attempt++) {
		const enum refusal refusal = attempt_process(set);

		if (refusal != REFUSAL_CHURN)
			return refusal;
		counter_set_close_sites(set);
		if (attempt + 1 >= FEWEST_ATTEMPTS &&
		    attempt * set->task.threads.count >= THREAD_OPENING_BUDGET)
			break;
	}
	/* The last attempt stands. A group that a thread inherited in part could not be read. */
	set->opener.avoids_groups = true;
	return attempt_process(set);
}

void task_counter_set_open(struct counter_set *set)
{
	const pid_t tid = set->opener.is_command ? set->what.task.pid : set->what.task.tid;

	set->shortfall = tid ? open_thread(set, tid) : open_process(set);
	set->task.cpu_time_ns = counter_set_cpu_time_ns(set, set->what.task.tid);
}

/* 1 if any thread ran, 0 if none did, or a negative errno if some could not be read. */
static int read_sites(struct counter_set *set)
{
	int outcome = 0;

	for (size_t i = 0; i < set->sites.count; i++) {
		const int result = counter_set_read_site(set, &set->sites.items[i]);

		if (result && outcome >= 0)
			outcome = result;
	}
	return outcome;
}

/*
 * An exec that raises privileges takes the counters off the task, and says nothing: they read as
 * if it were idle. Only its CPU time, which goes on, gives that away.
 */
static bool is_detached(struct counter_set *set, bool has_run)
{
	struct task_watch *watch = &set->task;
	const int64_t time_ns = counter_set_cpu_time_ns(set, set->what.task.tid);

	if (!has_run && watch->cpu_time_ns >= 0) {
		if (time_ns - watch->cpu_time_ns <= UNCOUNTED_SLACK_NS)
			return false;
		if (read_sites(set) == 0) /* or else it woke just now */
			return true;
	}
	watch->cpu_time_ns = time_ns;
	return false;
}

/* Compares the threads with `known`, and keeps them as `last_seen`. */
static bool sees_newcomer(struct counter_set *set, const int_array *known)
{
	int_array threads = { 0 };
	const bool is_new = list_threads(set, &threads) == 0 && has_newcomer(&threads, known);

	free(set->task.last_seen.items);
	set->task.last_seen = threads;
	return is_new;
}

enum refusal task_counter_set_read(struct counter_set *set)
{
	struct task_watch *watch = &set->task;
	const bool was_unreadable = watch->was_unreadable;

	if (!set->opener.descriptors)
		return REFUSAL_NONE;

	const int result = read_sites(set);
	watch->was_unreadable = result < 0;
	set->is_outdated |= result < 0 && was_unreadable;
	if (result < 0 || was_unreadable) /* one interval lacks what the next has too much */
		return REFUSAL_CHURN;
	/* Opening is worth another try once no more threads are being created. */
	if (set->shortfall == REFUSAL_CHURN)
		set->is_outdated |= !sees_newcomer(set, &watch->last_seen);
	if (set->shortfall || set->opener.is_command)
		return REFUSAL_NONE;
	if (!set->what.task.tid && !set->opener.follows_threads &&
	    sees_newcomer(set, &watch->threads)) {
		set->is_outdated = true;
		return REFUSAL_NEW_THREADS;
	}
	if (!is_detached(set, result))
		return REFUSAL_NONE;
	set->is_outdated = true;
	return set->what.task.tid || set->opener.follows_threads ? REFUSAL_DETACHED
								 : REFUSAL_NEW_THREADS;
}
