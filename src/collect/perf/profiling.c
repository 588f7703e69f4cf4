/* Runs a profiler for as long as the demand asks for one, and reads it at each sample. */
#include <stdlib.h>

#include "counter_sets.h"
#include "proctop/base/clock.h"
#include "proctop/profile/profiler.h"

#define LATE_AFTER_NS (2 * NS_PER_S)

struct profiling {
	struct provider_context context;
	struct profiler_run {
		uint64_t number;
		struct profiler *profiler;
		struct profile *profile;
		const struct work *reading;  /* the one under way */
		uint64_t asked_in;	     /* the sample */
		uint64_t reads;		     /* begun in this run */
		uint64_t borrowed_in;	     /* the sample in which it asked for descriptors */
		const struct work *stopping; /* that of the last profiler, until it has ended */
	} run;
};

/* Reads a profiler, or stops one. Both can take long. */
struct profiler_work {
	struct work work;
	struct profiler *profiler;
	struct profile *profile;
};

static struct profiler_run *run_of(struct provider_context *context)
{
	return &CONTAINER_OF(context, struct profiling, context)->run;
}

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

static void replace(struct profiler_run *run, struct profile *profile)
{
	profile_drop(run->profile);
	run->profile = profile;
}

static void finish_read(struct work *work, struct provider_context *context)
{
	if (run_of(context)->reading != work)
		return;
	run_of(context)->reading = NULL;
	replace(run_of(context), profile_hold(profiler_work_of(work)->profile));
}

static void run_stop(struct work *work)
{
	profiler_stop(profiler_work_of(work)->profiler);
}

static void finish_stop(struct work *work, struct provider_context *context)
{
	if (run_of(context)->stopping == work)
		run_of(context)->stopping = NULL;
}

/* The source may close before the work item has run. */
static void destroy_stop(struct work *work)
{
	run_stop(work);
	destroy_work(work);
}

static const struct work_ops read_ops = { run_read, finish_read, destroy_work, false };
static const struct work_ops stop_ops = { run_stop, finish_stop, destroy_stop, false };

static const struct work *submit(struct provider_context *context, const struct work_ops *ops)
{
	struct profiler_work *work = calloc(1, sizeof *work);

	if (!work)
		return NULL;
	work->profiler = profiler_hold(run_of(context)->profiler);
	context_submit(context, &work->work, ops);
	return &work->work;
}

static void end_run(struct provider_context *context)
{
	struct profiler_run *run = run_of(context);
	const struct work *stopping = run->stopping;

	if (run->profiler && !(stopping = submit(context, &stop_ops)))
		profiler_stop(run->profiler);
	profiler_drop(run->profiler);
	profile_drop(run->profile);
	*run = (struct profiler_run){ .stopping = stopping };
}

static void refuse(struct profiler_run *run, enum refusal refusal)
{
	replace(run, profile_new());
	if (!run->profile)
		return;
	run->profile->run = run->number;
	run->profile->refusal = refusal;
}

/* Counters close within moments; one that hangs is waited for a whole interval. */
static bool has_descriptors(struct provider_context *context)
{
	struct profiler_run *run = run_of(context);

	if (!run->borrowed_in) {
		run->borrowed_in = context->sample;
		counter_sets_lend(counter_sets_of(context));
		counter_sets_update(&counter_sets_of(context)->context);
	}
	return counter_sets_vacated(counter_sets_of(context)) == counter_sets_of(context)->lent ||
	       run->borrowed_in + 1 < context->sample;
}

static void begin_run(struct provider_context *context)
{
	struct profiler_run *run = run_of(context);
	struct perf_host *host = counter_sets_of(context)->perf;

	run->number = context->demand->profile.run;
	if (!host && !context->demand->profile.wants_python)
		refuse(run, REFUSAL_TURNED_OFF);
	else if (!context->is_local)
		refuse(run, REFUSAL_NOT_LOCAL);
	else if (!(run->profiler = profiler_start(host, &context->demand->profile,
						  counter_sets_vacated(counter_sets_of(context)))))
		refuse(run, REFUSAL_NO_MEMORY);
}

static void update(struct provider_context *context)
{
	struct profiler_run *run = run_of(context);
	const struct profile_demand *demand = &context->demand->profile;

	if (run->number && run->number != demand->run)
		end_run(context);

	/* The last run's rings may be all the memory that this user may lock. */
	const bool is_over = !run->stopping || run->stopping->stuck;
	if (demand->run && !run->number && is_over && has_descriptors(context))
		begin_run(context);
	if (!demand->run && is_over && counter_sets_of(context)->lent) {
		run->borrowed_in = 0;
		counter_sets_reclaim(counter_sets_of(context));
		counter_sets_update(&counter_sets_of(context)->context);
	}
	if (!run->profiler)
		return;
	context_check(context, profiler_follow(run->profiler, demand));
	if (run->asked_in == context->sample)
		return;
	/* The first read takes no samples away, so it is never owed. */
	if (demand->is_owed && run->reads > 1 && (run->profile || run->reading)) {
		run->asked_in = context->sample;
		return;
	}
	if (!demand->is_cumulative) /* it has been reported */
		replace(run, NULL);
	if (!run->reading && (run->reading = submit(context, &read_ops))) {
		run->asked_in = context->sample;
		run->reads++;
	}
}

static void publish(struct provider_context *context, struct snapshot *snapshot)
{
	const struct profiler_run *run = run_of(context);

	snapshot->profile = profile_hold(run->profile);
	snapshot->profile_is_late =
		run->reading && clock_now_ns() - run->reading->submitted_ns > LATE_AFTER_NS;
}

static void stop(struct provider_context *context)
{
	const struct profiler_run *run = run_of(context);

	if (run->profiler)
		profiler_stop(run->profiler);
	profiler_drop(run->profiler);
	profile_drop(run->profile);
}

DEFINE_PROVIDER(profiling) = {
	.state_size = sizeof(struct profiling),
	.update = update,
	.publish = publish,
	.close = stop,
};
