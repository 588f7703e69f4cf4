#include "inquiry.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "rules.h"

/* A demand that changed at every sample would cost more than the reads that it saved. */
#define LEAD_NS (10 * NS_PER_S)
/* A sign that is not yet a finding may miss a sample at the usual delay. */
#define GRACE_NS (1500 * NS_PER_MS)
/* Samples come a little early as often as late. */
#define JITTER_NS (100 * NS_PER_MS)

static void release(struct suspicion *suspicion)
{
	task_drop(suspicion->process);
	text_drop(suspicion->holder_name);
}

static void empty(struct dossier *dossier)
{
	for (size_t i = 0; i < dossier->suspicions.count; i++)
		release(&dossier->suspicions.items[i]);
	dossier->suspicions.count = 0;
	dossier->leads.count = 0;
}

static void free_dossier(struct dossier *dossier)
{
	empty(dossier);
	free(dossier->suspicions.items);
	free(dossier->leads.items);
}

void inquiry_free(struct inquiry *inquiry)
{
	free_dossier(&inquiry->past);
	free_dossier(&inquiry->present);
	growths_free(&inquiry->growths);
	free(inquiry->tenancies.all.items);
	free(inquiry->tenancies.tenants.items);
	free(inquiry->active.items);
	free(inquiry->large.items);
	free(inquiry->threaded.items);
	*inquiry = (struct inquiry){ 0 };
}

void inquiry_want(struct inquiry *inquiry, const struct task *task, origin_set origins)
{
	const struct lead lead = { task->id.pid, task->id.tid, origins,
				   inquiry->frame->now->time_ns + LEAD_NS };

	(void)ARRAY_PUSH(&inquiry->present.leads, lead);
}

static uint64_t key_of(const struct inquiry *inquiry, struct concern concern)
{
	const uint64_t key = hash_mix(hash_mix(1, inquiry->kind), inquiry->frame->host_id);
	const struct item *holder = concern.holder;

	if (!holder && !concern.group)
		return hash_mix(hash_mix(key, (uint64_t)concern.process->id.pid),
				(uint64_t)concern.process->id.start_ns);
	return hash_mix(hash_mix(key, concern.group),
			holder ? row_hash(text_chars(holder->name), holder->kind) : 0);
}

static int compare_suspicions(const void *left, const void *right)
{
	return COMPARE(((const struct suspicion *)left)->finding.key,
		       ((const struct suspicion *)right)->finding.key);
}

static int compare_to_suspicion(const void *key, const void *suspicion)
{
	return COMPARE(*(const uint64_t *)key, ((const struct suspicion *)suspicion)->finding.key);
}

const struct suspicion *inquiry_recall(const struct inquiry *inquiry, struct concern concern)
{
	const uint64_t key = key_of(inquiry, concern);

	return ARRAY_FIND(&inquiry->past.suspicions, &key, compare_to_suspicion);
}

double inquiry_bar(const struct inquiry *inquiry, struct concern concern, struct bar bar)
{
	const struct suspicion *earlier = inquiry_recall(inquiry, concern);

	return earlier && earlier->is_raised ? bar.to_keep : bar.to_raise;
}

static struct suspicion *add(struct inquiry *inquiry, const struct suspicion *suspicion)
{
	if (!ARRAY_PUSH(&inquiry->present.suspicions, *suspicion))
		return NULL;
	if (suspicion->process)
		task_hold(suspicion->process);
	text_hold(suspicion->holder_name);
	return &inquiry->present.suspicions.items[inquiry->present.suspicions.count - 1];
}

static bool has_lasted(const struct inquiry *inquiry, const struct suspicion *suspicion)
{
	const struct rule *rule = rule_of(inquiry->kind);
	const int64_t from_ns = rule->trusts_one_sample
					? MIN(suspicion->first_ns, inquiry->frame->before->time_ns)
					: suspicion->first_ns;

	return suspicion->last_ns - from_ns + JITTER_NS >= rule->raise_s * NS_PER_S;
}

static struct suspicion *add_sign(struct inquiry *inquiry, struct suspicion *suspicion)
{
	suspicion->last_ns = inquiry->frame->now->time_ns;
	suspicion->finding.seen_wall_ns = inquiry->frame->now->wall_ns;
	suspicion->is_raised |= has_lasted(inquiry, suspicion);
	return add(inquiry, suspicion);
}

void inquiry_restart(const struct inquiry *inquiry, struct suspicion *suspicion)
{
	suspicion->first_ns = suspicion->last_ns;
	suspicion->is_raised = has_lasted(inquiry, suspicion);
}

void inquiry_repeat(struct inquiry *inquiry, struct concern concern)
{
	const struct suspicion *earlier = inquiry_recall(inquiry, concern);

	if (earlier && earlier->last_ns == inquiry->frame->before->time_ns) {
		struct suspicion again = *earlier;

		/* Only a fresh sign can make it a finding. */
		again.last_ns = inquiry->frame->now->time_ns;
		add(inquiry, &again);
	}
}

/* The snapshot's own pointer to the record, which can be held. */
static struct task *record_of(const struct frame *frame, const struct task *process)
{
	struct task *record = task_list_find(frame->now->processes, process->id.pid, 0);

	if (record != process)
		record = task_list_find(frame->before->processes, process->id.pid, 0);
	return record == process ? record : NULL;
}

static void identify(struct suspicion *suspicion, const struct frame *frame, struct concern concern)
{
	struct finding *finding = &suspicion->finding;
	struct task *record = concern.process ? record_of(frame, concern.process) : NULL;
	const char *job = "";

	if (record || finding->kind != FINDING_OOM_KILL) /* a victim is in no later snapshot */
		suspicion->process = record;
	finding->task = suspicion->process ? suspicion->process->id : (struct task_id){ 0 };
	finding->host_id = frame->host_id;
	if (concern.holder) {
		suspicion->holder_kind = concern.holder->kind;
		suspicion->holder_number = concern.holder->number;
		suspicion->holder_name = concern.holder->name;
	}
	if (concern.holder && concern.holder->kind == ITEM_JOB)
		job = text_chars(concern.holder->name);
	else if (suspicion->process && concern.group != GROUP_OF_NODE)
		job = text_chars(suspicion->process->texts[TEXT_JOB]);
	span_copy(span_of(job), finding->job, sizeof finding->job);
	finding->is_of_job = job[0] && concern.holder && concern.holder->kind != ITEM_CGROUP;
	span_copy(span_of(frame->host ? text_chars(frame->host->name) : frame->now->host),
		  finding->host, sizeof finding->host);
}

static void note_held_back(struct inquiry *inquiry, const struct task *process)
{
	const struct snapshot *now = inquiry->frame->now;
	struct tenancy *job = tenancy_of(&inquiry->tenancies, now, snapshot_job(now, process));

	if (job)
		job->is_held_back = true;
}

struct suspicion *inquiry_report(struct inquiry *inquiry, struct concern concern,
				 const char *advice, const char *format, ...)
{
	const struct frame *frame = inquiry->frame;
	const struct suspicion *earlier = inquiry_recall(inquiry, concern);
	struct suspicion suspicion = {
		.finding = { .kind = inquiry->kind,
			     .key = key_of(inquiry, concern),
			     .since_wall_ns = frame->now->wall_ns },
		.first_ns = frame->now->time_ns,
	};
	char *text = suspicion.finding.text;
	char fact[sizeof suspicion.finding.text];
	va_list arguments;

	if (earlier)
		suspicion = *earlier;
	suspicion.finding.known = 0;
	identify(&suspicion, frame, concern);
	if (rule_of(inquiry->kind)->holds_back && concern.process)
		note_held_back(inquiry, concern.process);
	va_start(arguments, format);
	(void)vsnprintf(fact, sizeof fact, format, arguments);
	va_end(arguments);
	string_printf(text, sizeof fact, "%s%s%s: %s", name_of_host(frame).text,
		      frame->host ? ", " : "", name_of_concern(concern).text, fact);
	suspicion.finding.fact_length = strlen(text);
	string_append(text, sizeof fact, "; %s", advice);
	return add_sign(inquiry, &suspicion);
}

void suspicion_set(struct suspicion *suspicion, enum finding_number which, double number)
{
	if (!suspicion)
		return;
	suspicion->finding.numbers[which] = number;
	suspicion->finding.known |= UINT64_C(1) << which;
}

const struct tenancy *suspicion_tenancy(const struct suspicion *suspicion,
					const struct tenancies *tenancies,
					const struct snapshot *now)
{
	if (!suspicion->holder_name)
		return NULL;

	const enum list_id list = suspicion->holder_kind == ITEM_CGROUP ? LIST_CGROUPS : LIST_JOBS;
	return tenancy_of(tenancies, now,
			  item_list_search(now->lists[list], suspicion->holder_kind,
					   suspicion->holder_number,
					   span_of(suspicion->holder_name->chars)));
}

/* A job's item lingers for a while after its last process, and is absent while its files hang. */
static bool has_ended(const struct inquiry *inquiry, const struct suspicion *suspicion)
{
	const struct snapshot *now = inquiry->frame->now;
	const struct tenancy *tenancy = suspicion_tenancy(suspicion, &inquiry->tenancies, now);

	if (tenancy)
		return !tenancy->largest;
	if (!suspicion->process)
		return suspicion->holder_name != NULL;

	const struct task *process = task_list_find_id(now->processes, suspicion->process->id);
	return !process || !task_has_memory(process);
}

static bool lives_on(const struct inquiry *inquiry, const struct suspicion *suspicion)
{
	const int64_t unseen_ns = inquiry->frame->now->time_ns - suspicion->last_ns;

	if (!suspicion->is_raised)
		return unseen_ns < GRACE_NS;
	return unseen_ns + JITTER_NS < rule_of(suspicion->finding.kind)->clear_s * NS_PER_S &&
	       (suspicion->is_past_event || !has_ended(inquiry, suspicion));
}

/* Those without a sign this time are kept for a while. */
static void carry_suspicions(struct inquiry *inquiry)
{
	const size_t seen = inquiry->present.suspicions.count;

	ARRAY_SORT(&inquiry->present.suspicions, compare_suspicions);
	for (size_t i = 0; i < inquiry->past.suspicions.count; i++) {
		const struct suspicion *earlier = &inquiry->past.suspicions.items[i];

		if (!array_find(earlier, inquiry->present.suspicions.items, seen, sizeof *earlier,
				compare_suspicions) &&
		    lives_on(inquiry, earlier))
			add(inquiry, earlier);
	}
	ARRAY_SORT(&inquiry->present.suspicions, compare_suspicions);
}

static int compare_leads(const void *left, const void *right)
{
	const struct lead *a = left;
	const struct lead *b = right;

	if (a->pid != b->pid)
		return COMPARE(a->pid, b->pid);
	return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->origins, b->origins);
}

static void carry_leads(struct inquiry *inquiry)
{
	struct dossier *present = &inquiry->present;
	size_t kept = 0;

	for (size_t i = 0; i < inquiry->past.leads.count; i++)
		if (inquiry->past.leads.items[i].until_ns > inquiry->frame->now->time_ns)
			(void)ARRAY_PUSH(&present->leads, inquiry->past.leads.items[i]);
	ARRAY_SORT(&present->leads, compare_leads);

	struct lead *leads = present->leads.items;
	for (size_t i = 0; i < present->leads.count; i++) {
		if (kept && !compare_leads(&leads[kept - 1], &leads[i]))
			leads[kept - 1].until_ns = MAX(leads[kept - 1].until_ns, leads[i].until_ns);
		else
			leads[kept++] = leads[i];
	}
	present->leads.count = kept;
}

/* The one look that an idle process gets. */
static void pick_processes(struct inquiry *inquiry)
{
	inquiry->active.count = 0;
	inquiry->large.count = 0;
	inquiry->threaded.count = 0;
	for (size_t i = 0; i < inquiry->processes->count; i++) {
		const struct member *member = &inquiry->processes->items[i];
		const struct task *task = member->task;
		const struct task *before = member->task_before;
		const bool has_run =
			task != before &&
			(!before ||
			 task->fields[FIELD_CPU_TIME] != before->fields[FIELD_CPU_TIME] ||
			 task->fields[FIELD_RSS] > before->fields[FIELD_RSS]);

		if ((has_run || task->fields[FIELD_STATE] == 'D') && task_has_memory(task))
			(void)ARRAY_PUSH(&inquiry->active, *member);
		if (task->fields[FIELD_RSS] >= LARGE_RSS)
			(void)ARRAY_PUSH(&inquiry->large, task);
		if (task->threads && before && task_has_memory(task))
			(void)ARRAY_PUSH(&inquiry->threaded, *member);
	}
}

void inquiry_update(struct inquiry *inquiry, const struct frame *frame,
		    const member_array *processes, bool is_new)
{
	if (!frame->before) {
		inquiry_free(inquiry);
		return;
	}
	if (is_new) {
		const struct dossier spare = inquiry->past;

		inquiry->past = inquiry->present;
		inquiry->present = spare;
	}
	empty(&inquiry->present);
	inquiry->present.searches = inquiry->past.searches;
	inquiry->frame = frame;
	inquiry->processes = processes;
	pick_processes(inquiry);
	if (is_new)
		growths_add(&inquiry->growths, frame, &inquiry->active);
	tenancies_count(&inquiry->tenancies, frame, processes, &inquiry->growths);
	for (inquiry->kind = 0; inquiry->kind < FINDING_KIND_COUNT; inquiry->kind++)
		rule_of(inquiry->kind)->examine(inquiry);
	carry_suspicions(inquiry);
	carry_leads(inquiry);
}
