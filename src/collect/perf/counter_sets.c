#include "counter_sets.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collect/host/host.h"
#include "proctop/base/clock.h"
#include "proctop/perf/counter_set.h"

/* Counters slow their target's context switches, yet a row often comes back in a moment. */
#define LINGER_NS (3 * NS_PER_S)
/* What is left for reading /proc: every stuck thread may hold a descriptor or two. */
#define DESCRIPTORS_KEPT_FREE 2048

/* One thing that is counted, or waits to be. */
struct counter_slot {
	struct counted what;
	struct counter_set *set;
	struct counter_set_work *opening;
	size_t descriptors;
	size_t allowance; /* the most that it was allowed when it was opened */
	bool is_settled;  /* open, or refused for good */
	bool is_granted;  /* wanted now, and within the budget */
	int64_t wanted_ns;
	int64_t opened_ns;
	int64_t read_ns;
	struct event_count counts[];
};

/* Opens a counter set where it has a slot, and otherwise closes one. Both can take long. */
struct counter_set_work {
	struct work work;
	struct counter_slot *slot; /* the scanner's; NULL once the slot is gone */
	struct perf_host *perf;
	struct counter_set_request request;
	int_array cpus;
	struct counter_set *set;
};

static struct counter_set_work *work_of(struct work *work)
{
	return CONTAINER_OF(work, struct counter_set_work, work);
}

static void open_budget(struct provider_context *context, const struct live_options *options)
{
	const size_t allowed = other_fds_share();

	counter_sets_of(context)->perf = options->perf;
	counter_sets_of(context)->budget = allowed - MIN(allowed / 2, DESCRIPTORS_KEPT_FREE);
}

void counter_sets_lend(struct counter_sets *sets)
{
	sets->lent += sets->budget;
	sets->budget = 0;
}

size_t counter_sets_vacated(const struct counter_sets *sets)
{
	return sets->lent - MIN(sets->in_use, sets->lent);
}

void counter_sets_reclaim(struct counter_sets *sets)
{
	sets->budget += sets->lent;
	sets->lent = 0;
}

static void unpublish(struct counter_sets *sets)
{
	counter_readings_drop(sets->published);
	sets->published = NULL;
}

static void destroy_work(struct work *work)
{
	struct counter_set_work *self = work_of(work);

	if (self->set)
		counter_set_close(self->set);
	event_list_drop(self->request.events);
	text_drop(self->request.what.cgroup);
	free(self->cpus.items);
	free(self);
}

static void run_close(struct work *work)
{
	counter_set_close(work_of(work)->set);
	work_of(work)->set = NULL;
}

static void finish_close(struct work *work, struct provider_context *context)
{
	counter_sets_of(context)->in_use -= work_of(work)->request.descriptor_limit;
}

static const struct work_ops close_ops = { run_close, finish_close, destroy_work, false };

static void close_counter_set(struct provider_context *context, struct counter_set *set,
			      size_t descriptors)
{
	struct counter_set_work *work = calloc(1, sizeof *work);

	if (!work) {
		counter_set_close(set);
		counter_sets_of(context)->in_use -= descriptors;
		return;
	}
	work->set = set;
	work->request.descriptor_limit = descriptors;
	context_submit(context, &work->work, &close_ops);
}

static void run_open(struct work *work)
{
	struct counter_set_work *self = work_of(work);

	self->set = counter_set_open(self->perf, &self->request);
}

static void finish_open(struct work *work, struct provider_context *context)
{
	struct counter_set_work *self = work_of(work);
	struct counter_slot *slot = self->slot;
	struct counter_set *set = self->set;
	const size_t descriptors = set ? counter_set_descriptors(set) : 0;

	self->set = NULL;
	counter_sets_of(context)->in_use += descriptors;
	counter_sets_of(context)->in_use -= self->request.descriptor_limit;
	if (!slot) {
		if (set)
			close_counter_set(context, set, descriptors);
		return;
	}
	slot->opening = NULL;
	slot->is_settled = true;
	slot->set = set;
	slot->descriptors = descriptors;
	if (set) /* for its refusals, and as the start of its first rate */
		counter_set_read(set, slot->counts);
	slot->opened_ns = context->now_ns();
	slot->read_ns = slot->opened_ns;
	unpublish(counter_sets_of(context));
}

static const struct work_ops open_ops = { run_open, finish_open, destroy_work, false };

static void open_counter_set(struct provider_context *context, struct counter_slot *slot,
			     size_t descriptors)
{
	struct counter_sets *sets = counter_sets_of(context);
	struct counter_set_work *work = calloc(1, sizeof *work);

	if (!work || !int_array_copy(&work->cpus, &sets->cpus)) {
		free(work);
		return;
	}
	work->slot = slot;
	work->perf = sets->perf;
	work->request = (struct counter_set_request){ slot->what, event_list_hold(sets->events),
						      &work->cpus, descriptors, false };
	text_hold(slot->what.cgroup);
	slot->opening = work;
	slot->descriptors = descriptors;
	slot->allowance = descriptors;
	sets->in_use += descriptors;
	context_submit(context, &work->work, &open_ops);
}

static void refuse(struct counter_sets *sets, struct counter_slot *slot, enum refusal refusal)
{
	const enum status status = refusal ? refusal_status(refusal) : STATUS_PENDING;

	if (slot->counts[0].status == status && slot->counts[0].refusal == refusal)
		return;
	for (size_t i = 0; i < sets->events->count; i++)
		slot->counts[i] = (struct event_count){ .status = status, .refusal = refusal };
	unpublish(sets);
}

static void vacate(struct provider_context *context, struct counter_slot *slot)
{
	if (slot->opening)
		slot->opening->slot = NULL;
	if (slot->set)
		close_counter_set(context, slot->set, slot->descriptors);
	slot->opening = NULL;
	slot->set = NULL;
	slot->descriptors = 0;
	slot->is_settled = false;
	refuse(counter_sets_of(context), slot, REFUSAL_NONE);
}

static void remove_slots(struct provider_context *context, int64_t unwanted_since_ns)
{
	struct counter_sets *sets = counter_sets_of(context);
	size_t kept = 0;

	for (size_t i = 0; i < sets->slots.count; i++) {
		struct counter_slot *slot = sets->slots.items[i];

		if (slot->wanted_ns >= unwanted_since_ns) {
			sets->slots.items[kept++] = slot;
			continue;
		}
		vacate(context, slot);
		text_drop(slot->what.cgroup);
		free(slot);
		unpublish(sets);
	}
	sets->slots.count = kept;
}

static bool adopt_events(struct provider_context *context)
{
	struct counter_sets *sets = counter_sets_of(context);
	const int_array *cpus = &context->demand->counted_cpus;

	if (sets->events == context->demand->events && int_array_equal(&sets->cpus, cpus))
		return true;
	if (!int_array_copy(&sets->cpus, cpus))
		return false;
	remove_slots(context, INT64_MAX);
	event_list_drop(sets->events);
	sets->events = event_list_hold(context->demand->events);
	unpublish(sets);
	return true;
}

static struct counter_slot *slot_for(struct counter_sets *sets, const struct counted *what)
{
	size_t low = 0;

	for (size_t high = sets->slots.count; low < high;) {
		const size_t middle = (low + high) / 2;
		const int order = counted_compare(&sets->slots.items[middle]->what, what);

		if (!order)
			return sets->slots.items[middle];
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}

	struct counter_slot *slot =
		calloc(1, sizeof *slot + sets->events->count * sizeof slot->counts[0]);
	if (!slot || !ARRAY_PUSH(&sets->slots, slot)) {
		free(slot);
		return NULL;
	}
	for (size_t i = sets->slots.count - 1; i > low; i--)
		sets->slots.items[i] = sets->slots.items[i - 1];
	sets->slots.items[low] = slot;
	slot->what = *what;
	text_hold(what->cgroup);
	refuse(sets, slot, REFUSAL_NONE);
	return slot;
}

/* With a margin for threads that start, and CPUs that come online. */
static size_t descriptors_needed(const struct provider_context *context, const struct counted *what)
{
	const struct counter_sets *sets = counter_sets_of(context);
	const struct counter_set_request request = { *what, sets->events, &sets->cpus, 0, false };
	const struct entity_list *online = host_of(context)->lists[LIST_CPUS];
	const struct proc_entry *proc = proc_table_find_task(context->procs, what->task);
	size_t copies = 1;

	if (what->kind == COUNTED_CGROUP && online)
		copies = sets->cpus.count ? sets->cpus.count : online->all.count * 2;
	else if (what->kind == COUNTED_TASK && proc)
		copies = (size_t)CLAMP(proc->task->fields[FIELD_THREADS], 1, 1 << 22) * 2 + 2;
	return copies * counter_set_descriptors_each(sets->perf, &request);
}

static enum refusal standing_refusal(const struct provider_context *context,
				     const struct counted *what)
{
	if (!counter_sets_of(context)->perf)
		return REFUSAL_TURNED_OFF;
	if (!context->is_local)
		return REFUSAL_NOT_LOCAL;
	if (what->kind == COUNTED_TASK && !what->task.tid &&
	    !proc_table_find_task(context->procs, what->task))
		return REFUSAL_GONE;
	return REFUSAL_NONE;
}

/* A demand may name one row several times. */
static bool wants_several(const struct demand *demand)
{
	for (size_t i = 1; i < demand->counted.count; i++)
		if (counted_compare(&demand->counted.items[0], &demand->counted.items[i]))
			return true;
	return false;
}

/* One row of many may not take everything. */
static size_t allowance_for(const struct provider_context *context, const struct counter_slot *slot,
			    size_t left)
{
	const struct counter_sets *sets = counter_sets_of(context);
	const size_t fair = wants_several(context->demand) ? sets->budget / 2 : sets->budget;
	const size_t needed = descriptors_needed(context, &slot->what);

	return MIN(MIN(needed, MAX(fair, sets->events->count)), left);
}

/* Reopening loses an interval, so it must gain more than a little. */
static bool could_cover_more(const struct provider_context *context,
			     const struct counter_slot *slot, size_t left)
{
	for (size_t i = 0; slot->set && i < counter_sets_of(context)->events->count; i++)
		if (slot->counts[i].refusal == REFUSAL_DESCRIPTORS)
			return allowance_for(context, slot, left) >
			       slot->allowance + slot->allowance / 8;
	return false;
}

/* Returns the descriptors that the slot has a right to, of the `left` that more important rows
 * leave. */
static size_t serve(struct provider_context *context, struct counter_slot *slot, size_t left)
{
	struct counter_sets *sets = counter_sets_of(context);

	slot->wanted_ns = context->sample_ns;
	slot->is_granted = true;
	if ((slot->is_settled || slot->opening) && slot->descriptors <= left &&
	    !could_cover_more(context, slot, left))
		return slot->descriptors;
	if (slot->is_settled || slot->opening)
		vacate(context, slot);

	const enum refusal refusal = standing_refusal(context, &slot->what);
	if (refusal || left < sets->events->count) {
		refuse(sets, slot, refusal ? refusal : REFUSAL_DESCRIPTORS);
		sets->waiting += !refusal;
		return 0;
	}

	const size_t granted = allowance_for(context, slot, left);
	if (sets->in_use + granted <= sets->budget)
		open_counter_set(context, slot, granted);
	else
		sets->is_short = true;
	return granted;
}

void counter_sets_update(struct provider_context *context)
{
	struct counter_sets *sets = counter_sets_of(context);
	const struct demand *demand = context->demand;
	size_t left = sets->budget;

	if (!adopt_events(context) || !sets->events)
		return;
	if (sets->lent && !demand->profile.run) /* it is about to come back, so refuse nothing */
		return;
	sets->waiting = 0;
	sets->is_short = sets->in_use > sets->budget;
	for (size_t i = 0; i < sets->slots.count; i++)
		sets->slots.items[i]->is_granted = false;
	for (size_t i = 0; i < demand->counted.count; i++) {
		struct counter_slot *slot = slot_for(sets, &demand->counted.items[i]);

		if (slot && !slot->is_granted)
			left -= serve(context, slot, left);
	}
	for (size_t i = 0; sets->is_short && i < sets->slots.count; i++)
		if (!sets->slots.items[i]->is_granted)
			sets->slots.items[i]->wanted_ns = INT64_MIN;
	remove_slots(context, context->sample_ns - MAX(LINGER_NS, demand->delay_ns * 3 / 2));
}

static void read_counters(struct provider_context *context)
{
	struct counter_sets *sets = counter_sets_of(context);

	for (size_t i = 0; i < sets->slots.count; i++) {
		struct counter_slot *slot = sets->slots.items[i];

		if (slot->is_settled && (!slot->set || counter_set_is_outdated(slot->set))) {
			vacate(context, slot);
		} else if (slot->set) {
			counter_set_read(slot->set, slot->counts);
			slot->read_ns = context->now_ns();
			unpublish(sets);
		}
	}
}

static void publish(struct provider_context *context, struct snapshot *snapshot)
{
	struct counter_sets *sets = counter_sets_of(context);

	if (!sets->events)
		return;
	if (!sets->published) {
		sets->published = counter_readings_new(sets->events, sets->slots.count);
		if (context_check(context, sets->published ? 0 : -ENOMEM) < 0)
			return;
		for (size_t i = 0; i < sets->slots.count; i++) {
			const struct counter_slot *slot = sets->slots.items[i];

			memcpy(counter_readings_add(sets->published, slot->what, slot->opened_ns,
						    slot->read_ns),
			       slot->counts, sets->events->count * sizeof slot->counts[0]);
		}
	}
	snapshot->counters = counter_readings_hold(sets->published);
	snapshot->restrictions.counters_waiting = sets->waiting;
}

static void close_all(struct provider_context *context)
{
	struct counter_sets *sets = counter_sets_of(context);

	for (size_t i = 0; i < sets->slots.count; i++) {
		struct counter_slot *slot = sets->slots.items[i];

		if (slot->set)
			counter_set_close(slot->set);
		text_drop(slot->what.cgroup);
		free(slot);
	}
	unpublish(sets);
	event_list_drop(sets->events);
	free(sets->slots.items);
	free(sets->cpus.items);
}

DEFINE_PROVIDER(counter_sets) = {
	.state_size = sizeof(struct counter_sets),
	.open = open_budget,
	.sample = read_counters,
	.update = counter_sets_update,
	.publish = publish,
	.close = close_all,
};

struct counter_sets *counter_sets_of(const struct provider_context *context)
{
	return CONTAINER_OF(context_of(context, &counter_sets_provider), struct counter_sets,
			    context);
}
