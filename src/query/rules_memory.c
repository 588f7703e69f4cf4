/* Rules about running out of memory. */
#include <math.h>

#include "ceiling.h"
#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/base/units.h"
#include "rates.h"
#include "rules.h"

static const struct bar soon_s = { 600, 900 };
static const struct bar nearly_full = { 90, 85 }; /* per cent of a limit */
static const struct bar node_nearly_full = { 95, 92 };
/* Bytes a second. */
static const struct bar process_swapping = { 256 * KIB, 64 * KIB }; /* in, on the node */
static const struct bar node_swapping = { 2 * MIB, 512 * KIB };	    /* in and out */
static const struct bar many_faults = { 20, 5 };		    /* major ones, a second */

static struct label bytes(double count)
{
	return units_bytes(count, MEMORY_UNIT_AUTO);
}

/* "its 2.0G limit", for the one that is named at the start of the sentence. */
static struct name name_of_ceiling(struct ceiling ceiling, struct concern concern)
{
	const struct label limit = bytes(ceiling.limit);
	struct name name;

	if (ceiling.kind == CEILING_NODE)
		string_printf(name.text, sizeof name.text, "the node's %s", limit.text);
	else if (ceiling.kind != CEILING_HOLDER)
		string_printf(name.text, sizeof name.text, "its %s limit (ulimit -%c)", limit.text,
			      ceiling.kind == CEILING_DATA ? 'd' : 'v');
	else if (ceiling.holder == concern.holder)
		string_printf(name.text, sizeof name.text, "its %s limit", limit.text);
	else
		string_printf(name.text, sizeof name.text, "the %s limit of %s", limit.text,
			      name_of_holder(ceiling.holder).text);
	return name;
}

static void want_limits(struct inquiry *inquiry, const struct task *process)
{
	inquiry_want(inquiry, process, ORIGIN(FROM_LIMITS));
	if (task_status(process, FIELD_DATA_LIMIT) == STATUS_OK)
		inquiry_want(inquiry, process, ORIGIN(FROM_STATUS));
}

/* Where no cgroup counts a job's memory, only PSS tells how much its processes share. */
static void want_pss(struct inquiry *inquiry, const struct tenancy *tenancy)
{
	const struct item *holder = tenancy->holder.item;

	if (item_has(holder, ALLOC_MEM_CHARGED) || !item_has(holder, ALLOC_MEM_LIMIT) ||
	    !tenancy->largest || tenancy->rss < 1.1 * (double)tenancy->largest->fields[FIELD_RSS])
		return;
	for (size_t i = 0; i < inquiry->processes->count; i++)
		if (holder_holds(holder->kind, holder->name, inquiry->processes->items[i].task))
			inquiry_want(inquiry, inquiry->processes->items[i].task,
				     ORIGIN(FROM_SMAPS));
}

static void examine_growth(struct inquiry *inquiry, const struct task *process, struct rise rise)
{
	const struct snapshot *now = inquiry->frame->now;
	const struct tenancy *job =
		tenancy_of(&inquiry->tenancies, now, snapshot_job(now, process));
	const bool is_of_job = job && job_kind_is_batch(task_job_kind(process));
	const struct concern concern = { process, 0, is_of_job ? job->holder.item : NULL };

	if (is_of_job && job->fastest_growing != process)
		return;
	if (is_of_job)
		want_pss(inquiry, job);

	const struct ceiling nearest = ceiling_nearest(inquiry, now, process, rise);
	const bool is_soon =
		nearest.limit > 0 && nearest.time_s < inquiry_bar(inquiry, concern, soon_s);
	const double per_s = is_of_job ? job->growth_per_s : rise.rss_per_s;
	char outlook[160] = "";

	if (!is_soon && !rise.is_lasting)
		return;
	if (nearest.limit > 0)
		string_printf(outlook, sizeof outlook, " and in %s reaches %s",
			      units_duration(fmax(round(nearest.time_s), 1)).text,
			      name_of_ceiling(nearest, concern).text);
	inquiry_report(inquiry, concern,
		       nearest.kind == CEILING_NODE ? "look for a leak, or stop it in time"
						    : "look for a leak, or raise the limit",
		       "memory grows %s/%s%s", bytes(per_s < MIB ? 60 * per_s : per_s).text,
		       per_s < MIB ? "min" : "s", outlook);
}

void rule_memory_growth(struct inquiry *inquiry)
{
	const struct growths *growths = &inquiry->growths;

	for (size_t i = 0; i < growths->all.count; i++) {
		const struct task *process = growths_process(growths, i, inquiry->frame->now);

		if (!process)
			continue;

		const struct rise rise = growths_rise(growths, process);
		if (rise.rss_per_s > 0 || growths_has_stepped_up(growths, i))
			inquiry_want(inquiry, process, ORIGIN(FROM_STATUS) | ORIGIN(FROM_LIMITS));
		if (rise.rss_per_s > 0)
			examine_growth(inquiry, process, rise);
	}
}

static bool report_if_full(struct inquiry *inquiry, struct concern concern, struct ceiling ceiling)
{
	const bool is_node = ceiling.kind == CEILING_NODE;
	const double bar = inquiry_bar(inquiry, concern, is_node ? node_nearly_full : nearly_full);

	if (ceiling.limit <= 0 || 100 * ceiling.used < bar * ceiling.limit)
		return false;
	if (is_node)
		inquiry_report(inquiry, concern, "end or limit the largest processes",
			       "only %s of %s of memory is still available",
			       bytes(ceiling.limit - ceiling.used).text, bytes(ceiling.limit).text);
	else
		inquiry_report(inquiry, concern, "raise the limit, or use less",
			       "uses %s, %.0f%% of %s%s", bytes(ceiling.used).text,
			       100 * ceiling.used / ceiling.limit,
			       name_of_ceiling(ceiling, concern).text,
			       ceiling.holder && item_has(ceiling.holder, ALLOC_MEM_CACHE)
				       ? ", not counting cache"
				       : "");
	return true;
}

static void examine_holder(struct inquiry *inquiry, const struct tenancy *tenancy)
{
	const struct ceiling ceiling = ceiling_of_holder(tenancy);

	if (100 * tenancy->rss >= nearly_full.to_keep * ceiling.limit)
		want_pss(inquiry, tenancy);
	if (tenancy->largest)
		report_if_full(inquiry, (struct concern){ tenancy->largest, 0, ceiling.holder },
			       ceiling);
}

static void examine_rlimits(struct inquiry *inquiry, const struct task *process)
{
	/* Limits are kept once they are read, so a process without any is asked for no longer. */
	if (process->status[FROM_LIMITS] == STATUS_PENDING ||
	    task_status(process, FIELD_VSIZE_LIMIT) == STATUS_OK ||
	    task_status(process, FIELD_DATA_LIMIT) == STATUS_OK)
		want_limits(inquiry, process);
	if (!report_if_full(inquiry, concern_of(process),
			    ceiling_of_process(process, CEILING_ADDRESS_SPACE)))
		report_if_full(inquiry, concern_of(process),
			       ceiling_of_process(process, CEILING_DATA));
}

void rule_memory_near_limit(struct inquiry *inquiry)
{
	const struct snapshot *now = inquiry->frame->now;
	const struct task *largest = NULL;

	for (size_t i = 0; i < inquiry->tenancies.all.count; i++)
		if (tenancy_has_own(&inquiry->tenancies.all.items[i], now, ALLOC_MEM_LIMIT))
			examine_holder(inquiry, &inquiry->tenancies.all.items[i]);
	for (size_t i = 0; i < inquiry->large.count; i++) {
		const struct task *process = inquiry->large.items[i];

		examine_rlimits(inquiry, process);
		if (!largest || process->fields[FIELD_RSS] > largest->fields[FIELD_RSS])
			largest = process;
	}
	report_if_full(inquiry, (struct concern){ largest, GROUP_OF_NODE, NULL },
		       ceiling_of_node(now));
}

static double system_rate(const struct frame *frame, enum system_field field)
{
	return system_growth(frame, field) /
	       seconds(MAX(frame->now->time_ns - frame->before->time_ns, 1));
}

static bool report_if_swapping(struct inquiry *inquiry, const struct member *member,
			       double in_per_s)
{
	const struct concern concern = concern_of(member->task);
	const double faults = task_rate(inquiry->frame, member, FIELD_MAJOR_FAULTS).number;
	const double swapped = task_gauge(member->task, FIELD_SWAP).number;

	if (faults < inquiry_bar(inquiry, concern, many_faults) ||
	    in_per_s < inquiry_bar(inquiry, concern, process_swapping))
		return false;
	inquiry_want(inquiry, member->task, ORIGIN(FROM_STATUS));
	if (swapped >= MIB)
		inquiry_report(inquiry, concern, "give it more memory, or run less beside it",
			       "has %s in swap and waits for %s pages a second",
			       bytes(swapped).text, units_count(faults).text);
	return swapped >= MIB;
}

/* What merely lies in swap costs nothing: only traffic counts. */
void rule_swapping(struct inquiry *inquiry)
{
	const struct concern node = { .group = GROUP_OF_NODE };
	const double in_per_s = system_rate(inquiry->frame, SYSTEM_SWAPPED_IN);
	const double out_per_s = system_rate(inquiry->frame, SYSTEM_SWAPPED_OUT);
	bool is_explained = false;

	for (size_t i = 0; in_per_s > 0 && i < inquiry->active.count; i++)
		is_explained |= report_if_swapping(inquiry, &inquiry->active.items[i], in_per_s);
	if (!is_explained && in_per_s + out_per_s >= inquiry_bar(inquiry, node, node_swapping))
		inquiry_report(inquiry, node, "end or limit the largest processes",
			       "swaps %s/s in and %s/s out", bytes(in_per_s).text,
			       bytes(out_per_s).text);
}
