#include "proctop/query/query.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "build.h"
#include "trends.h"

int query_set_events(struct query *query, struct event_list *events)
{
	struct catalog *catalog = catalog_new(events);

	if (!catalog)
		return -ENOMEM;
	catalog_free(query->catalog);
	query->catalog = catalog;
	query->frame.events = events;
	return query_run(query);
}

int query_init(struct query *query, struct spec *spec, enum audience audience,
	       struct event_list *events)
{
	*query = (struct query){ .spec = spec, .audience = audience };
	query->trends = calloc(1, sizeof *query->trends);
	query->frame.trends = query->trends;
	query->selected_cgroup = text_new(span_of(spec->selection.cgroup));
	summary_init(&query->summary);
	return query->trends && query->selected_cgroup ? query_set_events(query, events) : -ENOMEM;
}

static void free_table(struct table *table)
{
	free(table->rows.items);
	free(table->totals.items);
	free(table->members.items);
	free(table->listed.items);
	free(table->totalled.items);
}

void query_free(struct query *query)
{
	free_table(&query->table);
	free_table(&query->devices);
	free(query->findings.items);
	catalog_free(query->catalog);
	snapshot_drop(query->now);
	snapshot_drop(query->before);
	if (query->trends)
		trends_free(query->trends);
	free(query->trends);
	free(query->processes.items);
	text_drop(query->selected_cgroup);
	demand_free(&query->demand);
	demand_free(&query->sent);
}

static void empty_table(struct table *table)
{
	table->status = STATUS_OK;
	table->rows.count = 0;
	table->totals.count = 0;
	table->members.count = 0;
	table->listed.count = 0;
	table->totalled.count = 0;
}

static void pair_processes(struct query *query)
{
	const struct task_list *now = query->now->processes;
	const struct task_list *before = query->before ? query->before->processes : NULL;
	const size_t before_count = before ? before->count : 0;
	size_t old = 0;

	for (size_t i = 0; i < now->count; i++) {
		const struct task *task = now->tasks[i];

		while (old < before_count && before->tasks[old]->id.pid < task->id.pid)
			old++;

		const bool was_there =
			old < before_count && task_id_equal(before->tasks[old]->id, task->id);
		query->processes.items[i] = (struct member){
			.task = task,
			.task_before = was_there ? before->tasks[old] : NULL,
			.process = task,
		};
	}
	query->processes.count = now->count;
}

int query_accept(struct query *query, struct snapshot *snapshot)
{
	const bool is_new = !query->now || snapshot->sample != query->now->sample;

	empty_table(&query->table);
	empty_table(&query->devices);
	if (!ARRAY_RESERVE(&query->processes, snapshot->processes->count)) {
		snapshot_drop(snapshot);
		return -ENOMEM;
	}
	snapshot_drop(is_new ? query->before : query->now);
	if (is_new)
		query->before = query->now;
	query->now = snapshot;
	query->frame.now = query->now;
	query->frame.before = query->before;
	pair_processes(query);
	if (is_new)
		trends_add(query->trends, snapshot, &query->processes);
	summary_update(&query->summary, &query->frame, &query->processes);
	return is_new;
}

static int build_table(const struct query *query, enum view_id view, struct table *table)
{
	layout_apply(query, view, table);
	if (!query->now)
		return 0;

	const int result = table->view->subject == SUBJECT_TASK ? task_rows_build(query, table)
								: item_rows_build(query, table);
	const struct row total = { .kind = ROW_TOTAL,
				   .members = table->listed.items,
				   .member_count = table->listed.count };
	if (result < 0 || !table->view->has_total || !table->listed.count)
		return result;
	return ARRAY_PUSH(&table->totals, total) ? 0 : -ENOMEM;
}

int query_run(struct query *query)
{
	const struct spec *spec = query->spec;

	empty_table(&query->table);
	empty_table(&query->devices);

	int result = build_table(query, spec->view, &query->table);
	if (result == 0 && spec->view == VIEW_IO)
		result = build_table(query, VIEW_DEVICES, &query->devices);
	if (result < 0) {
		empty_table(&query->table);
		empty_table(&query->devices);
	}
	return result;
}

const struct task *query_scoped_process(const struct query *query)
{
	const struct spec *spec = query->spec;
	const struct task_list *processes = query->now ? query->now->processes : NULL;

	if (spec->scope.kind != SCOPE_PROCESS)
		return spec->selection.pids.count == 1
			       ? task_list_find(processes, spec->selection.pids.items[0], 0)
			       : NULL;

	const struct task *process = task_list_find(processes, spec->scope.row.task.pid, 0);
	return process && task_id_equal(process->id, spec->scope.row.task) ? process : NULL;
}

struct value query_value(const struct query *query, const struct column *column,
			 const struct row *row)
{
	return column_value(column, &query->frame, row);
}

bool row_mentions(const struct row *row, const char *text)
{
	if (row_task(row))
		return task_mentions(row->members[0].task, text) ||
		       task_mentions(row->members[0].process, text);
	if (row->kind == ROW_ITEM)
		return strcasestr(text_chars(row->members[0].item->name), text) != NULL;
	return row->label.text && strcasestr(row->label.text, text);
}
