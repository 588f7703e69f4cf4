#include "proctop/findings/rule_context.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "rules.h"

/* A demand that changed at every sample would cost more than the reads that it saved. */
#define WANTED_NS (10 * NS_PER_S)
/* A sign that is not yet a finding may miss a sample at the usual delay. */
#define GRACE_NS (1500 * NS_PER_MS)
/* Samples come a little early as often as late. */
#define JITTER_NS (100 * NS_PER_MS)

static void empty(struct finding_set *set)
{
	for (size_t i = 0; i < set->all.count; i++) {
		task_drop(set->all.items[i].process);
		text_drop(set->all.items[i].allocation_name);
	}
	set->all.count = 0;
	set->wanted_reads.count = 0;
}

static void free_finding_set(struct finding_set *set)
{
	empty(set);
	free(set->all.items);
	free(set->wanted_reads.items);
}

void rule_context_free(struct rule_context *context)
{
	free_finding_set(&context->past);
	free_finding_set(&context->present);
	growths_free(&context->growths);
	free(context->totals_list.all.items);
	free(context->totals_list.members.items);
	free(context->cleared.items);
	free(context->active.items);
	free(context->large.items);
	free(context->waiting.items);
	free(context->threaded.items);
	*context = (struct rule_context){ 0 };
}

static void want_for(struct rule_context *context, const struct task *task,
		     proc_file_set proc_files, int64_t duration_ns)
{
	const struct wanted_read wanted = { task->id.pid, task->id.tid, proc_files,
					    context->interval->now->time_ns + duration_ns };

	(void)ARRAY_PUSH(&context->present.wanted_reads, wanted);
}

void rule_context_want(struct rule_context *context, const struct task *task,
		       proc_file_set proc_files)
{
	want_for(context, task, proc_files, WANTED_NS);
}

void rule_context_want_once(struct rule_context *context, const struct task *task,
			    proc_file_set proc_files)
{
	want_for(context, task, proc_files, 0);
}

static uint64_t key_of(const struct rule_context *context, struct finding_subject subject)
{
	const uint64_t key = hash_mix(hash_mix(1, context->kind), context->interval->host_id);
	const struct entity *allocation = subject.allocation;

	if (!allocation && !subject.group)
		return hash_mix(hash_mix(key, (uint64_t)subject.process->id.pid),
				(uint64_t)subject.process->id.start_ns);
	return hash_mix(hash_mix(key, subject.group),
			allocation ? span_hash(span_of(text_chars(allocation->name))) +
					     allocation->kind
				   : 0);
}

static int compare_pending_findings(const void *left, const void *right)
{
	return COMPARE(((const struct pending_finding *)left)->finding.key,
		       ((const struct pending_finding *)right)->finding.key);
}

static int compare_to_pending_finding(const void *key, const void *pending)
{
	return COMPARE(*(const uint64_t *)key,
		       ((const struct pending_finding *)pending)->finding.key);
}

const struct pending_finding *rule_context_recall(const struct rule_context *context,
						  struct finding_subject subject)
{
	const uint64_t key = key_of(context, subject);

	return ARRAY_FIND(&context->past.all, &key, compare_to_pending_finding);
}

double rule_context_threshold(const struct rule_context *context, struct finding_subject subject,
			      struct hysteresis hysteresis)
{
	const struct pending_finding *earlier = rule_context_recall(context, subject);

	return earlier && earlier->is_raised ? hysteresis.to_keep : hysteresis.to_raise;
}

static struct pending_finding *add(struct rule_context *context,
				   const struct pending_finding *pending)
{
	if (!ARRAY_PUSH(&context->present.all, *pending))
		return NULL;
	if (pending->process)
		task_hold(pending->process);
	text_hold(pending->allocation_name);
	return &context->present.all.items[context->present.all.count - 1];
}

static bool has_lasted(const struct rule_context *context, const struct pending_finding *pending)
{
	const struct rule *rule = rule_of(context->kind);
	const int64_t from_ns = rule->trusts_one_sample
					? MIN(pending->first_ns, context->interval->before->time_ns)
					: pending->first_ns;

	return pending->last_ns - from_ns + JITTER_NS >= rule->raise_s * NS_PER_S;
}

static struct pending_finding *add_sign(struct rule_context *context,
					struct pending_finding *pending)
{
	pending->last_ns = context->interval->now->time_ns;
	pending->finding.seen_wall_ns = context->interval->now->wall_ns;
	pending->is_raised |= has_lasted(context, pending);
	return add(context, pending);
}

void rule_context_restart(const struct rule_context *context, struct pending_finding *pending)
{
	pending->first_ns = pending->last_ns;
	pending->is_raised = has_lasted(context, pending);
}

void rule_context_repeat(struct rule_context *context, struct finding_subject subject)
{
	const struct pending_finding *earlier = rule_context_recall(context, subject);

	if (earlier && earlier->last_ns == context->interval->before->time_ns) {
		struct pending_finding again = *earlier;

		/* Only a fresh sign can make it a finding. */
		again.last_ns = context->interval->now->time_ns;
		add(context, &again);
	}
}

/* The snapshot's own pointer to the record, which can be held. */
static struct task *record_of(const struct interval *interval, const struct task *process)
{
	struct task *record = task_list_find(interval->now->processes, process->id.pid, 0);
	const struct task_list *ended = task_has_ended(process) ? interval->ended : NULL;

	for (size_t i = 0; ended && i < ended->count; i++)
		if (ended->tasks[i] == process)
			return ended->tasks[i];
	if (record != process)
		record = task_list_find(interval->before->processes, process->id.pid, 0);
	return record == process ? record : NULL;
}

static void identify(struct pending_finding *pending, const struct interval *interval,
		     struct finding_subject subject)
{
	struct finding *finding = &pending->finding;
	struct task *record = subject.process ? record_of(interval, subject.process) : NULL;
	const char *job = "";

	if (record || !(pending->is_past_event ||
			finding->kind == FINDING_OOM_KILL)) /* a victim is in no later snapshot */
		pending->process = record;
	finding->task = pending->process ? pending->process->id : (struct task_id){ 0 };
	finding->host_id = interval->host_id;
	if (subject.allocation) {
		pending->allocation_kind = subject.allocation->kind;
		pending->allocation_number = subject.allocation->number;
		pending->allocation_name = subject.allocation->name;
	}
	if (subject.allocation && subject.allocation->kind == ENTITY_JOB)
		job = text_chars(subject.allocation->name);
	else if (pending->process && subject.group != GROUP_OF_HOST)
		job = text_chars(pending->process->texts[TEXT_JOB]);
	span_copy(span_of(job), finding->job, sizeof finding->job);
	finding->is_of_job =
		job[0] && subject.allocation && subject.allocation->kind != ENTITY_CGROUP;
	span_copy(span_of(interval->host ? text_chars(interval->host->name) : interval->now->host),
		  finding->host, sizeof finding->host);
}

static void note_held_back(struct rule_context *context, const struct task *process)
{
	const struct snapshot *now = context->interval->now;
	struct cgroup_totals *job =
		cgroup_totals_of(&context->totals_list, now, snapshot_job(now, process));

	if (job)
		job->is_held_back = true;
}

struct pending_finding *rule_context_report(struct rule_context *context,
					    struct finding_subject subject, const char *advice,
					    const char *format, ...)
{
	const struct interval *interval = context->interval;
	const struct pending_finding *earlier = rule_context_recall(context, subject);
	struct pending_finding pending = {
		.finding = { .kind = context->kind,
			     .key = key_of(context, subject),
			     .since_wall_ns = interval->now->wall_ns },
		.first_ns = interval->now->time_ns,
	};
	char *text = pending.finding.text;
	char fact[sizeof pending.finding.text];
	va_list arguments;

	if (earlier)
		pending = *earlier;
	pending.finding.known = 0;
	identify(&pending, interval, subject);
	if (rule_of(context->kind)->holds_back && subject.process)
		note_held_back(context, subject.process);
	if (subject.process && !subject.allocation) /* for its name */
		rule_context_want(context, subject.process, PROC_FILE(FROM_RANK));
	va_start(arguments, format);
	(void)vsnprintf(fact, sizeof fact, format, arguments);
	va_end(arguments);
	string_printf(text, sizeof fact, "%s%s%s: %s", name_of_host(interval).text,
		      interval->host ? ", " : "", name_of_subject(subject).text, fact);
	pending.finding.fact_length = strlen(text);
	string_append(text, sizeof fact, "; %s", advice);
	return add_sign(context, &pending);
}

void pending_finding_set(struct pending_finding *pending, enum finding_number which, double number)
{
	if (!pending)
		return;
	pending->finding.numbers[which] = number;
	pending->finding.known |= UINT64_C(1) << which;
}

const struct cgroup_totals *pending_finding_totals(const struct pending_finding *pending,
						   const struct totals_list *totals_list,
						   const struct snapshot *now)
{
	if (!pending->allocation_name)
		return NULL;

	const enum list_id list =
		pending->allocation_kind == ENTITY_CGROUP ? LIST_CGROUPS : LIST_JOBS;
	return cgroup_totals_of(totals_list, now,
				entity_list_search(now->lists[list], pending->allocation_kind,
						   pending->allocation_number,
						   span_of(pending->allocation_name->chars)));
}

/* A job's entity lingers for a while after its last process, and is absent while its files hang. */
static bool has_ended(const struct rule_context *context, const struct pending_finding *pending)
{
	const struct snapshot *now = context->interval->now;
	const struct cgroup_totals *totals =
		pending_finding_totals(pending, &context->totals_list, now);

	if (totals)
		return !totals->largest;
	if (!pending->process)
		return pending->allocation_name != NULL;

	const struct task *process = task_list_find_id(now->processes, pending->process->id);
	return !process || !task_has_memory(process);
}

static bool lives_on(const struct rule_context *context, const struct pending_finding *pending)
{
	const int64_t unseen_ns = context->interval->now->time_ns - pending->last_ns;

	if (!pending->is_raised)
		return unseen_ns < GRACE_NS;
	return unseen_ns + JITTER_NS < rule_of(pending->finding.kind)->clear_s * NS_PER_S &&
	       (pending->is_past_event || !has_ended(context, pending));
}

/* Pending findings without a sign in this sample are kept for a while. */
static void carry_pending_findings(struct rule_context *context)
{
	const size_t seen = context->present.all.count;

	ARRAY_SORT(&context->present.all, compare_pending_findings);
	for (size_t i = 0; i < context->past.all.count; i++) {
		const struct pending_finding *earlier = &context->past.all.items[i];

		if (!array_find(earlier, context->present.all.items, seen, sizeof *earlier,
				compare_pending_findings) &&
		    lives_on(context, earlier))
			add(context, earlier);
	}
	ARRAY_SORT(&context->present.all, compare_pending_findings);
}

static int compare_wanted_reads(const void *left, const void *right)
{
	const struct wanted_read *a = left;
	const struct wanted_read *b = right;

	if (a->pid != b->pid)
		return COMPARE(a->pid, b->pid);
	return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->proc_files, b->proc_files);
}

static void carry_wanted_reads(struct rule_context *context)
{
	struct finding_set *present = &context->present;
	size_t kept = 0;

	for (size_t i = 0; i < context->past.wanted_reads.count; i++)
		if (context->past.wanted_reads.items[i].until_ns > context->interval->now->time_ns)
			(void)ARRAY_PUSH(&present->wanted_reads,
					 context->past.wanted_reads.items[i]);
	ARRAY_SORT(&present->wanted_reads, compare_wanted_reads);

	struct wanted_read *wanted_reads = present->wanted_reads.items;
	for (size_t i = 0; i < present->wanted_reads.count; i++) {
		if (kept && !compare_wanted_reads(&wanted_reads[kept - 1], &wanted_reads[i]))
			wanted_reads[kept - 1].until_ns =
				MAX(wanted_reads[kept - 1].until_ns, wanted_reads[i].until_ns);
		else
			wanted_reads[kept++] = wanted_reads[i];
	}
	present->wanted_reads.count = kept;
}

/* With less than a thousandth of a CPU, and nothing read but its clock, it has no sign to show. */
static bool only_polls(const struct interval *interval, const struct member *member)
{
	const struct task *task = member->task;
	const struct task *before = member->task_before;

	return before && task_stat_lags(task) &&
	       task->fields[FIELD_RSS] == before->fields[FIELD_RSS] &&
	       (double)task->fields[FIELD_CPU_TIME] - (double)before->fields[FIELD_CPU_TIME] <
		       ((double)interval->now->time_ns - (double)interval->before->time_ns) / 1000;
}

/* Most rules look at just these lists. */
static void pick_processes(struct rule_context *context)
{
	const unsigned notable = TRAIT_CHANGED | TRAIT_UNINTERRUPTIBLE | TRAIT_LARGE |
				 TRAIT_WAITING | TRAIT_THREADS_READ;

	context->active.count = 0;
	context->large.count = 0;
	context->waiting.count = 0;
	context->threaded.count = 0;
	for (const struct member *member = NULL;
	     (member = process_index_next(context->index, member, notable));) {
		const unsigned traits = process_index_traits(context->index, member);
		const struct task *task = member->task;
		const struct task *before = member->task_before;
		const bool has_run =
			task != before && !only_polls(context->interval, member) &&
			(!before ||
			 task->fields[FIELD_CPU_TIME] != before->fields[FIELD_CPU_TIME] ||
			 task->fields[FIELD_RSS] > before->fields[FIELD_RSS]);

		if ((has_run || traits & TRAIT_UNINTERRUPTIBLE) && task_has_memory(task))
			(void)ARRAY_PUSH(&context->active, *member);
		if (traits & TRAIT_LARGE)
			(void)ARRAY_PUSH(&context->large, task);
		if (traits & TRAIT_WAITING)
			(void)ARRAY_PUSH(&context->waiting, task);
		if (traits & TRAIT_THREADS_READ && before && task_has_memory(task))
			(void)ARRAY_PUSH(&context->threaded, *member);
	}
}

void rule_context_update(struct rule_context *context, const struct interval *interval,
			 const struct process_index *processes, bool is_new)
{
	if (!interval->before) {
		rule_context_free(context);
		return;
	}
	if (is_new) {
		const struct finding_set spare = context->past;

		context->past = context->present;
		context->present = spare;
	}
	empty(&context->present);
	context->present.searches = context->past.searches;
	context->interval = interval;
	context->index = processes;
	context->processes = &processes->members;
	context->is_new = is_new;
	pick_processes(context);
	if (is_new)
		growths_add(&context->growths, interval, &context->active);
	totals_list_count(&context->totals_list, interval, processes, &context->growths);
	for (context->kind = 0; context->kind < FINDING_KIND_COUNT; context->kind++)
		rule_of(context->kind)->examine(context);
	carry_pending_findings(context);
	carry_wanted_reads(context);
}
