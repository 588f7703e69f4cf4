/*
 * A process needs a site on each thread that it has now; later threads inherit from those. Before
 * Linux 5.13 forked children would inherit too, so there nothing does, and a new thread makes the
 * meter outdated.
 */
#include <errno.h>
#include <stdlib.h>

#include "proctop/base/clock.h"
#include "proctop/base/number_list.h"

#include "machine.h"
#include "meter_parts.h"

enum {
	FEWEST_ATTEMPTS = 3,
	MOST_ATTEMPTS = 24,
	/* Beyond the fewest attempts, all of them together open no more threads than this. */
	THREAD_OPENING_BUDGET = 2048,
	/* An ending thread runs on briefly after its counters have stopped. */
	UNCOUNTED_SLACK_NS = 5 * NS_PER_MS,
};

static int list_threads(const struct meter *meter, int_array *threads)
{
	return host_list_threads(meter->opener.host, meter->what.task.pid, threads);
}

static bool has_newcomer(const int_array *now, const int_array *before)
{
	for (size_t i = 0; i < now->count; i++)
		if (!number_list_has(before, now->items[i]))
			return true;
	return false;
}

static int64_t read_cpu_time_ns(const struct meter *meter)
{
	struct perf_system *system = meter->opener.host->system;

	return system->cpu_time_ns(system, meter->what.task.pid, meter->what.task.tid);
}

/* The highest CPU that needs a site of its own, or TARGET_ANY_CPU if none does. */
static int last_cpu_apart(const struct meter *meter)
{
	int last = TARGET_ANY_CPU;

	if (meter->cpus.count)
		return meter->cpus.items[meter->cpus.count - 1];
	for (size_t i = 0; i < meter->events->count; i++)
		if (meter->event_cpus[i].count)
			last = MAX(last,
				   meter->event_cpus[i].items[meter->event_cpus[i].count - 1]);
	return last;
}

static event_mask wanted_on(const struct meter *meter, int cpu)
{
	if (meter->cpus.count)
		return number_list_has(&meter->cpus, cpu) ? meter_events_on(meter, cpu) : 0;
	if (cpu == TARGET_ANY_CPU)
		return meter_events_on(meter, cpu);
	return meter_events_on(meter, cpu) & ~meter_events_on(meter, TARGET_ANY_CPU);
}

/* A thread that has ended, or a CPU that does not exist, leaves nothing uncounted. */
static enum refusal open_thread(struct meter *meter, pid_t tid)
{
	const int last_cpu = last_cpu_apart(meter);
	const size_t earlier = meter->sites.count;
	enum refusal outcome = REFUSAL_NONE;

	for (int cpu = TARGET_ANY_CPU; cpu <= last_cpu; cpu++) {
		const enum refusal refusal =
			meter_add_site(meter, target_thread(tid, cpu), wanted_on(meter, cpu));

		if (refusal && refusal != REFUSAL_GONE)
			return refusal;
		outcome = refusal ? refusal : outcome;
	}
	return meter->sites.count > earlier ? REFUSAL_NONE : outcome;
}

static enum refusal open_threads(struct meter *meter)
{
	const int_array *threads = &meter->task.threads;
	enum refusal outcome = REFUSAL_GONE;

	for (size_t i = 0; i < threads->count; i++) {
		const enum refusal refusal = open_thread(meter, threads->items[i]);

		if (refusal == REFUSAL_GONE)
			continue;
		/* Where one thread opens nothing at all, thousands will fare no better. */
		if (refusal || !meter->opener.descriptors)
			return refusal;
		outcome = REFUSAL_NONE;
	}
	return outcome;
}

static enum refusal explain_listing(struct meter *meter, int error)
{
	const struct target target = target_thread(meter->what.task.pid, TARGET_ANY_CPU);

	return diagnose(&meter->opener.diagnosis, meter->opener.host, target, false, error);
}

/*
 * A thread born meanwhile may have inherited all, some or none of the counters, and to open more
 * on it could count it twice. So only an attempt that sees no birth is a sure one.
 */
static enum refusal attempt_process(struct meter *meter)
{
	struct task_watch *watch = &meter->task;
	int result = list_threads(meter, &watch->threads);

	if (result < 0)
		return explain_listing(meter, result);
	const enum refusal refusal = open_threads(meter);
	if (refusal || !meter->opener.follows_threads || !meter->opener.descriptors)
		return refusal;
	result = list_threads(meter, &watch->last_seen);
	if (result < 0)
		return result == -ESRCH ? REFUSAL_NONE : explain_listing(meter, result);
	return has_newcomer(&watch->last_seen, &watch->threads) ? REFUSAL_CHURN : REFUSAL_NONE;
}

static enum refusal open_process(struct meter *meter)
{
	meter->opener.follows_threads = counter_can_follow_threads(meter->opener.host);
	for (size_t attempt = 1; attempt < MOST_ATTEMPTS; attempt++) {
		const enum refusal refusal = attempt_process(meter);

		if (refusal != REFUSAL_CHURN)
			return refusal;
		meter_close_sites(meter);
		if (attempt + 1 >= FEWEST_ATTEMPTS &&
		    attempt * meter->task.threads.count >= THREAD_OPENING_BUDGET)
			break;
	}
	/* The last attempt stands. A group that a thread inherited in part could not be read. */
	meter->opener.avoids_groups = true;
	return attempt_process(meter);
}

void task_meter_open(struct meter *meter)
{
	const pid_t tid = meter->opener.is_command ? meter->what.task.pid : meter->what.task.tid;

	meter->shortfall = tid ? open_thread(meter, tid) : open_process(meter);
	meter->task.cpu_time_ns = read_cpu_time_ns(meter);
}

/* 1 if any thread ran, 0 if none did, or a negative errno if some could not be read. */
static int read_sites(struct meter *meter)
{
	int outcome = 0;

	for (size_t i = 0; i < meter->sites.count; i++) {
		const int result = meter_read_site(meter, &meter->sites.items[i]);

		if (result && outcome >= 0)
			outcome = result;
	}
	return outcome;
}

/*
 * An exec that raises privileges takes the counters off the task, and says nothing: they read as
 * if it were idle. Only its CPU time, which goes on, gives that away.
 */
static bool is_detached(struct meter *meter, bool has_run)
{
	struct task_watch *watch = &meter->task;
	const int64_t time_ns = read_cpu_time_ns(meter);

	if (!has_run && watch->cpu_time_ns >= 0) {
		if (time_ns - watch->cpu_time_ns <= UNCOUNTED_SLACK_NS)
			return false;
		if (read_sites(meter) == 0) /* or else it woke just now */
			return true;
	}
	watch->cpu_time_ns = time_ns;
	return false;
}

/* Compares the threads with `known`, and keeps them as `last_seen`. */
static bool sees_newcomer(struct meter *meter, const int_array *known)
{
	int_array threads = { 0 };
	const bool is_new = list_threads(meter, &threads) == 0 && has_newcomer(&threads, known);

	free(meter->task.last_seen.items);
	meter->task.last_seen = threads;
	return is_new;
}

enum refusal task_meter_read(struct meter *meter)
{
	struct task_watch *watch = &meter->task;
	const bool was_unreadable = watch->was_unreadable;

	if (!meter->opener.descriptors)
		return REFUSAL_NONE;

	const int result = read_sites(meter);
	watch->was_unreadable = result < 0;
	meter->is_outdated |= result < 0 && was_unreadable;
	if (result < 0 || was_unreadable) /* one interval lacks what the next has too much */
		return REFUSAL_CHURN;
	if (meter->shortfall == REFUSAL_CHURN) /* worth another try once the births have stopped */
		meter->is_outdated |= !sees_newcomer(meter, &watch->last_seen);
	if (meter->shortfall || meter->opener.is_command)
		return REFUSAL_NONE;
	if (!meter->what.task.tid && !meter->opener.follows_threads &&
	    sees_newcomer(meter, &watch->threads)) {
		meter->is_outdated = true;
		return REFUSAL_NEW_THREADS;
	}
	if (!is_detached(meter, result))
		return REFUSAL_NONE;
	meter->is_outdated = true;
	return meter->what.task.tid || meter->opener.follows_threads ? REFUSAL_DETACHED
								     : REFUSAL_NEW_THREADS;
}
