#include "proctop/derive/waits.h"

#include "proctop/derive/cgroup_totals.h"
#include "proctop/derive/rates.h"

#define IDLE_WEIGHT 0.001
/* The share of the time that a task must idle for that weight. */
#define IDLE_SHARE 0.99
/* In per cent of the time, from which a quota is the cause of a wait for a CPU. */
#define THROTTLED_MUCH 10.0

/* In per cent. The kernel sums it over CPUs, so it can only bound one thread's share. */
static double throttled_share(const struct interval *interval, const struct task *process)
{
	const struct allocations allocations = allocations_of(interval->now, process);
	double most = 0;

	for (size_t i = 0; interval->totals_list && i < allocations.count; i++) {
		const struct cgroup_totals *totals = cgroup_totals_of(
			interval->totals_list, interval->now, allocations.items[i]);

		if (totals)
			most = MAX(most,
				   entity_share(&totals->allocation, ALLOC_THROTTLED_TIME).number);
	}
	return most;
}

struct wait_split wait_split_of(const struct interval *interval, const struct member *member)
{
	const struct task *before = member->task_before;
	const enum status status = task_status(member->task, FIELD_TIME_RUNNING);
	struct wait_split split = { .status = STATUS_OK };

	if (status != STATUS_OK)
		return (struct wait_split){ .status = status };
	if (!before || task_status(before, FIELD_TIME_RUNNING) != STATUS_OK)
		return (struct wait_split){ .status = STATUS_PENDING };
	for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++) {
		split.ns[kind] = MAX((double)task_field(member->task, wait_time_field(kind)) -
					     (double)task_field(before, wait_time_field(kind)),
				     0);
		split.total_ns += split.ns[kind];
	}
	if (split.total_ns <= 0)
		return (struct wait_split){ .status = STATUS_PENDING };
	if (split.ns[WAIT_CPU] > 0) {
		const double throttled_ns =
			MIN(split.ns[WAIT_CPU],
			    throttled_share(interval, member->process) / 100 * split.total_ns);

		split.ns[WAIT_CPU] -= throttled_ns;
		split.ns[WAIT_THROTTLED] += throttled_ns;
	}

	const double idle_ns = split.ns[WAIT_CHILD] + split.ns[WAIT_SLEEP] + split.ns[WAIT_POLL] +
			       split.ns[WAIT_TERMINAL];
	split.weight = idle_ns >= IDLE_SHARE * split.total_ns ? IDLE_WEIGHT : 1;
	return split;
}

enum wait_kind wait_kind_of(const struct interval *interval, const struct member *member)
{
	const enum wait_kind kind = task_wait_kind(member->task);

	return kind == WAIT_CPU && throttled_share(interval, member->process) >= THROTTLED_MUCH
		       ? WAIT_THROTTLED
		       : kind;
}

int64_t task_waited_ns(const struct snapshot *now, const struct task *task)
{
	const int64_t since_ns = task_field(task, FIELD_WAIT_SINCE);

	return task_wait_kind(task) != WAIT_UNKNOWN && since_ns > 0 && since_ns < now->time_ns
		       ? now->time_ns - since_ns
		       : 0;
}

const struct task *task_blocker(const struct snapshot *now, const struct task *task,
				enum field field)
{
	if (!status_is_known(task_status(task, field)))
		return NULL;
	return task_list_find(now->processes, (pid_t)task_field(task, field), 0);
}
