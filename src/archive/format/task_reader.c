#include "task_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cells.h"

/* Each process followed by its threads, as in the table. */
typedef ARRAY_OF(struct task *) task_array;

static bool flatten(const struct task_list *processes, task_array *flat)
{
	for (size_t i = 0; processes && i < processes->count; i++) {
		const struct task_list *threads = processes->tasks[i]->threads;

		if (!ARRAY_PUSH(flat, processes->tasks[i]))
			return false;
		for (size_t j = 0; threads && j < threads->count; j++)
			if (!ARRAY_PUSH(flat, threads->tasks[j]))
				return false;
	}
	return true;
}

static int make_changed(struct delta_reader *reader, const struct task *model, struct task **record)
{
	struct task draft = { .threads = NULL };

	if (model)
		task_copy(&draft, model);
	else
		cells_init(reader->shape, (char *)&draft);

	int result = delta_reader_change(reader, (char *)&draft);
	if (draft.id.tid) {
		task_list_drop(draft.threads);
		draft.threads = NULL;
	}
	if (result >= 0)
		result = task_commit(record, &draft);
	task_clear(&draft);
	return result;
}

static bool may_follow(const struct task *last, const struct task *task)
{
	const struct task_id id = task->id;

	if (id.pid < 0 || id.start_ns < 0)
		return false;
	if (!id.tid)
		return !last || last->id.pid < id.pid;
	return last && last->id.pid == id.pid && last->id.tid < id.tid;
}

static bool may_follow_ended(const struct task *last, const struct task *task)
{
	return task_has_ended(task) && !task->id.tid && task->id.start_ns >= 0 &&
	       task->id.pid >= (last ? last->id.pid : 0);
}

static int follow(struct delta_reader *reader, const task_array *old, task_array *rows,
		  bool (*is_in_place)(const struct task *last, const struct task *task))
{
	struct task *last = NULL;
	struct move move;
	int result;

	reader->old_count = old->count;
	while ((result = delta_reader_next(reader, &move)) > 0) {
		struct task *model =
			move.step != STEP_ADD && old->items ? old->items[move.old] : last;
		struct task *task = NULL;

		if (!ARRAY_RESERVE(rows, rows->count + 1))
			return -ENOMEM;
		if (move.step == STEP_KEEP)
			task = task_hold(model);
		else if ((result = make_changed(reader, model, &task)) < 0)
			break;
		rows->items[rows->count++] = task;
		if (!is_in_place(last, task))
			return -EBADMSG;
		last = task;
	}
	return result;
}

static void share(task_array *rows, const struct snapshot *earlier, int64_t sample_ns)
{
	const struct omissions old_times = { .drops_old_times = true, .sample_ns = sample_ns };

	for (size_t i = 0; i < rows->count; i++) {
		const struct task_id id = rows->items[i]->id;
		struct task *same = task_list_find(earlier->processes, id.pid, 0);

		if (same && id.tid)
			same = task_list_find(same->threads, id.pid, id.tid);
		if (same && cells_all_equal(schema_shape(TABLE_TASKS), (const char *)same,
					    (const char *)rows->items[i], &old_times)) {
			task_drop(rows->items[i]);
			rows->items[i] = task_hold(same);
		}
	}
}

/* Gives a process the `count` rows that follow it, unless it has just those already. */
static int attach_threads(struct task **process, size_t count)
{
	const struct task_list *has = (*process)->threads;
	struct task draft;

	if (count == (has ? has->count : 0) &&
	    (!count || memcmp(has->tasks, process + 1, count * sizeof(struct task *)) == 0))
		return 0;

	struct task_list *threads = count ? task_list_new(count) : NULL;
	if (count && !threads)
		return -ENOMEM;
	for (size_t i = 1; i <= count; i++)
		threads->tasks[threads->count++] = task_hold(process[i]);
	task_copy(&draft, *process);
	task_list_drop(draft.threads);
	draft.threads = threads;

	const int result = task_commit(process, &draft);
	task_clear(&draft);
	return result;
}

/* `had_threads` is false where no row can have come with any. */
static int nest(task_array *rows, bool had_threads, struct snapshot *made)
{
	size_t process_count = 0;

	for (size_t i = 0; i < rows->count; i++)
		process_count += !rows->items[i]->id.tid;
	if (!(made->processes = task_list_new(process_count)))
		return -ENOMEM;
	if (!had_threads && process_count == rows->count) {
		for (; made->processes->count < process_count; made->processes->count++)
			made->processes->tasks[made->processes->count] =
				rows->items[made->processes->count];
		rows->count = 0;
	}
	for (size_t first = 0, end = 1; first < rows->count; first = end++) {
		while (end < rows->count && rows->items[end]->id.tid)
			end++;
		if (attach_threads(&rows->items[first], end - first - 1) < 0)
			return -ENOMEM;
		made->processes->tasks[made->processes->count++] = rows->items[first];
		rows->items[first] = NULL;
	}
	return 0;
}

int tasks_read(struct delta_reader *reader, const struct snapshot *base,
	       const struct snapshot *earlier, struct snapshot *made)
{
	task_array old = { 0 };
	task_array rows = { 0 };
	int result = flatten(base ? base->processes : NULL, &old)
			     ? follow(reader, &old, &rows, may_follow)
			     : -ENOMEM;

	if (result == 0 && !base && earlier)
		share(&rows, earlier, made->time_ns);
	if (result == 0)
		result = nest(&rows, !base || old.count > base->processes->count, made);
	for (size_t i = 0; i < rows.count; i++)
		task_drop(rows.items[i]);
	free(rows.items);
	free(old.items);
	return result;
}

int ended_read(struct delta_reader *reader, const struct snapshot *base, struct snapshot *made)
{
	task_array old = { 0 };
	task_array rows = { 0 };
	int result = flatten(base ? base->ended : NULL, &old)
			     ? follow(reader, &old, &rows, may_follow_ended)
			     : -ENOMEM;

	if (result == 0 && rows.count && !(made->ended = task_list_new(rows.count)))
		result = -ENOMEM;
	for (size_t i = 0; i < rows.count; i++) {
		if (result == 0)
			made->ended->tasks[made->ended->count++] = rows.items[i];
		else
			task_drop(rows.items[i]);
	}
	free(rows.items);
	free(old.items);
	return result;
}
