#include "proctop/derive/open_files.h"

#include <fcntl.h>

#include "proctop/base/clock.h"
#include "proctop/derive/rates.h"
#include "proctop/model/job.h"
#include "proctop/model/open_file.h"

static bool is_of_earlier_pid(const void *file, const void *pid)
{
	return ((const struct entity *)file)->fields[FILE_PID] < *(const uint64_t *)pid;
}

static struct file_span file_span_of(const struct snapshot *snapshot, const struct task *process)
{
	const struct entity_list *list = snapshot && process ? snapshot->lists[LIST_FILES] : NULL;
	const struct file_span absent = { .status = STATUS_PENDING };

	if (!list)
		return absent;
	/* In older recordings the list has no heads, and is all of one process. */
	if (!list->all.count || !entity_has(list->all.items, FILE_PID))
		return task_id_equal(snapshot->detail, process->id)
			       ? (struct file_span){ list->status, list->all.items, list->all.count,
						     list->read_ns }
			       : absent;

	const uint64_t pid = (uint64_t)process->id.pid;
	const size_t first = ARRAY_BISECT(&list->all, &pid, is_of_earlier_pid);
	const size_t end = ARRAY_BISECT(&list->all, &(uint64_t){ pid + 1 }, is_of_earlier_pid);
	if (first >= end || list->all.items[first].number != FILE_HEAD)
		return absent;

	const struct entity *head = &list->all.items[first];
	return (struct file_span){ status_from_state(head->fields[FILE_STATE]), head + 1,
				   end - first - 1,
				   (int64_t)MIN(head->fields[FILE_READ_NS], INT64_MAX) };
}

struct file_run file_run_of(const struct interval *interval, const struct member *process)
{
	struct file_run run = { .process = *process };

	if (!task_has_memory(process->task))
		return run;
	run.now = file_span_of(interval->now, process->task);
	run.before = file_span_of(interval->before, process->task_before);
	run.status = run.now.status == STATUS_PENDING && interval->is_past ? STATUS_UNRECORDED
									   : run.now.status;
	run.count = status_is_known(run.status) ? run.now.count : 0;
	return run;
}

static int compare_descriptors(const void *left, const void *right)
{
	return COMPARE(((const struct entity *)left)->number,
		       ((const struct entity *)right)->number);
}

struct member file_run_member(const struct file_run *run, size_t index)
{
	const struct entity *file = &run->now.files[index];
	const struct entity *before = array_find(file, run->before.files, run->before.count,
						 sizeof *file, compare_descriptors);
	struct member member = run->process;

	member.entity = file;
	member.entity_interval_s = seconds(run->now.read_ns) - seconds(run->before.read_ns);
	/* The descriptor may have been closed and opened again, on another file of that name. */
	if (before && entity_compare(before, file) == 0 &&
	    before->fields[FILE_INODE] == file->fields[FILE_INODE])
		member.entity_before = before;
	return member;
}

enum status file_status(const struct member *file)
{
	return file->entity->fields[FILE_STATE] ? STATUS_STALE : STATUS_OK;
}

struct value file_rate(const struct member *file)
{
	if (!entity_has(file->entity, FILE_OFFSET))
		return value_missing(STATUS_NONE);
	if (file->entity_interval_s > 0 || !file->entity_before)
		return entity_rate(file, FILE_OFFSET);
	/* It was not read again: the process has slept, or the budget is spent. */
	if (file_status(file) == STATUS_OK)
		return value_of(0);
	if (!entity_has(file->entity, FILE_PACE))
		return value_missing(STATUS_PENDING);
	return (struct value){ (double)file->entity->fields[FILE_PACE], .status = STATUS_STALE };
}

struct value file_time_left(const struct member *file)
{
	const uint64_t *fields = file->entity->fields;

	if (!fields[FILE_PACE] || fields[FILE_FLAGS] == O_WRONLY)
		return value_missing(STATUS_NONE);
	if (!entity_has(file->entity, FILE_SIZE))
		return value_missing(STATUS_UNSUPPORTED);
	if (fields[FILE_OFFSET] >= fields[FILE_SIZE])
		return value_missing(STATUS_NONE);
	return (struct value){ (double)(fields[FILE_SIZE] - fields[FILE_OFFSET]) /
				       (double)fields[FILE_PACE],
			       .status = file_status(file) };
}
