/* Rules about the CPU time that a job or cgroup is given: too little, or too much. */
#include <math.h>

#include "rates.h"
#include "rules.h"

static const struct bar throttled_often = { 25, 10 }; /* per cent of the periods */
static const struct bar throttled_long = { 10, 5 };   /* per cent of the time */
static const struct bar little_used = { 30, 40 };     /* per cent of the allocation */

static struct concern busy_concern(const struct tenancy *tenancy)
{
	return (struct concern){ .process = tenancy->busiest ? tenancy->busiest : tenancy->largest,
				 .holder = tenancy->holder.item };
}

/* In per cent of one CPU. The cgroup also counts processes that are hidden from this user. */
static double cpu_used(const struct tenancy *tenancy)
{
	return fmax(tenancy->cpu, item_share(&tenancy->holder, ALLOC_CPU_TIME).number);
}

static void report_quota(struct inquiry *inquiry, const struct tenancy *tenancy, double throttled)
{
	const struct item *holder = tenancy->holder.item;
	const double quota = (double)holder->fields[ALLOC_QUOTA] / 10;
	const char *advice = holder_is_batch(holder) ? "it uses all of that: ask for more CPUs"
						     : "it uses all of that: raise the quota";

	if (cpu_used(tenancy) < QUOTA_USED_UP / 100 * quota)
		advice = "it runs in bursts: run fewer threads at once, or raise the quota";

	struct suspicion *suspicion =
		inquiry_report(inquiry, busy_concern(tenancy), advice,
			       "held back by its quota of %.0f%% of a CPU in %.0f%% of all periods",
			       quota, throttled);
	suspicion_set(suspicion, NUMBER_CPU_QUOTA, quota);
	suspicion_set(suspicion, NUMBER_THROTTLED_PERIODS, throttled);
}

static void examine_quota(struct inquiry *inquiry, const struct tenancy *tenancy)
{
	const struct concern concern = busy_concern(tenancy);
	const struct value periods = item_growth(&tenancy->holder, ALLOC_PERIODS);
	const double throttled = item_growth(&tenancy->holder, ALLOC_THROTTLED_PERIODS).number;

	if (periods.status == STATUS_PENDING)
		inquiry_repeat(inquiry, concern);
	else if (periods.number > 0 &&
		 100 * throttled / periods.number >=
			 inquiry_bar(inquiry, concern, throttled_often) &&
		 item_share(&tenancy->holder, ALLOC_THROTTLED_TIME).number >=
			 inquiry_bar(inquiry, concern, throttled_long))
		report_quota(inquiry, tenancy, fmin(100 * throttled / periods.number, 100));
}

void rule_cpu_throttled(struct inquiry *inquiry)
{
	for (size_t i = 0; i < inquiry->tenancies.all.count; i++) {
		const struct tenancy *tenancy = &inquiry->tenancies.all.items[i];

		/* An inherited quota comes with the counters of the cgroup that has it. */
		if (tenancy->largest && item_has(tenancy->holder.item, ALLOC_QUOTA) &&
		    tenancy_has_own(tenancy, inquiry->frame->now, ALLOC_THROTTLED_TIME))
			examine_quota(inquiry, tenancy);
	}
}

/* Where memory is granted by the CPU, fewer CPUs alone could get the job killed. */
static const char *advice_for_idle(double used, double share_in_state_d)
{
	if (share_in_state_d >= 0.3)
		return "it often waits for I/O: look there before you ask for fewer CPUs";
	if (used < 2)
		return "it hardly runs: see what it waits for, or end it if it is done";
	return "ask for fewer CPUs with the same memory, or let it use more threads or tasks";
}

static void examine_allocation(struct inquiry *inquiry, const struct tenancy *tenancy)
{
	const struct concern concern = busy_concern(tenancy);
	const double cpus = (double)tenancy->holder.item->fields[ALLOC_CPUS] / 1000;
	const double used = cpu_used(tenancy);

	/* A job that waits for CPUs would use them if it could. */
	if (cpus < 2 ||
	    used + tenancy->cpu_wait > cpus * inquiry_bar(inquiry, concern, little_used))
		return;

	const struct suspicion *earlier = inquiry_recall(inquiry, concern);
	const double in_state_d =
		earlier ? 0.8 * earlier->tally + 0.2 * tenancy->has_state_d : tenancy->has_state_d;
	struct suspicion *suspicion =
		inquiry_report(inquiry, concern, advice_for_idle(used, in_state_d),
			       "uses %s of its %.0f CPUs (%.0f%%)", units_percent(used / 100).text,
			       cpus, used / cpus);
	suspicion_set(suspicion, NUMBER_CPUS, cpus);
	suspicion_set(suspicion, NUMBER_CPUS_USED, used / 100);
	suspicion_set(suspicion, NUMBER_CPU_USE, used / cpus);
	if (suspicion)
		suspicion->tally = in_state_d;
}

void rule_cpu_idle_allocation(struct inquiry *inquiry)
{
	for (size_t i = 0; i < inquiry->tenancies.all.count; i++) {
		const struct tenancy *tenancy = &inquiry->tenancies.all.items[i];
		const struct item *job = tenancy->holder.item;

		/* A scheduler that suspends a job stops its processes, and lends out its CPUs. */
		if (job->kind == ITEM_JOB && holder_is_batch(job) && item_has(job, ALLOC_CPUS) &&
		    tenancy->largest && tenancy->largest->fields[FIELD_STATE] != 'T' &&
		    !tenancy->is_held_back)
			examine_allocation(inquiry, tenancy);
	}
}
