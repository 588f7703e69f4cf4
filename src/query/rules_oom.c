/* The rule about the kernel's OOM killer, which cgroups and the node both count. */
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "rates.h"
#include "rules.h"

/* How long the node's count waits for a cgroup's to explain it. */
#define EXPLAINED_WITHIN_NS (2500 * NS_PER_MS)
/* A batch job that ends so soon after a kill has ended of it. */
#define FATAL_WITHIN_NS (30 * NS_PER_S)

static void note_victim(struct tenancy *tenancy, const struct task *process)
{
	if (tenancy &&
	    (!tenancy->victim || process->fields[FIELD_RSS] > tenancy->victim->fields[FIELD_RSS]))
		tenancy->victim = process;
}

/* The kernel does not name its victims, but it picks the largest. */
static void find_victims(struct inquiry *inquiry)
{
	const struct snapshot *now = inquiry->frame->now;
	const struct task_list *before = inquiry->frame->before->processes;

	for (size_t i = 0; i < before->count; i++) {
		const struct task *was = before->tasks[i];
		const struct task *is = task_list_find_id(now->processes, was->id);

		if (is && is->fields[FIELD_RSS] > 0)
			continue;
		if (was->fields[FIELD_RSS] >= LARGE_RSS)
			note_victim(&inquiry->tenancies.node, was);

		const struct holders holders = holders_of(now, was);
		for (size_t k = 0; k < holders.count; k++)
			note_victim(tenancy_of(&inquiry->tenancies, now, holders.items[k]), was);
	}
}

/* A step's kills are its job's, and the header's own item repeats a cgroup. */
static bool counts_kills(const struct item *holder)
{
	return holder && (holder->kind == ITEM_JOB || holder->kind == ITEM_CGROUP) &&
	       item_has(holder, ALLOC_OOM_KILLS);
}

static double new_kills(const struct tenancy *tenancy)
{
	return counts_kills(tenancy->holder.item)
		       ? item_growth(&tenancy->holder, ALLOC_OOM_KILLS).number
		       : 0;
}

static const struct item *cgroup_above_cgroup(const struct snapshot *now, const char *path)
{
	for (size_t length = strlen(path); length > 1;) {
		const char *slash = memrchr(path, '/', length);

		length = slash ? MAX((size_t)(slash - path), 1) : 0;

		const struct item *above = item_list_search(now->lists[LIST_CGROUPS], ITEM_CGROUP,
							    0, (struct span){ path, length });
		if (counts_kills(above))
			return above;
	}
	return NULL;
}

/* The nearest listed cgroup that counts this one's kills too; NULL if there is none. */
static const struct item *cgroup_above(const struct snapshot *now, const struct tenancy *tenancy)
{
	const struct task *member = tenancy->largest ? tenancy->largest : tenancy->victim;
	const struct item *above = NULL;
	size_t cursor = 0;

	if (tenancy->holder.item->kind == ITEM_CGROUP)
		return cgroup_above_cgroup(now, text_chars(tenancy->holder.item->name));
	while (member && (above = snapshot_next_limit(now, member, &cursor)) &&
	       !counts_kills(above))
		continue;
	return above;
}

static struct suspicion *report(struct inquiry *inquiry, struct concern concern, double kills,
				double limit, const char *advice)
{
	char remark[64] = "";

	if (limit > 0)
		string_printf(remark, sizeof remark, " (limit %s)", bytes(limit).text);

	struct suspicion *suspicion = inquiry_report(
		inquiry, concern, advice, "the kernel killed %.0f process%s for lack of memory%s",
		kills, plural(kills, "es"), remark);
	if (!suspicion)
		return NULL;
	suspicion_set(suspicion, NUMBER_OOM_KILLS, kills);
	if (limit > 0)
		suspicion_set(suspicion, NUMBER_MEM_LIMIT, limit);
	suspicion->tally = kills;
	suspicion->is_past_event = true;
	return suspicion;
}

/* The count includes kills for the node's sake. Only version 2 also counts when a limit was hit. */
static struct suspicion *report_holder(struct inquiry *inquiry, struct concern concern,
				       double kills, struct value limit_hits)
{
	const struct item *holder = concern.holder;
	const double limit =
		item_has(holder, ALLOC_MEM_LIMIT) ? (double)holder->fields[ALLOC_MEM_LIMIT] : 0;

	if (limit_hits.number > 0)
		return report(inquiry, concern, kills, limit,
			      holder_is_batch(holder) ? "ask for more memory, or use less"
						      : "raise the limit, or use less");
	if (value_is_known(limit_hits) || limit == 0)
		return report(inquiry, concern, kills, 0,
			      "no limit of its own was hit: the node or an outer cgroup ran out, "
			      "as dmesg tells");
	return report(inquiry, concern, kills, limit,
		      "raise the limit or use less, unless dmesg says that the node ran out");
}

/* A kill explains a batch job for as long as it runs, even one from before the first sample. */
static void examine_batch_job(struct inquiry *inquiry, const struct tenancy *tenancy,
			      struct concern concern, bool is_fresh)
{
	const struct item *job = concern.holder;
	const int64_t now_ns = inquiry->frame->now->time_ns;

	if (!job->fields[ALLOC_OOM_KILLS] || !(is_fresh || tenancy->largest))
		return;

	struct suspicion *suspicion = report_holder(
		inquiry, concern, (double)job->fields[ALLOC_OOM_KILLS],
		item_has(job, ALLOC_OOM_EVENTS) ? value_of((double)job->fields[ALLOC_OOM_EVENTS])
						: value_missing(STATUS_UNSUPPORTED));
	if (!suspicion)
		return;
	if (is_fresh)
		suspicion->event_ns = now_ns;
	suspicion->is_past_event =
		suspicion->event_ns && now_ns - suspicion->event_ns < FATAL_WITHIN_NS;
}

/* Returns the kills since the last sample that it has accounted for. */
static double examine_holder(struct inquiry *inquiry, const struct tenancy *tenancy)
{
	const double fresh = MAX(new_kills(tenancy) - tenancy->kills_below, 0);
	struct concern concern = { fresh > 0 ? tenancy->victim : NULL, 0, tenancy->holder.item };
	const struct suspicion *earlier = inquiry_recall(inquiry, concern);

	if (!concern.process && !(earlier && earlier->process))
		concern.process = tenancy->largest;
	if (holder_is_batch(concern.holder))
		examine_batch_job(inquiry, tenancy, concern, fresh > 0);
	else if (fresh > 0)
		report_holder(inquiry, concern, fresh + (earlier ? earlier->tally : 0),
			      item_growth(&tenancy->holder, ALLOC_OOM_EVENTS));
	return fresh;
}

/* The two counts are not read at one moment, so either may be a sample ahead. */
static void examine_node(struct inquiry *inquiry, double explained)
{
	struct concern concern = { .group = GROUP_OF_NODE };
	const struct suspicion *earlier = inquiry_recall(inquiry, concern);
	const int64_t now_ns = inquiry->frame->now->time_ns;
	const double fresh = system_growth(inquiry->frame, SYSTEM_OOM_KILLS) - explained;
	const bool was_raised = earlier && earlier->is_raised;
	const bool is_open = earlier && !was_raised && earlier->tally > 0;
	const double kills = fresh + (earlier ? earlier->tally : 0);

	if ((fresh == 0 && !is_open) || (was_raised && kills <= 0))
		return;
	concern.process = fresh > 0 ? inquiry->tenancies.node.victim : NULL;

	struct suspicion *suspicion = report(inquiry, concern, kills, 0,
					     "dmesg names them, and the limit if one was hit");
	if (suspicion && !was_raised)
		suspicion->is_raised =
			kills > 0 && (!inquiry->tenancies.all.count ||
				      now_ns - suspicion->first_ns >= EXPLAINED_WITHIN_NS);
}

void rule_oom_kill(struct inquiry *inquiry)
{
	const struct snapshot *now = inquiry->frame->now;
	struct tenancies *tenancies = &inquiry->tenancies;
	bool has_new_kills = system_growth(inquiry->frame, SYSTEM_OOM_KILLS) > 0;
	double explained = 0;

	for (size_t i = 0; i < tenancies->all.count; i++)
		has_new_kills |= new_kills(&tenancies->all.items[i]) > 0;
	if (has_new_kills)
		find_victims(inquiry);
	for (size_t i = 0; has_new_kills && i < tenancies->all.count; i++) {
		const struct tenancy *tenancy = &tenancies->all.items[i];
		struct tenancy *above = tenancy_of(tenancies, now, cgroup_above(now, tenancy));

		if (above)
			above->kills_below += new_kills(tenancy);
	}
	for (size_t i = 0; i < tenancies->all.count; i++)
		if (counts_kills(tenancies->all.items[i].holder.item))
			explained += examine_holder(inquiry, &tenancies->all.items[i]);
	examine_node(inquiry, explained);
}
