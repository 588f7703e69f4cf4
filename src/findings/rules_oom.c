/* The rule about the kernel's OOM killer, which cgroups and the node both count. */
#include <signal.h>
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/derive/rates.h"
#include "proctop/model/ended.h"
#include "rules.h"

/* How long the node's count waits for a cgroup's to explain it. */
#define EXPLAINED_WITHIN_NS (2500 * NS_PER_MS)
/* A batch job that ends so soon after a kill has ended of it. */
#define FATAL_WITHIN_NS (30 * NS_PER_S)

static void note_victim(struct cgroup_totals *totals, const struct task *process)
{
	if (totals &&
	    (!totals->victim || process->fields[FIELD_RSS] > totals->victim->fields[FIELD_RSS]))
		totals->victim = process;
}

/* The largest that has gone tells whom a kill concerns. That is a guess, and so is never named. */
static void find_victims(struct rule_context *context)
{
	const struct snapshot *now = context->interval->now;
	const struct task_list *before = context->interval->before->processes;

	for (size_t i = 0; i < before->count; i++) {
		const struct task *was = before->tasks[i];
		const struct task *is = task_list_find_id(now->processes, was->id);

		if (is && is->fields[FIELD_RSS] > 0)
			continue;
		if (was->fields[FIELD_RSS] >= LARGE_RSS)
			note_victim(&context->totals_list.host, was);

		const struct allocations allocations = allocations_of(now, was);
		for (size_t k = 0; k < allocations.count; k++)
			note_victim(
				cgroup_totals_of(&context->totals_list, now, allocations.items[k]),
				was);
	}
}

/* A step's kills are its job's, and proctop's own container repeats a cgroup. */
static bool counts_kills(const struct entity *allocation)
{
	return (allocation->kind == ENTITY_JOB || allocation->kind == ENTITY_CGROUP) &&
	       entity_has(allocation, ALLOC_OOM_KILLS);
}

static double new_kills(const struct cgroup_totals *totals)
{
	return counts_kills(totals->allocation.entity)
		       ? entity_growth(&totals->allocation, ALLOC_OOM_KILLS).number
		       : 0;
}

static const struct entity *cgroup_above_cgroup(const struct snapshot *now, const char *path)
{
	for (size_t length = strlen(path); length > 1;) {
		const char *slash = memrchr(path, '/', length);

		length = slash ? MAX((size_t)(slash - path), 1) : 0;

		const struct entity *above = entity_list_search(
			now->lists[LIST_CGROUPS], ENTITY_CGROUP, 0, (struct span){ path, length });
		if (above && counts_kills(above))
			return above;
	}
	return NULL;
}

/* The nearest listed cgroup that counts this one's kills too; NULL if there is none. */
static const struct entity *cgroup_above(const struct snapshot *now,
					 const struct cgroup_totals *totals)
{
	const struct task *member = totals->largest ? totals->largest : totals->victim;
	const struct entity *above = NULL;
	size_t cursor = 0;

	if (totals->allocation.entity->kind == ENTITY_CGROUP)
		return cgroup_above_cgroup(now, text_chars(totals->allocation.entity->name));
	while (member && (above = snapshot_next_limit(now, member, &cursor)) &&
	       !counts_kills(above))
		continue;
	return above;
}

/* Takes a NULL allocation for the node. */
static bool was_within(const struct snapshot *now, const struct task *ended,
		       const struct entity *allocation)
{
	const struct allocations allocations = allocations_of(now, ended);

	for (size_t i = 0; i < allocations.count; i++)
		if (allocations.items[i] == allocation)
			return true;
	return !allocation;
}

/*
 * The largest of the victims, or NULL. As many must have ended by SIGKILL as the kernel has killed,
 * and none unseen can be among those: either every exit is known, or the one held most of the
 * memory.
 */
static const struct task *known_victim(const struct interval *interval,
				       const struct entity *allocation, double kills)
{
	const struct snapshot *now = interval->now;
	const double limit = allocation ? (double)allocation->fields[ALLOC_MEM_LIMIT]
					: mem_limit_of_host(now).limit;
	const struct task *largest = NULL;
	double killed = 0;

	for (size_t i = 0; interval->ended && i < interval->ended->count; i++) {
		const struct task *ended = interval->ended->tasks[i];

		if (ended_exit_signal(ended).number != SIGKILL ||
		    !was_within(now, ended, allocation))
			continue;
		killed += ended_count(ended);
		if (!largest || last_memory_of(interval, ended) > last_memory_of(interval, largest))
			largest = ended;
	}
	if (!largest || killed != kills)
		return NULL;
	if (now->restrictions.exit_sources & EXIT_SOURCE_TASKSTATS &&
	    !now->restrictions.exits_lost && !now->restrictions.is_filtered)
		return largest;
	return kills == 1 && limit > 0 && last_memory_of(interval, largest) > limit / 2 ? largest
											: NULL;
}

/*
 * Makes the victim the subject's process, if it is known; and says whether that is news. The kernel
 * counts a kill before its victim has ended, which may be a sample later.
 */
static bool name_victim(const struct rule_context *context, struct finding_subject *subject,
			double fresh)
{
	const struct pending_finding *earlier = rule_context_recall(context, *subject);
	const bool was_named = earlier && earlier->process && task_has_ended(earlier->process);
	const bool is_awaited =
		earlier && !was_named && earlier->event_ns == context->interval->before->time_ns;
	const double kills = fresh + (is_awaited ? earlier->tid : 0);
	const struct task *victim =
		kills > 0 ? known_victim(context->interval, subject->allocation, kills) : NULL;

	if (victim || was_named)
		subject->process = victim ? victim : earlier->process;
	return victim != NULL;
}

/* For name_victim() at the next sample. Takes NULL too. */
static void note_fresh_kills(const struct rule_context *context, struct pending_finding *pending,
			     double fresh)
{
	if (!pending || fresh <= 0)
		return;
	pending->event_ns = context->interval->now->time_ns;
	pending->tid = (pid_t)MIN(fresh, INT32_MAX);
}

static struct pending_finding *report(struct rule_context *context, struct finding_subject subject,
				      double kills, double limit, const char *advice)
{
	const bool is_named = subject.process && task_has_ended(subject.process);
	char remark[200] = "";

	if (limit > 0)
		string_printf(remark, sizeof remark, " (limit %s)", bytes(limit).text);
	if (is_named)
		string_append(remark, sizeof remark, "%s %s", kills > 1 ? ", among them" : ":",
			      name_of_process(subject.process).text);

	struct pending_finding *pending = rule_context_report(
		context, subject, advice, "the kernel killed %.0f process%s for lack of memory%s",
		kills, plural(kills, "es"), remark);
	if (!pending)
		return NULL;
	pending_finding_set(pending, NUMBER_OOM_KILLS, kills);
	if (limit > 0)
		pending_finding_set(pending, NUMBER_MEM_LIMIT, limit);
	if (!is_named)
		pending->finding.task = (struct task_id){ 0 };
	pending->tally = kills;
	pending->is_past_event = true;
	return pending;
}

/* The count includes kills for the node's sake. Only version 2 also counts when a limit was hit. */
static struct pending_finding *report_allocation(struct rule_context *context,
						 struct finding_subject subject, double kills,
						 struct value limit_hits)
{
	const struct entity *allocation = subject.allocation;
	const double limit = entity_has(allocation, ALLOC_MEM_LIMIT)
				     ? (double)allocation->fields[ALLOC_MEM_LIMIT]
				     : 0;

	if (limit_hits.number > 0)
		return report(context, subject, kills, limit,
			      allocation_is_batch(allocation) ? "ask for more memory, or use less"
							      : "raise the limit, or use less");
	if (value_is_known(limit_hits) || limit == 0)
		return report(context, subject, kills, 0,
			      "no limit of its own was hit: the node or an outer cgroup ran out, "
			      "as dmesg tells");
	return report(context, subject, kills, limit,
		      "raise the limit or use less, unless dmesg says that the node ran out");
}

/* A kill explains a batch job for as long as it runs, even one from before the first sample. */
static void examine_batch_job(struct rule_context *context, const struct cgroup_totals *totals,
			      struct finding_subject subject, double fresh, bool has_new_name)
{
	const struct entity *job = subject.allocation;
	const int64_t now_ns = context->interval->now->time_ns;

	if (!job->fields[ALLOC_OOM_KILLS] || !(fresh > 0 || has_new_name || totals->largest))
		return;

	struct pending_finding *pending = report_allocation(
		context, subject, (double)job->fields[ALLOC_OOM_KILLS],
		entity_has(job, ALLOC_OOM_EVENTS) ? value_of((double)job->fields[ALLOC_OOM_EVENTS])
						  : value_missing(STATUS_UNSUPPORTED));
	if (!pending)
		return;
	note_fresh_kills(context, pending, fresh);
	pending->is_past_event = pending->event_ns && now_ns - pending->event_ns < FATAL_WITHIN_NS;
}

/* Returns the kills since the last sample that it has accounted for. */
static double examine_allocation(struct rule_context *context, const struct cgroup_totals *totals)
{
	const double fresh = MAX(new_kills(totals) - totals->kills_below, 0);
	struct finding_subject subject = { fresh > 0 ? totals->victim : NULL, 0,
					   totals->allocation.entity };
	const struct pending_finding *earlier = rule_context_recall(context, subject);
	const bool has_new_name = name_victim(context, &subject, fresh);

	if (!subject.process && !(earlier && earlier->process))
		subject.process = totals->largest;
	if (allocation_is_batch(subject.allocation))
		examine_batch_job(context, totals, subject, fresh, has_new_name);
	else if (fresh > 0)
		note_fresh_kills(
			context,
			report_allocation(context, subject, fresh + (earlier ? earlier->tally : 0),
					  entity_growth(&totals->allocation, ALLOC_OOM_EVENTS)),
			fresh);
	else if (has_new_name && earlier)
		report_allocation(
			context, subject, earlier->tally,
			entity_has(subject.allocation, ALLOC_OOM_EVENTS)
				? value_of(finding_has(&earlier->finding, NUMBER_MEM_LIMIT))
				: value_missing(STATUS_UNSUPPORTED));
	return fresh;
}

/* The two counts are not read at one moment, so either may be a sample ahead. */
static void examine_host(struct rule_context *context, double explained)
{
	struct finding_subject subject = { .group = GROUP_OF_HOST };
	const struct pending_finding *earlier = rule_context_recall(context, subject);
	const int64_t now_ns = context->interval->now->time_ns;
	const double fresh = system_growth(context->interval, SYSTEM_OOM_KILLS) - explained;
	const bool was_raised = earlier && earlier->is_raised;
	const bool is_open = earlier && !was_raised && earlier->tally > 0;
	const double kills = fresh + (earlier ? earlier->tally : 0);

	subject.process = fresh > 0 ? context->totals_list.host.victim : NULL;

	const bool has_new_name = explained == 0 && name_victim(context, &subject, fresh);
	if ((fresh == 0 && !is_open && !has_new_name) || (was_raised && kills <= 0))
		return;

	struct pending_finding *pending = report(context, subject, kills, 0,
						 "dmesg names them, and the limit if one was hit");
	note_fresh_kills(context, pending, fresh);
	if (pending && !was_raised)
		pending->is_raised =
			kills > 0 && (!context->totals_list.all.count ||
				      now_ns - pending->first_ns >= EXPLAINED_WITHIN_NS);
}

void rule_oom_kill(struct rule_context *context)
{
	const struct snapshot *now = context->interval->now;
	struct totals_list *totals_list = &context->totals_list;
	bool has_new_kills = system_growth(context->interval, SYSTEM_OOM_KILLS) > 0;
	double explained = 0;

	for (size_t i = 0; i < totals_list->all.count; i++)
		has_new_kills |= new_kills(&totals_list->all.items[i]) > 0;
	if (has_new_kills)
		find_victims(context);
	for (size_t i = 0; has_new_kills && i < totals_list->all.count; i++) {
		const struct cgroup_totals *totals = &totals_list->all.items[i];
		struct cgroup_totals *above =
			cgroup_totals_of(totals_list, now, cgroup_above(now, totals));

		if (above)
			above->kills_below += new_kills(totals);
	}
	for (size_t i = 0; i < totals_list->all.count; i++)
		if (counts_kills(totals_list->all.items[i].allocation.entity))
			explained += examine_allocation(context, &totals_list->all.items[i]);
	examine_host(context, explained);
}
