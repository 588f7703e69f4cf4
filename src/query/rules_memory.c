/* Rules about the memory limits of jobs, cgroups and processes. */
#include <math.h>

#include "proctop/base/buffer.h"
#include "proctop/model/memory_limit.h"
#include "rules.h"

static const struct bar soon_s = { 600, 900 };
/* The room that is left, over the size of what grows. With more, it may just be loading data. */
static const struct bar little_room = { 1, 1.5 };
static const struct bar nearly_full = { 90, 85 }; /* per cent of a limit */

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
	size_t cursor = tenancy->first_tenant;

	if (value_is_known(item_memory_used(holder)) || item_memory_limit(holder).bytes <= 0 ||
	    !tenancy->largest || tenancy->rss < 1.1 * (double)tenancy->largest->fields[FIELD_RSS])
		return;
	for (const struct task *process; (process = tenancies_next(&inquiry->tenancies, &cursor));)
		inquiry_want(inquiry, process, ORIGIN(FROM_SMAPS));
}

/* Only minutes of growth suggest a leak. */
static const char *advice_for_growth(struct ceiling nearest, bool is_soon, bool is_lasting)
{
	const bool can_be_raised = nearest.kind != CEILING_NODE && nearest.kind != CEILING_COMMIT;

	if (!is_soon)
		return "unless it is still loading data, look for a leak";
	if (is_lasting)
		return can_be_raised ? "look for a leak, or raise the limit"
				     : "look for a leak, or stop it in time";
	return can_be_raised ? "unless it levels off, it needs a higher limit"
			     : "unless it levels off, stop it in time";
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
	const bool is_soon = nearest.limit > 0 &&
			     nearest.time_s < inquiry_bar(inquiry, concern, soon_s) &&
			     (rise.is_lasting ||
			      nearest.limit - nearest.used <=
				      nearest.growing * inquiry_bar(inquiry, concern, little_room));
	const double per_s = is_of_job ? job->growth_per_s : rise.rss_per_s;
	char outlook[160] = "";

	if (!is_soon && !rise.is_lasting)
		return;
	if (nearest.limit > 0)
		string_printf(outlook, sizeof outlook, " and in %s reaches %s",
			      units_duration(fmax(round(nearest.time_s), 1)).text,
			      name_of_ceiling(nearest, concern).text);

	struct suspicion *suspicion = inquiry_report(
		inquiry, concern, advice_for_growth(nearest, is_soon, rise.is_lasting),
		"memory grows %s/%s%s", bytes(per_s < MIB ? 60 * per_s : per_s).text,
		per_s < MIB ? "min" : "s", outlook);
	suspicion_set(suspicion, NUMBER_MEM_GROWTH, per_s);
	if (nearest.limit <= 0)
		return;
	suspicion_set(suspicion, NUMBER_TIME_TO_LIMIT, nearest.time_s);
	suspicion_set(suspicion, NUMBER_MEM_USED, nearest.used);
	suspicion_set(suspicion, NUMBER_MEM_LIMIT, nearest.limit);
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

static bool is_full(const struct inquiry *inquiry, struct concern concern, struct ceiling ceiling)
{
	return ceiling.limit > 0 &&
	       100 * ceiling.used >= inquiry_bar(inquiry, concern, nearly_full) * ceiling.limit;
}

static struct suspicion *report_full(struct inquiry *inquiry, struct concern concern,
				     struct ceiling ceiling, const char *remark, const char *advice)
{
	const double share = 100 * ceiling.used / ceiling.limit;
	struct suspicion *suspicion = inquiry_report(
		inquiry, concern, advice, "uses %s, %.0f%% of %s%s", bytes(ceiling.used).text,
		share, name_of_ceiling(ceiling, concern).text, remark);

	suspicion_set(suspicion, NUMBER_MEM_USED, ceiling.used);
	suspicion_set(suspicion, NUMBER_MEM_LIMIT, ceiling.limit);
	suspicion_set(suspicion, NUMBER_MEM_USE, share);
	return suspicion;
}

static const char *advice_for_holder(struct ceiling ceiling)
{
	const struct item *holder = ceiling.holder;

	if (ceiling.field != ALLOC_MEM_HIGH)
		return holder_is_batch(holder) ? "ask for more memory, or use less"
					       : "raise the limit, or use less";
	if (item_has(holder, ALLOC_MEM_LIMIT) &&
	    100 * ceiling.used >= nearly_full.to_raise * (double)holder->fields[ALLOC_MEM_LIMIT])
		return "the kernel throttles it there, and kills at its limit just above: raise "
		       "both, or use less";
	return "the kernel throttles it there: raise that (MemoryHigh= in systemd), or use less";
}

/* Memory that is charged to a cgroup and is missing from RSS, or outlasts its processes. */
static const struct part {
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

static void report_holder(struct inquiry *inquiry, struct concern concern, struct ceiling ceiling)
{
	const struct item *holder = ceiling.holder;
	char remark[80];

	for (const struct part *part = parts; part < parts + ARRAY_SIZE(parts); part++) {
		const double size =
			item_has(holder, part->field) ? (double)holder->fields[part->field] : 0;

		if (size < ceiling.used / 3)
			continue;
		string_printf(remark, sizeof remark, ", with %s in %s", bytes(size).text,
			      part->name);
		suspicion_set(report_full(inquiry, concern, ceiling, remark, part->advice),
			      part->number, size);
		return;
	}
	report_full(inquiry, concern, ceiling,
		    item_has(holder, ALLOC_MEM_CACHE) ? ", not counting cache" : "",
		    advice_for_holder(ceiling));
}

static void examine_holder(struct inquiry *inquiry, const struct tenancy *tenancy)
{
	const struct ceiling ceiling = ceiling_of_holder(tenancy);
	const struct concern concern = { tenancy->largest, 0, ceiling.holder };

	if (100 * tenancy->rss >= nearly_full.to_keep * ceiling.limit)
		want_pss(inquiry, tenancy);
	if (is_full(inquiry, concern, ceiling) &&
	    tenancy_has_own(tenancy, inquiry->frame->now, ceiling.field))
		report_holder(inquiry, concern, ceiling);
}

static void examine_rlimits(struct inquiry *inquiry, const struct task *process)
{
	/* Limits are kept once they are read, so a process without any is asked for no longer. */
	if (process->status[FROM_LIMITS] == STATUS_PENDING ||
	    task_status(process, FIELD_VSIZE_LIMIT) == STATUS_OK ||
	    task_status(process, FIELD_DATA_LIMIT) == STATUS_OK)
		want_limits(inquiry, process);
	for (enum ceiling_kind kind = CEILING_ADDRESS_SPACE; kind <= CEILING_DATA; kind++) {
		const struct ceiling ceiling = ceiling_of_process(process, kind);

		if (!is_full(inquiry, concern_of(process), ceiling))
			continue;
		report_full(inquiry, concern_of(process), ceiling, "",
			    (double)process->fields[FIELD_RSS] < ceiling.used / 2
				    ? "most of that is address space, not memory: raise the ulimit"
				    : "raise the ulimit, or use less");
		return;
	}
}

void rule_memory_near_limit(struct inquiry *inquiry)
{
	for (size_t i = 0; i < inquiry->tenancies.all.count; i++)
		if (inquiry->tenancies.all.items[i].largest)
			examine_holder(inquiry, &inquiry->tenancies.all.items[i]);
	for (size_t i = 0; i < inquiry->large.count; i++)
		examine_rlimits(inquiry, inquiry->large.items[i]);
	examine_node_memory(inquiry);
}
