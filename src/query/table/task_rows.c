/* Rows of processes or threads, side by side or in groups. */
#include <errno.h>
#include <stdlib.h>

#include "build.h"
#include "proctop/derive/rates.h"
#include "query/columns/columns.h"

/* The kernel tells only where a task ran last. */
static bool has_run_on(const struct query *query, const struct row *row, struct row_id cpu)
{
	return member_host_id(row->members) == cpu.host_id &&
	       (uint64_t)row->members->task->fields[FIELD_LAST_CPU] == cpu.hash &&
	       query->interval.before && !row_is_idle(&query->interval, row);
}

static int add_row(const struct query *query, struct table *table, struct row row)
{
	if (query->spec->scope.kind == SCOPE_CPU &&
	    !has_run_on(query, &row, query->spec->scope.row))
		return 0;
	if (query->spec->selection.hides_idle && row_is_idle(&query->interval, &row))
		return 0;
	return ARRAY_PUSH(&table->rows, row) ? 0 : -ENOMEM;
}

int task_rows_add_threads(const struct query *query, struct table *table,
			  const struct member *process, size_t parent)
{
	const struct task_list *threads = process->task->threads;

	for (size_t i = 0; threads && i < threads->count; i++) {
		struct member *member = &table->members.items[table->members.count];

		*member = thread_member(process, threads->tasks[i]);
		if (!selection_takes_thread(query, member))
			continue;
		table->members.count++;
		if (add_row(query, table,
			    (struct row){ .kind = ROW_THREAD,
					  .members = member,
					  .member_count = 1,
					  .parent = parent }) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Rows point into `members`, so it must not move while they are made. */
static bool reserve_members(const struct query *query, struct table *table)
{
	size_t count = query->processes.count;

	for (size_t i = 0; spec_lists_threads(query->spec) && i < query->processes.count; i++)
		if (query->processes.items[i].task->threads)
			count += query->processes.items[i].task->threads->count;
	return ARRAY_RESERVE(&table->members, count + 1);
}

/* Until one is left out, `listed` is the start of the query's own array, and costs no copy. */
static int list_process(const struct query *query, struct table *table, size_t index)
{
	member_array *listed = &table->listed;

	if (!listed->capacity && listed->count == index) {
		*listed = (member_array){ query->processes.items, index + 1, 0 };
		return 0;
	}
	if (!listed->capacity) {
		member_array own = { 0 };

		if (!ARRAY_RESERVE(&own, query->processes.count))
			return -ENOMEM;
		for (; own.count < listed->count; own.count++)
			own.items[own.count] = listed->items[own.count];
		*listed = own;
	}
	return ARRAY_PUSH(listed, query->processes.items[index]) ? 0 : -ENOMEM;
}

static int build_flat(const struct query *query, struct table *table)
{
	const bool lists_threads = spec_lists_threads(query->spec);
	int result = 0;

	for (size_t i = 0; i < query->processes.count && result == 0; i++) {
		const struct member *process = &query->processes.items[i];
		const size_t threads_before = table->members.count;

		if (lists_threads)
			result = task_rows_add_threads(query, table, process, 0);
		if (table->members.count == threads_before &&
		    !selection_takes_process(query, process))
			continue;
		if (result == 0)
			result = list_process(query, table, i);
		/* A recording may lack the threads, but tells where the main ones ran. */
		if (result == 0 && (!lists_threads || (query->spec->scope.kind == SCOPE_CPU &&
						       !process->task->threads)))
			result = add_row(query, table,
					 (struct row){ .kind = ROW_PROCESS,
						       .members = process,
						       .member_count = 1 });
	}
	return result;
}

static int build_groups(const struct query *query, struct table *table, enum grouping grouping)
{
	size_t kept = 0;

	for (size_t i = 0; i < query->processes.count; i++)
		if (selection_takes_process(query, &query->processes.items[i]))
			table->listed.items[table->listed.count++] = query->processes.items[i];
	if (ended_add_to_groups(query, table) < 0)
		return -ENOMEM;

	const int result =
		groups_build(query, grouping, &table->listed, &table->members, &table->rows);
	for (size_t i = 0; i < table->rows.count; i++)
		if (!query->spec->selection.hides_idle ||
		    !row_is_idle(&query->interval, &table->rows.items[i]))
			table->rows.items[kept++] = table->rows.items[i];
	table->rows.count = kept;
	return result;
}

static bool has_row_for_each_process(const struct query *query)
{
	const struct spec *spec = query->spec;

	return spec_grouping(spec) == GROUP_NONE && !spec_lists_threads(spec) &&
	       !spec->selection.hides_idle && selection_takes_everyone(query);
}

int task_rows_build(const struct query *query, struct table *table)
{
	const enum grouping grouping = spec_grouping(query->spec);

	if (!query->now->hosts && has_row_for_each_process(query) &&
	    column_is_steady(table->sort)) {
		if (table->listed.capacity)
			free(table->listed.items);
		table->listed = (member_array){ query->processes.items, query->processes.count, 0 };
		return order_all_processes(query, table);
	}
	if (!reserve_members(query, table) ||
	    (grouping != GROUP_NONE && !ARRAY_RESERVE(&table->listed, query->processes.count)))
		return -ENOMEM;
	if (table->is_tree)
		return tree_build(query, table);

	const int result = grouping == GROUP_NONE ? build_flat(query, table)
						  : build_groups(query, table, grouping);
	order_rows(query, table);
	return result;
}
