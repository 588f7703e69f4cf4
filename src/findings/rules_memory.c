/* Rules about the memory limits of jobs, cgroups and processes. */
#include <math.h>

#include "proctop/base/buffer.h"
#include "proctop/model/memory_limit.h"
#include "rules.h"

static const struct hysteresis soon_s = { 600, 900 };
/* The room that is left, over the size of what grows. With more, it may just be loading data. */
static const struct hysteresis little_room = { 1, 1.5 };
static const struct hysteresis nearly_full = { 90, 85 }; /* per cent of a limit */

static void want_limits(struct rule_context *context, const struct task *process)
{
	rule_context_want(context, process, PROC_FILE(FROM_LIMITS));
	if (task_status(process, FIELD_DATA_LIMIT) == STATUS_OK)
		rule_context_want(context, process, PROC_FILE(FROM_STATUS));
}

/* Where no cgroup counts a job's memory, only PSS tells how much its processes share. */
static void want_pss(struct rule_context *context, const struct cgroup_totals *totals)
{
	const struct entity *allocation = totals->allocation.entity;
	size_t cursor = totals->first_member;

	if (value_is_known(entity_memory_used(allocation)) ||
	    entity_memory_limit(allocation).bytes <= 0 || !totals->largest ||
	    totals->rss < 1.1 * (double)totals->largest->fields[FIELD_RSS])
		return;
	for (const struct task *process;
	     (process = totals_list_next(&context->totals_list, &cursor));)
		rule_context_want(context, process, PROC_FILE(FROM_SMAPS));
}

/* Only minutes of growth suggest a leak. */
static const char *advice_for_growth(struct mem_limit nearest, bool is_soon, bool is_lasting)
{
	const bool can_be_raised =
		nearest.kind != MEM_LIMIT_HOST && nearest.kind != MEM_LIMIT_COMMIT;

	if (!is_soon)
		return "unless it is still loading data, look for a leak";
	if (is_lasting)
		return can_be_raised ? "look for a leak, or raise the limit"
				     : "look for a leak, or stop it in time";
	return can_be_raised ? "unless it levels off, it needs a higher limit"
			     : "unless it levels off, stop it in time";
}

static void examine_growth(struct rule_context *context, const struct task *process,
			   struct rise rise)
{
	const struct snapshot *now = context->interval->now;
	const struct cgroup_totals *job =
		cgroup_totals_of(&context->totals_list, now, snapshot_job(now, process));
	const bool is_of_job = job && job_kind_is_batch(task_job_kind(process));
	const struct finding_subject subject = { process, 0,
						 is_of_job ? job->allocation.entity : NULL };

	if (is_of_job && job->fastest_growing != process)
		return;
	if (is_of_job)
		want_pss(context, job);

	const struct mem_limit nearest = mem_limit_nearest(context->interval, process, rise);
	const bool is_soon =
		nearest.limit > 0 &&
		nearest.time_s < rule_context_threshold(context, subject, soon_s) &&
		(rise.is_lasting ||
		 nearest.limit - nearest.used <=
			 nearest.growing * rule_context_threshold(context, subject, little_room));
	const double per_s = is_of_job ? job->growth_per_s : rise.rss_per_s;
	char outlook[160] = "";

	if (!is_soon && !rise.is_lasting)
		return;
	if (nearest.limit > 0)
		string_printf(outlook, sizeof outlook, " and in %s reaches %s",
			      units_duration(fmax(round(nearest.time_s), 1)).text,
			      name_of_mem_limit(nearest, subject).text);

	struct pending_finding *pending = rule_context_report(
		context, subject, advice_for_growth(nearest, is_soon, rise.is_lasting),
		"memory grows %s/%s%s", bytes(per_s < MIB ? 60 * per_s : per_s).text,
		per_s < MIB ? "min" : "s", outlook);
	pending_finding_set(pending, NUMBER_MEM_GROWTH, per_s);
	if (nearest.limit <= 0)
		return;
	pending_finding_set(pending, NUMBER_TIME_TO_LIMIT, nearest.time_s);
	pending_finding_set(pending, NUMBER_MEM_USED, nearest.used);
	pending_finding_set(pending, NUMBER_MEM_LIMIT, nearest.limit);
}

void rule_memory_growth(struct rule_context *context)
{
	const struct growths *growths = &context->growths;

	for (size_t i = 0; i < growths->all.count; i++) {
		const struct task *process = growths_process(growths, i, context->interval->now);

		if (!process)
			continue;

		const struct rise rise = growths_rise(growths, process);
		if (rise.rss_per_s > 0 || growths_has_stepped_up(growths, i))
			rule_context_want(context, process,
					  PROC_FILE(FROM_STATUS) | PROC_FILE(FROM_LIMITS));
		if (rise.rss_per_s > 0)
			examine_growth(context, process, rise);
	}
}

static bool is_full(const struct rule_context *context, struct finding_subject subject,
		    struct mem_limit mem_limit)
{
	return mem_limit.limit > 0 &&
	       100 * mem_limit.used >=
		       rule_context_threshold(context, subject, nearly_full) * mem_limit.limit;
}

static struct pending_finding *report_full(struct rule_context *context,
					   struct finding_subject subject,
					   struct mem_limit mem_limit, const char *remark,
					   const char *advice)
{
	const double share = 100 * mem_limit.used / mem_limit.limit;
	struct pending_finding *pending = rule_context_report(
		context, subject, advice, "uses %s, %.0f%% of %s%s", bytes(mem_limit.used).text,
		share, name_of_mem_limit(mem_limit, subject).text, remark);

	pending_finding_set(pending, NUMBER_MEM_USED, mem_limit.used);
	pending_finding_set(pending, NUMBER_MEM_LIMIT, mem_limit.limit);
	pending_finding_set(pending, NUMBER_MEM_USE, share);
	return pending;
}

static const char *advice_for_allocation(struct mem_limit mem_limit)
{
	const struct entity *allocation = mem_limit.allocation;

	if (mem_limit.field != ALLOC_MEM_HIGH)
		return allocation_is_batch(allocation) ? "ask for more memory, or use less"
						       : "raise the limit, or use less";
	if (entity_has(allocation, ALLOC_MEM_LIMIT) &&
	    100 * mem_limit.used >=
		    nearly_full.to_raise * (double)allocation->fields[ALLOC_MEM_LIMIT])
		return "the kernel throttles it there, and kills at its limit just above: raise "
		       "both, or use less";
	return "the kernel throttles it there: raise that (MemoryHigh= in systemd), or use less";
}

/* Memory that is charged to a cgroup and is missing from RSS, or outlasts its processes. */
static const struct charge_part {
	enum alloc_field field;
	enum finding_number number;
	const char *name;
	const char *advice;
} parts[] = {
	{ ALLOC_MEM_SHMEM, NUMBER_SHMEM, "tmpfs or shared memory",
	  "files in /dev/shm or another tmpfs count: keep them on disk, or raise the limit" },
	{ ALLOC_MEM_HUGETLB, NUMBER_HUGETLB, "huge pages",
	  "they count here, though not in RSS: raise the limit, or map fewer" },
};

static void report_allocation(struct rule_context *context, struct finding_subject subject,
			      struct mem_limit mem_limit)
{
	const struct entity *allocation = mem_limit.allocation;
	char remark[80];

	for (const struct charge_part *part = parts; part < parts + ARRAY_SIZE(parts); part++) {
		const double size = entity_has(allocation, part->field)
					    ? (double)allocation->fields[part->field]
					    : 0;

		if (size < mem_limit.used / 3)
			continue;
		string_printf(remark, sizeof remark, ", with %s in %s", bytes(size).text,
			      part->name);
		pending_finding_set(report_full(context, subject, mem_limit, remark, part->advice),
				    part->number, size);
		return;
	}
	report_full(context, subject, mem_limit,
		    entity_has(allocation, ALLOC_MEM_CACHE) ? ", not counting cache" : "",
		    advice_for_allocation(mem_limit));
}

static void examine_allocation(struct rule_context *context, const struct cgroup_totals *totals)
{
	const struct mem_limit mem_limit = mem_limit_of_allocation(totals);
	const struct finding_subject subject = { totals->largest, 0, mem_limit.allocation };

	if (100 * totals->rss >= nearly_full.to_keep * mem_limit.limit)
		want_pss(context, totals);
	if (is_full(context, subject, mem_limit) &&
	    cgroup_totals_has_own(totals, context->interval->now, mem_limit.field))
		report_allocation(context, subject, mem_limit);
}

static void examine_rlimits(struct rule_context *context, const struct task *process)
{
	/* Limits are kept once they are read, so a process without any is asked for no longer. */
	if (process->status[FROM_LIMITS] == STATUS_PENDING ||
	    task_status(process, FIELD_VSIZE_LIMIT) == STATUS_OK ||
	    task_status(process, FIELD_DATA_LIMIT) == STATUS_OK)
		want_limits(context, process);
	for (enum mem_limit_kind kind = MEM_LIMIT_ADDRESS_SPACE; kind <= MEM_LIMIT_DATA; kind++) {
		const struct mem_limit mem_limit = mem_limit_of_process(process, kind);

		if (!is_full(context, subject_of(process), mem_limit))
			continue;
		report_full(context, subject_of(process), mem_limit, "",
			    (double)process->fields[FIELD_RSS] < mem_limit.used / 2
				    ? "most of that is address space, not memory: raise the ulimit"
				    : "raise the ulimit, or use less");
		return;
	}
}

void rule_memory_near_limit(struct rule_context *context)
{
	for (size_t i = 0; i < context->totals_list.all.count; i++)
		if (context->totals_list.all.items[i].largest)
			examine_allocation(context, &context->totals_list.all.items[i]);
	for (size_t i = 0; i < context->large.count; i++)
		examine_rlimits(context, context->large.items[i]);
	examine_host_memory(context);
}
