/* The rule about the kernel's OOM killer, which cgroups and the node both count. */
#include <string.h>

#include "build.h"
#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/base/units.h"
#include "rates.h"
#include "rules.h"

/* How long the node's count waits for a cgroup's to explain it. */
#define EXPLAINED_WITHIN_NS (2500 * NS_PER_MS)

/* The kernel does not name its victims, but it picks the largest. NULL holder for the node. */
static const struct task *likely_victim(const struct frame *frame, const struct item *holder)
{
	const struct task_list *before = frame->before->processes;
	const struct task *victim = NULL;

	for (size_t i = 0; i < before->count; i++) {
		const struct task *was = before->tasks[i];
		const struct task *is = task_list_find_id(frame->now->processes, was->id);

		if ((is && is->fields[FIELD_RSS] > 0) ||
		    (holder ? !holder_holds(holder->kind, holder->name, was)
			    : was->fields[FIELD_RSS] < LARGE_RSS))
			continue;
		if (!victim || was->fields[FIELD_RSS] > victim->fields[FIELD_RSS])
			victim = was;
	}
	return victim;
}

static struct suspicion *report(struct inquiry *inquiry, struct concern concern, double kills)
{
	const struct item *holder = concern.holder;
	char cause[64] = "for lack of memory";

	/* The count includes kills for the node's sake, so the limit is not called the cause. */
	if (holder && item_has(holder, ALLOC_MEM_LIMIT))
		string_append(cause, sizeof cause, " (limit %s)",
			      units_bytes((double)holder->fields[ALLOC_MEM_LIMIT], MEMORY_UNIT_AUTO)
				      .text);

	struct suspicion *suspicion = inquiry_report(
		inquiry, concern, holder ? "raise the limit, or use less" : "dmesg names them",
		"the kernel killed %.0f process%s %s", kills, plural(kills, "es"), cause);
	if (suspicion)
		suspicion->tally = kills;
	return suspicion;
}

static double new_kills(const struct tenancy *tenancy)
{
	return item_growth(&tenancy->holder, ALLOC_OOM_KILLS).number;
}

static bool is_below(const struct frame *frame, const struct tenancy *tenancy,
		     const struct item *cgroup)
{
	const struct item *item = tenancy->holder.item;

	if (item->kind == ITEM_CGROUP)
		return item != cgroup &&
		       cgroup_contains(text_chars(cgroup->name), text_chars(item->name));
	if (item->kind != ITEM_JOB)
		return false;

	const struct task *member =
		tenancy->largest ? tenancy->largest : likely_victim(frame, item);
	return member && holder_holds(cgroup->kind, cgroup->name, member);
}

/* A cgroup counts the kills in those below it too. */
static double kills_below(const struct inquiry *inquiry, const struct item *cgroup)
{
	const struct tenancies *tenancies = &inquiry->tenancies;
	double most = 0;

	for (size_t i = 0; cgroup->kind == ITEM_CGROUP && i < tenancies->all.count; i++) {
		const struct tenancy *other = &tenancies->all.items[i];

		if (new_kills(other) > most && is_below(inquiry->frame, other, cgroup))
			most = new_kills(other);
	}
	return most;
}

/* Returns the kills since the last sample that it has accounted for. */
static double examine_holder(struct inquiry *inquiry, const struct tenancy *tenancy)
{
	const struct item *holder = tenancy->holder.item;
	struct concern concern = { .holder = holder };
	const struct suspicion *earlier = inquiry_recall(inquiry, concern);
	const double total = (double)holder->fields[ALLOC_OOM_KILLS];
	/* A kill explains a batch job for as long as it runs; a service gets over it. */
	const bool is_batch =
		holder->kind == ITEM_JOB && job_kind_is_batch((enum job_kind)holder->number);
	double fresh = new_kills(tenancy);

	if (fresh > 0)
		fresh -= kills_below(inquiry, holder);
	if (is_batch ? total == 0 : fresh <= 0)
		return 0;
	concern.process = fresh > 0 ? likely_victim(inquiry->frame, holder) : NULL;
	if (!concern.process && !(earlier && earlier->process))
		concern.process = tenancy->largest;
	report(inquiry, concern, is_batch ? total : fresh + (earlier ? earlier->tally : 0));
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
	concern.process = fresh > 0 ? likely_victim(inquiry->frame, NULL) : NULL;

	struct suspicion *suspicion = report(inquiry, concern, kills);
	if (suspicion && !was_raised)
		suspicion->is_raised =
			kills > 0 && (!inquiry->tenancies.all.count ||
				      now_ns - suspicion->first_ns >= EXPLAINED_WITHIN_NS);
}

void rule_oom_kill(struct inquiry *inquiry)
{
	double explained = 0;

	for (size_t i = 0; i < inquiry->tenancies.all.count; i++) {
		const struct tenancy *tenancy = &inquiry->tenancies.all.items[i];

		if (tenancy->holder.item->kind != ITEM_STEP &&
		    tenancy_has_own(tenancy, inquiry->frame->now, ALLOC_OOM_KILLS))
			explained += examine_holder(inquiry, tenancy);
	}
	examine_node(inquiry, explained);
}
