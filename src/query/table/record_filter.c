#include "proctop/query/record_filter.h"

#include <string.h>

#include "build.h"

proc_file_set record_filter_begin(struct query *query)
{
	query->recorded = proc_files_with(RECORDED);
	for (size_t i = 0; i < query->table.column_count; i++)
		query->recorded |= query->table.columns[i].column->proc_files;
	if (query->spec->shows_threads)
		query->recorded |= PROC_FILE(FROM_THREADS);
	return ~query->recorded;
}

bool record_filter_has(const struct query *query, const struct member *process)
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
		copy->lists[i] = entity_list_hold(whole->lists[i]);
	return copy;
}

struct snapshot *record_filter_take(const struct query *query)
{
	const struct task_list *all = query->now->processes;
	struct snapshot *filtered = copy_but_processes(query->now);

	if (!filtered || !(filtered->processes = task_list_new(all->count))) {
		snapshot_drop(filtered);
		return NULL;
	}
	for (size_t i = 0; i < all->count; i++)
		if (record_filter_has(query, &query->processes.items[i]))
			filtered->processes->tasks[filtered->processes->count++] =
				task_hold(all->tasks[i]);
	filtered->restrictions.is_filtered = filtered->processes->count < all->count;
	return filtered;
}
