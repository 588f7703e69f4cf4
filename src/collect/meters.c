#include "meters.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collector.h"
#include "proctop/base/clock.h"
#include "proctop/perf/meter.h"

/* Counters slow their target's context switches, yet a row often comes back in a moment. */
#define LINGER_NS (3 * NS_PER_S)
/* What is left for reading /proc: every stuck thread may hold a descriptor or two. */
#define DESCRIPTORS_KEPT_FREE 2048

/* One thing that is counted, or waits to be. */
struct slot {
	struct counted what;
	struct meter *meter;
	struct meter_job *opening;
	size_t descriptors;
	size_t allowance; /* the most that it was allowed when it was opened */
	bool is_settled;  /* open, or refused for good */
	bool is_granted;  /* wanted now, and within the budget */
	int64_t wanted_ns;
	int64_t opened_ns;
	int64_t read_ns;
	struct event_count counts[];
};

/* Opens a meter where it has a slot, and otherwise closes one. Both can take long. */
struct meter_job {
	struct job job;
	struct slot *slot; /* the scanner's; NULL once the slot is gone */
	struct perf_host *perf;
	struct meter_request request;
	int_array cpus;
	struct meter *meter;
};

static struct meter_job *meter_job_of(struct job *job)
{
	return CONTAINER_OF(job, struct meter_job, job);
}

void meters_init(struct meters *meters, struct perf_host *perf, size_t allowed)
{
	meters->perf = perf;
	meters->budget = allowed - MIN(allowed / 2, DESCRIPTORS_KEPT_FREE);
}

void meters_lend(struct meters *meters)
{
	meters->lent += meters->budget;
	meters->budget = 0;
}

size_t meters_vacated(const struct meters *meters)
{
	return meters->lent - MIN(meters->in_use, meters->lent);
}

void meters_reclaim(struct meters *meters)
{
	meters->budget += meters->lent;
	meters->lent = 0;
}

static void unpublish(struct meters *meters)
{
	counter_readings_drop(meters->published);
	meters->published = NULL;
}

static void destroy_job(struct job *job)
{
	struct meter_job *self = meter_job_of(job);

	if (self->meter)
		meter_close(self->meter);
	event_list_drop(self->request.events);
	text_drop(self->request.what.cgroup);
	free(self->cpus.items);
	free(self);
}

static void run_close(struct job *job)
{
	meter_close(meter_job_of(job)->meter);
	meter_job_of(job)->meter = NULL;
}

static void finish_close(struct job *job, struct collector *collector)
{
	collector->meters.in_use -= meter_job_of(job)->request.descriptor_limit;
}

static const struct job_ops close_ops = { run_close, finish_close, destroy_job, false };

static void close_meter(struct collector *collector, struct meter *meter, size_t descriptors)
{
	struct meter_job *job = calloc(1, sizeof *job);

	if (!job) {
		meter_close(meter);
		collector->meters.in_use -= descriptors;
		return;
	}
	job->job.ops = &close_ops;
	job->meter = meter;
	job->request.descriptor_limit = descriptors;
	pool_submit(collector->pool, &job->job);
}

static void run_open(struct job *job)
{
	struct meter_job *self = meter_job_of(job);

	self->meter = meter_open(self->perf, &self->request);
}

static void finish_open(struct job *job, struct collector *collector)
{
	struct meter_job *self = meter_job_of(job);
	struct slot *slot = self->slot;
	struct meter *meter = self->meter;
	const size_t descriptors = meter ? meter_descriptors(meter) : 0;

	self->meter = NULL;
	collector->meters.in_use += descriptors;
	collector->meters.in_use -= self->request.descriptor_limit;
	if (!slot) {
		if (meter)
			close_meter(collector, meter, descriptors);
		return;
	}
	slot->opening = NULL;
	slot->is_settled = true;
	slot->meter = meter;
	slot->descriptors = descriptors;
	if (meter) /* for its refusals, and as the start of its first rate */
		meter_read(meter, slot->counts);
	slot->opened_ns = collector->now_ns();
	slot->read_ns = slot->opened_ns;
	unpublish(&collector->meters);
}

static const struct job_ops open_ops = { run_open, finish_open, destroy_job, false };

static void open_meter(struct collector *collector, struct slot *slot, size_t descriptors)
{
	struct meters *meters = &collector->meters;
	struct meter_job *job = calloc(1, sizeof *job);

	if (!job || !int_array_copy(&job->cpus, &meters->cpus)) {
		free(job);
		return;
	}
	job->job.ops = &open_ops;
	job->slot = slot;
	job->perf = meters->perf;
	job->request = (struct meter_request){ slot->what, event_list_hold(meters->events),
					       &job->cpus, descriptors, false };
	text_hold(slot->what.cgroup);
	slot->opening = job;
	slot->descriptors = descriptors;
	slot->allowance = descriptors;
	meters->in_use += descriptors;
	pool_submit(collector->pool, &job->job);
}

static void refuse(struct meters *meters, struct slot *slot, enum refusal refusal)
{
	const enum status status = refusal ? refusal_status(refusal) : STATUS_PENDING;

	if (slot->counts[0].status == status && slot->counts[0].refusal == refusal)
		return;
	for (size_t i = 0; i < meters->events->count; i++)
		slot->counts[i] = (struct event_count){ .status = status, .refusal = refusal };
	unpublish(meters);
}

static void vacate(struct collector *collector, struct slot *slot)
{
	if (slot->opening)
		slot->opening->slot = NULL;
	if (slot->meter)
		close_meter(collector, slot->meter, slot->descriptors);
	slot->opening = NULL;
	slot->meter = NULL;
	slot->descriptors = 0;
	slot->is_settled = false;
	refuse(&collector->meters, slot, REFUSAL_NONE);
}

static void remove_slots(struct collector *collector, int64_t unwanted_since_ns)
{
	struct meters *meters = &collector->meters;
	size_t kept = 0;

	for (size_t i = 0; i < meters->slots.count; i++) {
		struct slot *slot = meters->slots.items[i];

		if (slot->wanted_ns >= unwanted_since_ns) {
			meters->slots.items[kept++] = slot;
			continue;
		}
		vacate(collector, slot);
		text_drop(slot->what.cgroup);
		free(slot);
		unpublish(meters);
	}
	meters->slots.count = kept;
}

static bool adopt_events(struct collector *collector)
{
	struct meters *meters = &collector->meters;
	const int_array *cpus = &collector->demand.counted_cpus;

	if (meters->events == collector->demand.events && int_array_equal(&meters->cpus, cpus))
		return true;
	if (!int_array_copy(&meters->cpus, cpus))
		return false;
	remove_slots(collector, INT64_MAX);
	event_list_drop(meters->events);
	meters->events = event_list_hold(collector->demand.events);
	unpublish(meters);
	return true;
}

static struct slot *slot_for(struct meters *meters, const struct counted *what)
{
	size_t low = 0;

	for (size_t high = meters->slots.count; low < high;) {
		const size_t middle = (low + high) / 2;
		const int order = counted_compare(&meters->slots.items[middle]->what, what);

		if (!order)
			return meters->slots.items[middle];
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}

	struct slot *slot =
		calloc(1, sizeof *slot + meters->events->count * sizeof slot->counts[0]);
	if (!slot || !ARRAY_PUSH(&meters->slots, slot)) {
		free(slot);
		return NULL;
	}
	for (size_t i = meters->slots.count - 1; i > low; i--)
		meters->slots.items[i] = meters->slots.items[i - 1];
	meters->slots.items[low] = slot;
	slot->what = *what;
	text_hold(what->cgroup);
	refuse(meters, slot, REFUSAL_NONE);
	return slot;
}

/* With a margin for threads that start, and CPUs that come online. */
static size_t descriptors_needed(const struct collector *collector, const struct counted *what)
{
	const struct meters *meters = &collector->meters;
	const struct meter_request request = { *what, meters->events, &meters->cpus, 0, false };
	const struct item_list *online = collector->node.lists[LIST_CPUS];
	const struct watched *watched = roster_find_task(&collector->roster, what->task);
	size_t copies = 1;

	if (what->kind == COUNTED_CGROUP && online)
		copies = meters->cpus.count ? meters->cpus.count : online->all.count * 2;
	else if (what->kind == COUNTED_TASK && watched)
		copies = (size_t)CLAMP(watched->task->fields[FIELD_THREADS], 1, 1 << 22) * 2 + 2;
	return copies * meter_descriptors_each(meters->perf, &request);
}

static enum refusal standing_refusal(const struct collector *collector, const struct counted *what)
{
	if (!collector->meters.perf)
		return REFUSAL_TURNED_OFF;
	if (!collector->is_local)
		return REFUSAL_NOT_LOCAL;
	if (what->kind == COUNTED_TASK && !what->task.tid &&
	    !roster_find_task(&collector->roster, what->task))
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
static size_t allowance_for(const struct collector *collector, const struct slot *slot, size_t left)
{
	const struct meters *meters = &collector->meters;
	const size_t fair = wants_several(&collector->demand) ? meters->budget / 2 : meters->budget;
	const size_t needed = descriptors_needed(collector, &slot->what);

	return MIN(MIN(needed, MAX(fair, meters->events->count)), left);
}

/* Reopening loses an interval, so it must gain more than a little. */
static bool could_cover_more(const struct collector *collector, const struct slot *slot,
			     size_t left)
{
	for (size_t i = 0; slot->meter && i < collector->meters.events->count; i++)
		if (slot->counts[i].refusal == REFUSAL_DESCRIPTORS)
			return allowance_for(collector, slot, left) >
			       slot->allowance + slot->allowance / 8;
	return false;
}

/* Returns the descriptors that the slot has a right to, of the `left` that its betters leave. */
static size_t serve(struct collector *collector, struct slot *slot, size_t left)
{
	struct meters *meters = &collector->meters;

	slot->wanted_ns = collector->sample_ns;
	slot->is_granted = true;
	if ((slot->is_settled || slot->opening) && slot->descriptors <= left &&
	    !could_cover_more(collector, slot, left))
		return slot->descriptors;
	if (slot->is_settled || slot->opening)
		vacate(collector, slot);

	const enum refusal refusal = standing_refusal(collector, &slot->what);
	if (refusal || left < meters->events->count) {
		refuse(meters, slot, refusal ? refusal : REFUSAL_DESCRIPTORS);
		meters->waiting += !refusal;
		return 0;
	}

	const size_t granted = allowance_for(collector, slot, left);
	if (meters->in_use + granted <= meters->budget)
		open_meter(collector, slot, granted);
	else
		meters->is_cramped = true;
	return granted;
}

void meters_dispatch(struct collector *collector)
{
	struct meters *meters = &collector->meters;
	const struct demand *demand = &collector->demand;
	size_t left = meters->budget;

	if (!adopt_events(collector) || !meters->events)
		return;
	if (meters->lent && !demand->profile.run) /* it is about to come back, so refuse nothing */
		return;
	meters->waiting = 0;
	meters->is_cramped = meters->in_use > meters->budget;
	for (size_t i = 0; i < meters->slots.count; i++)
		meters->slots.items[i]->is_granted = false;
	for (size_t i = 0; i < demand->counted.count; i++) {
		struct slot *slot = slot_for(meters, &demand->counted.items[i]);

		if (slot && !slot->is_granted)
			left -= serve(collector, slot, left);
	}
	for (size_t i = 0; meters->is_cramped && i < meters->slots.count; i++)
		if (!meters->slots.items[i]->is_granted)
			meters->slots.items[i]->wanted_ns = INT64_MIN;
	remove_slots(collector, collector->sample_ns - MAX(LINGER_NS, demand->delay_ns * 3 / 2));
}

void meters_sample(struct collector *collector)
{
	struct meters *meters = &collector->meters;

	for (size_t i = 0; i < meters->slots.count; i++) {
		struct slot *slot = meters->slots.items[i];

		if (slot->is_settled && (!slot->meter || meter_is_outdated(slot->meter))) {
			vacate(collector, slot);
		} else if (slot->meter) {
			meter_read(slot->meter, slot->counts);
			slot->read_ns = collector->now_ns();
			unpublish(meters);
		}
	}
}

int meters_publish(struct meters *meters, struct snapshot *snapshot)
{
	if (!meters->events)
		return 0;
	if (!meters->published) {
		meters->published = counter_readings_new(meters->events, meters->slots.count);
		if (!meters->published)
			return -ENOMEM;
		for (size_t i = 0; i < meters->slots.count; i++) {
			const struct slot *slot = meters->slots.items[i];

			memcpy(counter_readings_add(meters->published, slot->what, slot->opened_ns,
						    slot->read_ns),
			       slot->counts, meters->events->count * sizeof slot->counts[0]);
		}
	}
	snapshot->counters = counter_readings_hold(meters->published);
	snapshot->limits.counters_waiting = meters->waiting;
	return 0;
}

void meters_free(struct meters *meters)
{
	for (size_t i = 0; i < meters->slots.count; i++) {
		struct slot *slot = meters->slots.items[i];

		if (slot->meter)
			meter_close(slot->meter);
		text_drop(slot->what.cgroup);
		free(slot);
	}
	unpublish(meters);
	event_list_drop(meters->events);
	free(meters->slots.items);
	free(meters->cpus.items);
	if (meters->perf)
		perf_host_free(meters->perf);
}
