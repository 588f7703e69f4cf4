#include "proctop/query/excerpt.h"

#include <string.h>

#include "build.h"

/* What the views' own columns, the groupings and the selections use. */
#define OF_EVERY_VIEW                                                                           \
	(ORIGIN(FROM_CLOCK) | ORIGIN(FROM_STAT) | ORIGIN(FROM_OWNER) | ORIGIN(FROM_STATM) |     \
	 ORIGIN(FROM_STATUS) | ORIGIN(FROM_CGROUP) | ORIGIN(FROM_IO) | ORIGIN(FROM_SCHEDSTAT) | \
	 ORIGIN(FROM_DELAYS) | ORIGIN(FROM_CMDLINE) | ORIGIN(FROM_SMAPS) | ORIGIN(FROM_JOB) |   \
	 ORIGIN(FROM_USER_NAMES) | ORIGIN(FROM_JOB_DETAILS) | ORIGIN(FROM_RECORDER))

origin_set excerpt_begin(struct query *query)
{
	query->recorded = OF_EVERY_VIEW;
	for (size_t i = 0; i < query->table.column_count; i++)
		query->recorded |= query->table.columns[i].column->origins;
	if (query->spec->shows_threads)
		query->recorded |= ORIGIN(FROM_THREADS);
	return ~query->recorded;
}

bool excerpt_has(const struct query *query, const struct member *process)
{
	const struct task_list *threads =
		query->spec->shows_threads ? process->task->threads : NULL;
	bool is_taken = selection_takes_process(query, process);

	for (size_t i = 0; threads && i < threads->count && !is_taken; i++)
		is_taken =
			selection_takes_thread(query, &(struct member){ .task = threads->tasks[i],
									.process = process->task });
	return is_taken;
}

static struct snapshot *copy_but_processes(const struct snapshot *whole)
{
	const size_t first = offsetof(struct snapshot, sample);
	struct snapshot *copy = snapshot_new();

	if (!copy)
		return NULL;
	memcpy((char *)copy + first, (const char *)whole + first,
	       offsetof(struct snapshot, processes) - first);
	copy->detail = whole->detail;
	copy->users = user_list_hold(whole->users);
	copy->counters = counter_readings_hold(whole->counters);
	for (size_t i = 0; i < LIST_COUNT; i++)
		copy->lists[i] = item_list_hold(whole->lists[i]);
	return copy;
}

struct snapshot *excerpt_take(const struct query *query)
{
	const struct task_list *all = query->now->processes;
	struct snapshot *excerpt = copy_but_processes(query->now);

	if (!excerpt || !(excerpt->processes = task_list_new(all->count))) {
		snapshot_drop(excerpt);
		return NULL;
	}
	for (size_t i = 0; i < all->count; i++)
		if (excerpt_has(query, &query->processes.items[i]))
			excerpt->processes->tasks[excerpt->processes->count++] =
				task_hold(all->tasks[i]);
	excerpt->limits.is_excerpt = excerpt->processes->count < all->count;
	return excerpt;
}
