/* Rules about the CPU time that a job or cgroup is given: too little, or too much. */
#include <math.h>

#include "proctop/derive/rates.h"
#include "rules.h"

#define HARDLY_RUNS 2.0 /* per cent of one CPU */

static const struct hysteresis throttled_often = { 25, 10 }; /* per cent of the periods */
static const struct hysteresis throttled_long = { 10, 5 };   /* per cent of the time */
static const struct hysteresis little_used = { 30, 40 };     /* per cent of the allocation */

static struct finding_subject busy_subject(const struct cgroup_totals *totals)
{
	return (struct finding_subject){ .process = totals->busiest ? totals->busiest
								    : totals->largest,
					 .allocation = totals->allocation.entity };
}

/* In per cent of one CPU. The cgroup also counts processes that are hidden from this user. */
static double cpu_used(const struct cgroup_totals *totals)
{
	return fmax(totals->cpu, entity_share(&totals->allocation, ALLOC_CPU_TIME).number);
}

static void report_quota(struct rule_context *context, const struct cgroup_totals *totals,
			 double throttled)
{
	const struct entity *allocation = totals->allocation.entity;
	const double quota = (double)allocation->fields[ALLOC_QUOTA] / 10;
	const char *advice = allocation_is_batch(allocation)
				     ? "it uses all of that: ask for more CPUs"
				     : "it uses all of that: raise the quota";

	if (cpu_used(totals) < QUOTA_USED_UP / 100 * quota)
		advice = "it runs in bursts: run fewer threads at once, or raise the quota";

	struct pending_finding *pending = rule_context_report(
		context, busy_subject(totals), advice,
		"held back by its quota of %.0f%% of a CPU in %.0f%% of all periods", quota,
		throttled);
	pending_finding_set(pending, NUMBER_CPU_QUOTA, quota);
	pending_finding_set(pending, NUMBER_THROTTLED_PERIODS, throttled);
}

static void examine_quota(struct rule_context *context, const struct cgroup_totals *totals)
{
	const struct finding_subject subject = busy_subject(totals);
	const struct value periods = entity_growth(&totals->allocation, ALLOC_PERIODS);
	const double throttled = entity_growth(&totals->allocation, ALLOC_THROTTLED_PERIODS).number;

	if (periods.status == STATUS_PENDING)
		rule_context_repeat(context, subject);
	else if (periods.number > 0 &&
		 100 * throttled / periods.number >=
			 rule_context_threshold(context, subject, throttled_often) &&
		 entity_share(&totals->allocation, ALLOC_THROTTLED_TIME).number >=
			 rule_context_threshold(context, subject, throttled_long))
		report_quota(context, totals, fmin(100 * throttled / periods.number, 100));
}

void rule_cpu_throttled(struct rule_context *context)
{
	for (size_t i = 0; i < context->totals_list.all.count; i++) {
		const struct cgroup_totals *totals = &context->totals_list.all.items[i];

		/* An inherited quota comes with the counters of the cgroup that has it. */
		if (totals->largest && entity_has(totals->allocation.entity, ALLOC_QUOTA) &&
		    cgroup_totals_has_own(totals, context->interval->now, ALLOC_THROTTLED_TIME))
			examine_quota(context, totals);
	}
}

/* Where memory is granted by the CPU, fewer CPUs alone could get the job killed. */
static const char *advice_for_idle(double used, double share_in_state_d)
{
	if (share_in_state_d >= 0.3)
		return "it often waits for I/O: look there before you ask for fewer CPUs";
	if (used < HARDLY_RUNS)
		return "it hardly runs: see what it waits for (--view waits), or end it if it is "
		       "done";
	return "ask for fewer CPUs with the same memory, or let it use more threads or tasks";
}

static void examine_allocation(struct rule_context *context, const struct cgroup_totals *totals)
{
	const struct finding_subject subject = busy_subject(totals);
	const double cpus = (double)totals->allocation.entity->fields[ALLOC_CPUS] / 1000;
	const double used = cpu_used(totals);
	/* Advice to ask for fewer CPUs must not linger once the job is known to be blocked. */
	const bool is_withdrawn =
		totals->is_held_back && used < HARDLY_RUNS && rule_context_recall(context, subject);

	/* A job that waits for CPUs would use them if it could. */
	if (cpus < 2 || (totals->is_held_back && !is_withdrawn) ||
	    used + totals->cpu_wait > cpus * rule_context_threshold(context, subject, little_used))
		return;

	const struct pending_finding *earlier = rule_context_recall(context, subject);
	const double in_state_d =
		earlier ? 0.8 * earlier->tally + 0.2 * totals->has_state_d : totals->has_state_d;
	struct pending_finding *pending =
		rule_context_report(context, subject, advice_for_idle(used, in_state_d),
				    "uses %s of its %.0f CPUs (%.0f%%)",
				    units_percent(used / 100).text, cpus, used / cpus);
	pending_finding_set(pending, NUMBER_CPUS, cpus);
	pending_finding_set(pending, NUMBER_CPUS_USED, used / 100);
	pending_finding_set(pending, NUMBER_CPU_USE, used / cpus);
	if (pending)
		pending->tally = in_state_d;
	if (pending && is_withdrawn)
		rule_context_restart(context, pending);
}

void rule_cpu_idle_allocation(struct rule_context *context)
{
	for (size_t i = 0; i < context->totals_list.all.count; i++) {
		const struct cgroup_totals *totals = &context->totals_list.all.items[i];
		const struct entity *job = totals->allocation.entity;

		/* A scheduler that suspends a job stops its processes, and lends out its CPUs. */
		if (job->kind == ENTITY_JOB && allocation_is_batch(job) &&
		    entity_has(job, ALLOC_CPUS) && totals->largest &&
		    totals->largest->fields[FIELD_STATE] != 'T')
			examine_allocation(context, totals);
	}
}
