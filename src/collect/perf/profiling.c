#include "profiling.h"

#include <stdlib.h>

#include "collect/core/collector.h"
#include "proctop/base/clock.h"
#include "proctop/profile/profiler.h"

#define LATE_AFTER_NS (2 * NS_PER_S)

/* Reads a profiler, or stops one. Both can take long. */
struct profiler_work {
	struct work work;
	struct profiler *profiler;
	struct profile *profile;
};

static struct profiler_work *profiler_work_of(struct work *work)
{
	return CONTAINER_OF(work, struct profiler_work, work);
}

static void destroy_work(struct work *work)
{
	profiler_drop(profiler_work_of(work)->profiler);
	profile_drop(profiler_work_of(work)->profile);
	free(profiler_work_of(work));
}

static void run_read(struct work *work)
{
	profiler_work_of(work)->profile = profiler_read(profiler_work_of(work)->profiler);
}

static void replace(struct profiling *profiling, struct profile *profile)
{
	profile_drop(profiling->profile);
	profiling->profile = profile;
}

static void finish_read(struct work *work, struct collector *collector)
{
	if (collector->profiling.reading != work)
		return;
	collector->profiling.reading = NULL;
	replace(&collector->profiling, profile_hold(profiler_work_of(work)->profile));
}

static void run_stop(struct work *work)
{
	profiler_stop(profiler_work_of(work)->profiler);
}

static void finish_stop(struct work *work, struct collector *collector)
{
	if (collector->profiling.stopping == work)
		collector->profiling.stopping = NULL;
}

/* The source may close before the work item has run. */
static void destroy_stop(struct work *work)
{
	run_stop(work);
	destroy_work(work);
}

static const struct work_ops read_ops = { run_read, finish_read, destroy_work, false };
static const struct work_ops stop_ops = { run_stop, finish_stop, destroy_stop, false };

static const struct work *submit(struct collector *collector, const struct work_ops *ops)
{
	struct profiler_work *work = calloc(1, sizeof *work);

	if (!work)
		return NULL;
	work->work.ops = ops;
	work->profiler = profiler_hold(collector->profiling.profiler);
	pool_submit(collector->pool, &work->work);
	return &work->work;
}

static void end_run(struct collector *collector)
{
	struct profiling *profiling = &collector->profiling;
	const struct work *stopping = profiling->stopping;

	if (profiling->profiler && !(stopping = submit(collector, &stop_ops)))
		profiler_stop(profiling->profiler);
	profiler_drop(profiling->profiler);
	profile_drop(profiling->profile);
	*profiling = (struct profiling){ .stopping = stopping };
}

static void refuse(struct profiling *profiling, enum refusal refusal)
{
	replace(profiling, profile_new());
	if (!profiling->profile)
		return;
	profiling->profile->run = profiling->run;
	profiling->profile->refusal = refusal;
}

/* Counters close within moments; one that hangs is waited for a whole interval. */
static bool has_descriptors(struct collector *collector)
{
	struct profiling *profiling = &collector->profiling;

	if (!profiling->borrowed_in) {
		profiling->borrowed_in = collector->sample;
		counter_sets_lend(&collector->counter_sets);
		counter_sets_dispatch(collector);
	}
	return counter_sets_vacated(&collector->counter_sets) == collector->counter_sets.lent ||
	       profiling->borrowed_in + 1 < collector->sample;
}

static void begin_run(struct collector *collector)
{
	struct profiling *profiling = &collector->profiling;
	struct perf_host *host = collector->counter_sets.perf;

	profiling->run = collector->demand.profile.run;
	if (!host)
		refuse(profiling, REFUSAL_TURNED_OFF);
	else if (!collector->is_local)
		refuse(profiling, REFUSAL_NOT_LOCAL);
	else if (!(profiling->profiler =
			   profiler_start(host, &collector->demand.profile,
					  counter_sets_vacated(&collector->counter_sets))))
		refuse(profiling, REFUSAL_NO_MEMORY);
}

void profiling_dispatch(struct collector *collector)
{
	struct profiling *profiling = &collector->profiling;
	const struct profile_demand *demand = &collector->demand.profile;

	if (profiling->run && profiling->run != demand->run)
		end_run(collector);

	/* The last run's rings may be all the memory that this user may lock. */
	const bool is_over = !profiling->stopping || profiling->stopping->stuck;
	if (demand->run && !profiling->run && is_over && has_descriptors(collector))
		begin_run(collector);
	if (!demand->run && is_over && collector->counter_sets.lent) {
		profiling->borrowed_in = 0;
		counter_sets_reclaim(&collector->counter_sets);
		counter_sets_dispatch(collector);
	}
	if (!profiling->profiler)
		return;
	collector_check(collector, profiler_follow(profiling->profiler, demand));
	if (profiling->asked_in == collector->sample)
		return;
	/* The first read takes no samples away, so it is never owed. */
	if (demand->is_owed && profiling->reads > 1 && (profiling->profile || profiling->reading)) {
		profiling->asked_in = collector->sample;
		return;
	}
	if (!demand->is_cumulative) /* it has been reported */
		replace(profiling, NULL);
	if (!profiling->reading && (profiling->reading = submit(collector, &read_ops))) {
		profiling->asked_in = collector->sample;
		profiling->reads++;
	}
}

void profiling_publish(const struct profiling *profiling, struct snapshot *snapshot)
{
	snapshot->profile = profile_hold(profiling->profile);
	snapshot->profile_is_late =
		profiling->reading &&
		clock_now_ns() - profiling->reading->submitted_ns > LATE_AFTER_NS;
}

void profiling_free(struct profiling *profiling)
{
	if (profiling->profiler)
		profiler_stop(profiling->profiler);
	profiler_drop(profiling->profiler);
	profile_drop(profiling->profile);
}
