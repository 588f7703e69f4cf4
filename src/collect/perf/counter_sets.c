#include "counter_sets.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collect/core/collector.h"
#include "proctop/base/clock.h"
#include "proctop/perf/counter_set.h"

/* Counters slow their target's context switches, yet a row often comes back in a moment. */
#define LINGER_NS (3 * NS_PER_S)
/* What is left for reading /proc: every stuck thread may hold a descriptor or two. */
#define DESCRIPTORS_KEPT_FREE 2048

/* One thing that is counted, or waits to be. */
struct counter_slot {
	struct counted what;
	struct counter_set *counter_set;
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
	struct counter_set *counter_set;
};

static struct counter_set_work *counter_set_work_of(struct work *work)
{
	return CONTAINER_OF(work, struct counter_set_work, work);
}

void counter_sets_init(struct counter_sets *counter_sets, struct perf_host *perf, size_t allowed)
{
	counter_sets->perf = perf;
	counter_sets->budget = allowed - MIN(allowed / 2, DESCRIPTORS_KEPT_FREE);
}

void counter_sets_lend(struct counter_sets *counter_sets)
{
	counter_sets->lent += counter_sets->budget;
	counter_sets->budget = 0;
}

size_t counter_sets_vacated(const struct counter_sets *counter_sets)
{
	return counter_sets->lent - MIN(counter_sets->in_use, counter_sets->lent);
}

void counter_sets_reclaim(struct counter_sets *counter_sets)
{
	counter_sets->budget += counter_sets->lent;
	counter_sets->lent = 0;
}

static void unpublish(struct counter_sets *counter_sets)
{
	counter_readings_drop(counter_sets->published);
	counter_sets->published = NULL;
}

static void destroy_work(struct work *work)
{
	struct counter_set_work *self = counter_set_work_of(work);

	if (self->counter_set)
		counter_set_close(self->counter_set);
	event_list_drop(self->request.events);
	text_drop(self->request.what.cgroup);
	free(self->cpus.items);
	free(self);
}

static void run_close(struct work *work)
{
	counter_set_close(counter_set_work_of(work)->counter_set);
	counter_set_work_of(work)->counter_set = NULL;
}

static void finish_close(struct work *work, struct collector *collector)
{
	collector->counter_sets.in_use -= counter_set_work_of(work)->request.descriptor_limit;
}

static const struct work_ops close_ops = { run_close, finish_close, destroy_work, false };

static void close_counter_set(struct collector *collector, struct counter_set *counter_set,
			      size_t descriptors)
{
	struct counter_set_work *work = calloc(1, sizeof *work);

	if (!work) {
		counter_set_close(counter_set);
		collector->counter_sets.in_use -= descriptors;
		return;
	}
	work->work.ops = &close_ops;
	work->counter_set = counter_set;
	work->request.descriptor_limit = descriptors;
	pool_submit(collector->pool, &work->work);
}

static void run_open(struct work *work)
{
	struct counter_set_work *self = counter_set_work_of(work);

	self->counter_set = counter_set_open(self->perf, &self->request);
}

static void finish_open(struct work *work, struct collector *collector)
{
	struct counter_set_work *self = counter_set_work_of(work);
	struct counter_slot *slot = self->slot;
	struct counter_set *counter_set = self->counter_set;
	const size_t descriptors = counter_set ? counter_set_descriptors(counter_set) : 0;

	self->counter_set = NULL;
	collector->counter_sets.in_use += descriptors;
	collector->counter_sets.in_use -= self->request.descriptor_limit;
	if (!slot) {
		if (counter_set)
			close_counter_set(collector, counter_set, descriptors);
		return;
	}
	slot->opening = NULL;
	slot->is_settled = true;
	slot->counter_set = counter_set;
	slot->descriptors = descriptors;
	if (counter_set) /* for its refusals, and as the start of its first rate */
		counter_set_read(counter_set, slot->counts);
	slot->opened_ns = collector->now_ns();
	slot->read_ns = slot->opened_ns;
	unpublish(&collector->counter_sets);
}

static const struct work_ops open_ops = { run_open, finish_open, destroy_work, false };

static void open_counter_set(struct collector *collector, struct counter_slot *slot,
			     size_t descriptors)
{
	struct counter_sets *counter_sets = &collector->counter_sets;
	struct counter_set_work *work = calloc(1, sizeof *work);

	if (!work || !int_array_copy(&work->cpus, &counter_sets->cpus)) {
		free(work);
		return;
	}
	work->work.ops = &open_ops;
	work->slot = slot;
	work->perf = counter_sets->perf;
	work->request =
		(struct counter_set_request){ slot->what, event_list_hold(counter_sets->events),
					      &work->cpus, descriptors, false };
	text_hold(slot->what.cgroup);
	slot->opening = work;
	slot->descriptors = descriptors;
	slot->allowance = descriptors;
	counter_sets->in_use += descriptors;
	pool_submit(collector->pool, &work->work);
}

static void refuse(struct counter_sets *counter_sets, struct counter_slot *slot,
		   enum refusal refusal)
{
	const enum status status = refusal ? refusal_status(refusal) : STATUS_PENDING;

	if (slot->counts[0].status == status && slot->counts[0].refusal == refusal)
		return;
	for (size_t i = 0; i < counter_sets->events->count; i++)
		slot->counts[i] = (struct event_count){ .status = status, .refusal = refusal };
	unpublish(counter_sets);
}

static void vacate(struct collector *collector, struct counter_slot *slot)
{
	if (slot->opening)
		slot->opening->slot = NULL;
	if (slot->counter_set)
		close_counter_set(collector, slot->counter_set, slot->descriptors);
	slot->opening = NULL;
	slot->counter_set = NULL;
	slot->descriptors = 0;
	slot->is_settled = false;
	refuse(&collector->counter_sets, slot, REFUSAL_NONE);
}

static void remove_slots(struct collector *collector, int64_t unwanted_since_ns)
{
	struct counter_sets *counter_sets = &collector->counter_sets;
	size_t kept = 0;

	for (size_t i = 0; i < counter_sets->slots.count; i++) {
		struct counter_slot *slot = counter_sets->slots.items[i];

		if (slot->wanted_ns >= unwanted_since_ns) {
			counter_sets->slots.items[kept++] = slot;
			continue;
		}
		vacate(collector, slot);
		text_drop(slot->what.cgroup);
		free(slot);
		unpublish(counter_sets);
	}
	counter_sets->slots.count = kept;
}

static bool adopt_events(struct collector *collector)
{
	struct counter_sets *counter_sets = &collector->counter_sets;
	const int_array *cpus = &collector->demand.counted_cpus;

	if (counter_sets->events == collector->demand.events &&
	    int_array_equal(&counter_sets->cpus, cpus))
		return true;
	if (!int_array_copy(&counter_sets->cpus, cpus))
		return false;
	remove_slots(collector, INT64_MAX);
	event_list_drop(counter_sets->events);
	counter_sets->events = event_list_hold(collector->demand.events);
	unpublish(counter_sets);
	return true;
}

static struct counter_slot *slot_for(struct counter_sets *counter_sets, const struct counted *what)
{
	size_t low = 0;

	for (size_t high = counter_sets->slots.count; low < high;) {
		const size_t middle = (low + high) / 2;
		const int order = counted_compare(&counter_sets->slots.items[middle]->what, what);

		if (!order)
			return counter_sets->slots.items[middle];
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}

	struct counter_slot *slot =
		calloc(1, sizeof *slot + counter_sets->events->count * sizeof slot->counts[0]);
	if (!slot || !ARRAY_PUSH(&counter_sets->slots, slot)) {
		free(slot);
		return NULL;
	}
	for (size_t i = counter_sets->slots.count - 1; i > low; i--)
		counter_sets->slots.items[i] = counter_sets->slots.items[i - 1];
	counter_sets->slots.items[low] = slot;
	slot->what = *what;
	text_hold(what->cgroup);
	refuse(counter_sets, slot, REFUSAL_NONE);
	return slot;
}

/* With a margin for threads that start, and CPUs that come online. */
static size_t descriptors_needed(const struct collector *collector, const struct counted *what)
{
	const struct counter_sets *counter_sets = &collector->counter_sets;
	const struct counter_set_request request = { *what, counter_sets->events,
						     &counter_sets->cpus, 0, false };
	const struct entity_list *online = collector->host.lists[LIST_CPUS];
	const struct proc_entry *proc = proc_table_find_task(&collector->proc_table, what->task);
	size_t copies = 1;

	if (what->kind == COUNTED_CGROUP && online)
		copies =
			counter_sets->cpus.count ? counter_sets->cpus.count : online->all.count * 2;
	else if (what->kind == COUNTED_TASK && proc)
		copies = (size_t)CLAMP(proc->task->fields[FIELD_THREADS], 1, 1 << 22) * 2 + 2;
	return copies * counter_set_descriptors_each(counter_sets->perf, &request);
}

static enum refusal standing_refusal(const struct collector *collector, const struct counted *what)
{
	if (!collector->counter_sets.perf)
		return REFUSAL_TURNED_OFF;
	if (!collector->is_local)
		return REFUSAL_NOT_LOCAL;
	if (what->kind == COUNTED_TASK && !what->task.tid &&
	    !proc_table_find_task(&collector->proc_table, what->task))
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
static size_t allowance_for(const struct collector *collector, const struct counter_slot *slot,
			    size_t left)
{
	const struct counter_sets *counter_sets = &collector->counter_sets;
	const size_t fair =
		wants_several(&collector->demand) ? counter_sets->budget / 2 : counter_sets->budget;
	const size_t needed = descriptors_needed(collector, &slot->what);

	return MIN(MIN(needed, MAX(fair, counter_sets->events->count)), left);
}

/* Reopening loses an interval, so it must gain more than a little. */
static bool could_cover_more(const struct collector *collector, const struct counter_slot *slot,
			     size_t left)
{
	for (size_t i = 0; slot->counter_set && i < collector->counter_sets.events->count; i++)
		if (slot->counts[i].refusal == REFUSAL_DESCRIPTORS)
			return allowance_for(collector, slot, left) >
			       slot->allowance + slot->allowance / 8;
	return false;
}

/* Returns the descriptors that the slot has a right to, of the `left` that its betters leave. */
static size_t serve(struct collector *collector, struct counter_slot *slot, size_t left)
{
	struct counter_sets *counter_sets = &collector->counter_sets;

	slot->wanted_ns = collector->sample_ns;
	slot->is_granted = true;
	if ((slot->is_settled || slot->opening) && slot->descriptors <= left &&
	    !could_cover_more(collector, slot, left))
		return slot->descriptors;
	if (slot->is_settled || slot->opening)
		vacate(collector, slot);

	const enum refusal refusal = standing_refusal(collector, &slot->what);
	if (refusal || left < counter_sets->events->count) {
		refuse(counter_sets, slot, refusal ? refusal : REFUSAL_DESCRIPTORS);
		counter_sets->waiting += !refusal;
		return 0;
	}

	const size_t granted = allowance_for(collector, slot, left);
	if (counter_sets->in_use + granted <= counter_sets->budget)
		open_counter_set(collector, slot, granted);
	else
		counter_sets->is_cramped = true;
	return granted;
}

void counter_sets_dispatch(struct collector *collector)
{
	struct counter_sets *counter_sets = &collector->counter_sets;
	const struct demand *demand = &collector->demand;
	size_t left = counter_sets->budget;

	if (!adopt_events(collector) || !counter_sets->events)
		return;
	if (counter_sets->lent &&
	    !demand->profile.run) /* it is about to come back, so refuse nothing */
		return;
	counter_sets->waiting = 0;
	counter_sets->is_cramped = counter_sets->in_use > counter_sets->budget;
	for (size_t i = 0; i < counter_sets->slots.count; i++)
		counter_sets->slots.items[i]->is_granted = false;
	for (size_t i = 0; i < demand->counted.count; i++) {
		struct counter_slot *slot = slot_for(counter_sets, &demand->counted.items[i]);

		if (slot && !slot->is_granted)
			left -= serve(collector, slot, left);
	}
	for (size_t i = 0; counter_sets->is_cramped && i < counter_sets->slots.count; i++)
		if (!counter_sets->slots.items[i]->is_granted)
			counter_sets->slots.items[i]->wanted_ns = INT64_MIN;
	remove_slots(collector, collector->sample_ns - MAX(LINGER_NS, demand->delay_ns * 3 / 2));
}

void counter_sets_sample(struct collector *collector)
{
	struct counter_sets *counter_sets = &collector->counter_sets;

	for (size_t i = 0; i < counter_sets->slots.count; i++) {
		struct counter_slot *slot = counter_sets->slots.items[i];

		if (slot->is_settled &&
		    (!slot->counter_set || counter_set_is_outdated(slot->counter_set))) {
			vacate(collector, slot);
		} else if (slot->counter_set) {
			counter_set_read(slot->counter_set, slot->counts);
			slot->read_ns = collector->now_ns();
			unpublish(counter_sets);
		}
	}
}

int counter_sets_publish(struct counter_sets *counter_sets, struct snapshot *snapshot)
{
	if (!counter_sets->events)
		return 0;
	if (!counter_sets->published) {
		counter_sets->published =
			counter_readings_new(counter_sets->events, counter_sets->slots.count);
		if (!counter_sets->published)
			return -ENOMEM;
		for (size_t i = 0; i < counter_sets->slots.count; i++) {
			const struct counter_slot *slot = counter_sets->slots.items[i];

			memcpy(counter_readings_add(counter_sets->published, slot->what,
						    slot->opened_ns, slot->read_ns),
			       slot->counts, counter_sets->events->count * sizeof slot->counts[0]);
		}
	}
	snapshot->counters = counter_readings_hold(counter_sets->published);
	snapshot->restrictions.counters_waiting = counter_sets->waiting;
	return 0;
}

void counter_sets_free(struct counter_sets *counter_sets)
{
	for (size_t i = 0; i < counter_sets->slots.count; i++) {
		struct counter_slot *slot = counter_sets->slots.items[i];

		if (slot->counter_set)
			counter_set_close(slot->counter_set);
		text_drop(slot->what.cgroup);
		free(slot);
	}
	unpublish(counter_sets);
	event_list_drop(counter_sets->events);
	free(counter_sets->slots.items);
	free(counter_sets->cpus.items);
	if (counter_sets->perf)
		perf_host_free(counter_sets->perf);
}
