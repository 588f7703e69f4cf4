#include "proctop/query/record_filter.h"

#include "proctop/query/where.h"
#include "query/table/build.h"

proc_file_set record_filter_begin(struct query *query)
{
	query->recorded =
		proc_files_with(RECORDED) | where_proc_files(query) | query->table.deciding_files;
	for (size_t i = 0; i < query->table.column_count; i++)
		query->recorded |= query->table.columns[i].column->proc_files;
	/* Of a few chosen processes, a replay should tell what each was waiting for. */
	if (query->spec->selection.pids.count || query->spec->selection.ancestor ||
	    query->spec->selection.jobs[0])
		query->recorded |= PROC_FILE(FROM_WAIT);
	if (query->spec->shows_threads)
		query->recorded |= PROC_FILE(FROM_THREADS);
	return ~query->recorded;
}

/* Replaces the ended processes with those that are selected; false when memory runs out. */
static bool filter_ended(const struct query *query, const struct interval *interval,
			 struct snapshot *filtered)
{
	const struct task_list *all = filtered->ended;
	struct task_list *taken = task_list_new(all->count);

	for (size_t i = 0; taken && i < all->count; i++)
		if (selection_takes_process(
			    query,
			    &(struct member){ .task = all->tasks[i],
					      .process = all->tasks[i],
					      .interval = interval->host ? interval : NULL }))
			taken->tasks[taken->count++] = task_hold(all->tasks[i]);
	task_list_drop(filtered->ended);
	filtered->ended = taken;
	return taken != NULL;
}

/* Leaves out the sockets of the processes that are left out. False when memory runs out. */
static bool filter_sockets(struct snapshot *filtered)
{
	struct entity_list *all = filtered->lists[LIST_SOCKETS];
	struct entity_list *kept = entity_list_new();

	if (!kept || !ARRAY_RESERVE(&kept->all, all->all.count)) {
		entity_list_drop(kept);
		return false;
	}
	kept->status = all->status;
	kept->read_ns = all->read_ns;
	for (size_t i = 0; i < all->all.count; i++) {
		const struct entity *socket = &all->all.items[i];
		const pid_t pid = (pid_t)socket->fields[SOCKET_PID];

		if (pid && !task_list_find(filtered->processes, pid, 0))
			continue;
		text_hold(socket->name);
		text_hold(socket->note);
		kept->all.items[kept->all.count++] = *socket;
	}
	filtered->lists[LIST_SOCKETS] = kept;
	entity_list_drop(all);
	return true;
}

/* NULL when memory runs out. */
static struct task_list *filter_processes(const struct query *query, const struct query_host *host)
{
	struct task_list *all = host->interval.now->processes;

	if (selection_takes_everyone(query))
		return task_list_hold(all);

	struct task_list *taken = task_list_new(all->count);
	for (size_t i = 0; taken && i < all->count; i++)
		if (record_filter_has(query, &host->processes.items[i]))
			taken->tasks[taken->count++] = task_hold(all->tasks[i]);
	return taken;
}

struct snapshot *record_filter_take(const struct query *query, const struct query_host *host)
{
	const struct task_list *all = host->interval.now->processes;
	struct snapshot *filtered = snapshot_copy_head(host->interval.now);

	if (!filtered || !(filtered->processes = filter_processes(query, host)) ||
	    (filtered->ended && !filter_ended(query, &host->interval, filtered))) {
		snapshot_drop(filtered);
		return NULL;
	}
	for (size_t i = 0; i < LIST_COUNT; i++)
		filtered->lists[i] = entity_list_hold(host->interval.now->lists[i]);
	filtered->restrictions.is_filtered = filtered->processes->count < all->count;
	if (filtered->restrictions.is_filtered && filtered->lists[LIST_SOCKETS] &&
	    !filter_sockets(filtered)) {
		snapshot_drop(filtered);
		return NULL;
	}
	return filtered;
}
