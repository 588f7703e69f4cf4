#include "task_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cells.h"

enum {
	HOLD_AHEAD = 8 /* an atomic operation waits for its cache line, and stalls other loads */
};

typedef ARRAY_OF(struct task *) task_array;

/* The making of a list from a table, in which each process is followed by its threads. */
struct task_table {
	struct delta_reader *reader;
	bool (*is_in_place)(const struct task *last, const struct task *task);
	const struct task_list *base;
	/* May be NULL. A row that says what one of these records says takes that record. */
	const struct task_list *earlier;
	struct omissions old_times;
	size_t next_earlier;
	size_t old_process; /* in `base` */
	size_t old_first;   /* its row */

	task_array processes;
	bool has_threads;
	task_array open;   /* the last process, which may get more threads, and those that it has */
	struct task draft; /* the last row, while `has_draft` */
	bool has_draft;
};

static const struct task_list no_tasks;

static size_t rows_of(const struct task_list *list, size_t process)
{
	const struct task_list *threads =
		list->has_no_threads ? NULL : list->tasks[process]->threads;

	return 1 + (threads ? threads->count : 0);
}

/* For rows in rising order. */
static struct task *old_row(struct task_table *table, size_t row)
{
	while (row >= table->old_first + rows_of(table->base, table->old_process))
		table->old_first += rows_of(table->base, table->old_process++);

	struct task *process = table->base->tasks[table->old_process];
	return row == table->old_first ? process
				       : process->threads->tasks[row - table->old_first - 1];
}

static const struct task *last_row(const struct task_table *table)
{
	return table->open.count ? table->open.items[table->open.count - 1] : NULL;
}

static void drop_all(task_array *tasks)
{
	while (tasks->count)
		task_drop(tasks->items[--tasks->count]);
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

static int close_process(struct task_table *table)
{
	task_array *open = &table->open;

	if (!open->count)
		return 0;
	if (attach_threads(open->items, open->count - 1) < 0 ||
	    !ARRAY_PUSH(&table->processes, open->items[0]))
		return -ENOMEM;
	table->has_threads |= open->count > 1;
	open->items[0] = NULL;
	drop_all(open);
	return 0;
}

/* Takes over the reference. */
static int add_row(struct task_table *table, struct task *task)
{
	if ((task->id.tid || close_process(table) == 0) && ARRAY_PUSH(&table->open, task))
		return 0;
	task_drop(task);
	return -ENOMEM;
}

/* Rows come in rising order, so the search goes on from where it was. NULL for none. */
static struct task *earlier_equal(struct task_table *table)
{
	const struct task_list *earlier = table->earlier;
	const struct task_id id = table->draft.id;

	while (earlier && table->next_earlier < earlier->count &&
	       earlier->tasks[table->next_earlier]->id.pid < id.pid)
		table->next_earlier++;
	if (!earlier || table->next_earlier == earlier->count)
		return NULL;

	struct task *same = earlier->tasks[table->next_earlier];
	if (id.tid)
		same = task_list_find(same->threads, id.pid, id.tid);
	if (!same || !cells_all_equal(table->reader->shape, (const char *)same,
				      (const char *)&table->draft, &table->old_times))
		return NULL;
	return same;
}

static void start_draft(struct task_table *table, const struct task *model)
{
	task_clear(&table->draft);
	if (model)
		task_copy(&table->draft, model);
	else
		cells_init(table->reader->shape, (char *)&table->draft);
	table->has_draft = true;
}

static int add_changed(struct task_table *table, struct move move)
{
	struct task *draft = &table->draft;

	if (move.step == STEP_EDIT)
		start_draft(table, old_row(table, move.old));
	else if (!table->has_draft)
		start_draft(table, last_row(table));

	const int result = delta_reader_change(table->reader, (char *)draft);
	if (result < 0)
		return result;
	if (!table->is_in_place(last_row(table), draft))
		return -EBADMSG;
	if (draft->id.tid) {
		task_list_drop(draft->threads);
		draft->threads = NULL;
	}

	struct task *task = earlier_equal(table);
	if (task)
		task_hold(task);
	else if (task_commit(&task, draft) < 0)
		return -ENOMEM;
	return add_row(table, task);
}

/* From the present old process on, those that end before the row do not change. */
static int add_whole_processes(struct task_table *table, size_t row)
{
	const struct task_list *base = table->base;

	if (close_process(table) < 0)
		return -ENOMEM;
	for (size_t rows; table->old_first + (rows = rows_of(base, table->old_process)) <= row;
	     table->old_process++) {
		if (table->old_process + HOLD_AHEAD < base->count)
			__builtin_prefetch(base->tasks[table->old_process + HOLD_AHEAD], 1);
		if (!ARRAY_PUSH(&table->processes, base->tasks[table->old_process]))
			return -ENOMEM;
		task_hold(base->tasks[table->old_process]);
		table->has_threads |= rows > 1;
		table->old_first += rows;
	}
	return 0;
}

/* They were in order before, so only the first can be out of place. */
static int add_kept(struct task_table *table, size_t row)
{
	const size_t last = row + delta_reader_keep_rest(table->reader);
	int result = table->is_in_place(last_row(table), old_row(table, row)) ? 0 : -EBADMSG;

	for (; result == 0 && row <= last; row++) {
		if (!old_row(table, row)->id.tid) {
			result = add_whole_processes(table, last);
			row = table->old_first;
		}
		if (result == 0)
			result = add_row(table, task_hold(old_row(table, row)));
	}
	table->has_draft = false;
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

static int follow(struct task_table *table)
{
	const size_t old_count = table->base->count;
	struct move move;
	int result = ARRAY_RESERVE(&table->processes, old_count) ? 0 : -ENOMEM;

	table->reader->old_count = 0;
	for (size_t i = 0; i < old_count; i++)
		table->reader->old_count += rows_of(table->base, i);
	while (result == 0 && (result = delta_reader_next(table->reader, &move)) > 0)
		result = move.step == STEP_KEEP ? add_kept(table, move.old)
						: add_changed(table, move);
	return result < 0 ? result : close_process(table);
}

static int read_table(struct task_table *table, struct task_list **made)
{
	task_array *processes = &table->processes;
	int result = follow(table);

	if (result == 0 && !(*made = task_list_new(processes->count)))
		result = -ENOMEM;
	if (result == 0) {
		(*made)->has_no_threads = !table->has_threads;
		(*made)->count = processes->count;
		for (size_t i = 0; i < processes->count; i++)
			(*made)->tasks[i] = processes->items[i];
		processes->count = 0;
	}
	drop_all(processes);
	drop_all(&table->open);
	task_clear(&table->draft);
	free((void *)processes->items);
	free((void *)table->open.items);
	return result;
}

int tasks_read(struct delta_reader *reader, const struct snapshot *base,
	       const struct snapshot *earlier, struct snapshot *made)
{
	struct task_table table = {
		.reader = reader,
		.is_in_place = may_follow,
		.base = base && base->processes ? base->processes : &no_tasks,
		.earlier = !base && earlier ? earlier->processes : NULL,
		.old_times = { .drops_old_times = true, .sample_ns = made->time_ns },
	};

	return read_table(&table, &made->processes);
}

int ended_read(struct delta_reader *reader, const struct snapshot *base, struct snapshot *made)
{
	struct task_table table = { .reader = reader,
				    .is_in_place = may_follow_ended,
				    .base = base && base->ended ? base->ended : &no_tasks };
	const int result = read_table(&table, &made->ended);

	if (result == 0 && !made->ended->count) {
		task_list_drop(made->ended);
		made->ended = NULL;
	}
	return result;
}
