#include "proctop/query/row.h"

#include "proctop/model/job.h"
#include "proctop/query/column.h"

struct row_id row_id_of(const struct row *row)
{
	const struct task *task = row_task(row);
	const uint64_t host_id = task || row->kind == ROW_ENTITY ? member_host_id(row->members) : 0;

	return task ? (struct row_id){ .kind = row->kind, .task = task->id, .host_id = host_id }
		    : (struct row_id){ .kind = row->kind, .hash = row->hash, .host_id = host_id };
}

bool row_id_equal(struct row_id a, struct row_id b)
{
	return a.kind == b.kind && a.hash == b.hash && a.host_id == b.host_id &&
	       task_id_equal(a.task, b.task);
}

static size_t index_of(const row_id_array *ids, struct row_id id)
{
	size_t i = 0;

	while (i < ids->count && !row_id_equal(ids->items[i], id))
		i++;
	return i;
}

bool row_ids_have(const row_id_array *ids, struct row_id id)
{
	return index_of(ids, id) < ids->count;
}

bool row_ids_toggle(row_id_array *ids, struct row_id id)
{
	const size_t index = index_of(ids, id);

	if (index == ids->count)
		return ARRAY_PUSH(ids, id);
	ids->items[index] = ids->items[--ids->count];
	return true;
}

uint64_t row_hash(const char *text, uint64_t number)
{
	return span_hash(span_of(text)) + number;
}

const struct task *row_task(const struct row *row)
{
	return row->kind == ROW_PROCESS || row->kind == ROW_THREAD ? row->members[0].task : NULL;
}

size_t row_members_to_visit(const struct row *row, const struct row **outer)
{
	if (row->kind != ROW_PROCESS || row->member_count < 2)
		return row->member_count;
	if (*outer && row->members > (*outer)->members &&
	    row->members < (*outer)->members + (*outer)->member_count)
		return 1;
	*outer = row;
	return row->member_count;
}

bool row_is_of_job(const struct row *row)
{
	return row->kind == ROW_GROUP && row->label_column->flags & COLUMN_NAMES_JOB &&
	       row->member_count && task_job_kind(row->members[0].process) != JOB_NONE;
}
