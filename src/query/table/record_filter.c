#include "proctop/query/record_filter.h"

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

struct snapshot *record_filter_take(const struct query *query, const struct query_host *host)
{
	const struct task_list *all = host->interval.now->processes;
	struct snapshot *filtered = snapshot_copy_head(host->interval.now);

	if (!filtered || !(filtered->processes = task_list_new(all->count))) {
		snapshot_drop(filtered);
		return NULL;
	}
	for (size_t i = 0; i < LIST_COUNT; i++)
		filtered->lists[i] = entity_list_hold(host->interval.now->lists[i]);
	for (size_t i = 0; i < all->count; i++)
		if (record_filter_has(query, &host->processes.items[i]))
			filtered->processes->tasks[filtered->processes->count++] =
				task_hold(all->tasks[i]);
	filtered->restrictions.is_filtered = filtered->processes->count < all->count;
	return filtered;
}
