#include "profiling.h"

#include <stdlib.h>

#include "collector.h"
#include "proctop/base/clock.h"
#include "proctop/profile/profiler.h"

#define LATE_AFTER_NS (2 * NS_PER_S)

/* Reads a profiler, or stops one. Both can take long. */
struct profiler_job {
	struct job job;
	struct profiler *profiler;
	struct profile *profile;
};

static struct profiler_job *profiler_job_of(struct job *job)
{
	return CONTAINER_OF(job, struct profiler_job, job);
}

static void destroy_job(struct job *job)
{
	profiler_drop(profiler_job_of(job)->profiler);
	profile_drop(profiler_job_of(job)->profile);
	free(profiler_job_of(job));
}

static void run_read(struct job *job)
{
	profiler_job_of(job)->profile = profiler_read(profiler_job_of(job)->profiler);
}

static void replace(struct profiling *profiling, struct profile *profile)
{
	profile_drop(profiling->profile);
	profiling->profile = profile;
}

static void finish_read(struct job *job, struct collector *collector)
{
	if (collector->profiling.reading != job)
		return;
	collector->profiling.reading = NULL;
	replace(&collector->profiling, profile_hold(profiler_job_of(job)->profile));
}

static void run_stop(struct job *job)
{
	profiler_stop(profiler_job_of(job)->profiler);
}

static void finish_stop(struct job *job, struct collector *collector)
{
	if (collector->profiling.stopping == job)
		collector->profiling.stopping = NULL;
}

/* The source may close before the job has run. */
static void destroy_stop(struct job *job)
{
	run_stop(job);
	destroy_job(job);
}

static const struct job_ops read_ops = { run_read, finish_read, destroy_job, false };
static const struct job_ops stop_ops = { run_stop, finish_stop, destroy_stop, false };

static const struct job *submit(struct collector *collector, const struct job_ops *ops)
{
	struct profiler_job *job = calloc(1, sizeof *job);

	if (!job)
		return NULL;
	job->job.ops = ops;
	job->profiler = profiler_hold(collector->profiling.profiler);
	pool_submit(collector->pool, &job->job);
	return &job->job;
}

static void end_run(struct collector *collector)
{
	struct profiling *profiling = &collector->profiling;
	const struct job *stopping = profiling->stopping;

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
		meters_lend(&collector->meters);
		meters_dispatch(collector);
	}
	return meters_vacated(&collector->meters) == collector->meters.lent ||
	       profiling->borrowed_in + 1 < collector->sample;
}

static void begin_run(struct collector *collector)
{
	struct profiling *profiling = &collector->profiling;
	struct perf_host *host = collector->meters.perf;

	profiling->run = collector->demand.profile.run;
	if (!host)
		refuse(profiling, REFUSAL_TURNED_OFF);
	else if (!collector->is_local)
		refuse(profiling, REFUSAL_NOT_LOCAL);
	else if (!(profiling->profiler = profiler_start(host, &collector->demand.profile,
							meters_vacated(&collector->meters))))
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
	if (!demand->run && is_over && collector->meters.lent) {
		profiling->borrowed_in = 0;
		meters_reclaim(&collector->meters);
		meters_dispatch(collector);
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
