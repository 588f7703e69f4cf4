#include "task_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cells.h"

enum {
	HOLD_AHEAD = 8 /* an atomic operation waits for its cache line, and stalls other loads */
};

/* Each process followed by its threads, as in the table. */
typedef ARRAY_OF(struct task *) task_array;

/* The making of a table's rows from the old ones. */
struct task_table {
	struct delta_reader *reader;
	bool (*is_in_place)(const struct task *last, const struct task *task);
	/* May be NULL. A row that says what one of its records says takes that record. */
	const struct task_list *earlier;
	size_t next_earlier;
	struct omissions old_times;

	task_array old;
	task_array rows;
	bool has_threads;  /* in either */
	struct task draft; /* the last row, while `has_draft` */
	bool has_draft;
};

static bool flatten(struct task_table *table, const struct task_list *processes)
{
	task_array *flat = &table->old;

	if (!processes || !processes->count)
		return true;
	if (!ARRAY_RESERVE(flat, processes->count))
		return false;
	if (processes->has_no_threads) {
		flat->count = processes->count;
		memcpy((void *)flat->items, processes->tasks, flat->count * sizeof(struct task *));
		return true;
	}
	for (size_t i = 0; i < processes->count; i++) {
		const struct task_list *threads = processes->tasks[i]->threads;

		if (!ARRAY_PUSH(flat, processes->tasks[i]))
			return false;
		table->has_threads |= threads != NULL;
		for (size_t j = 0; threads && j < threads->count; j++)
			if (!ARRAY_PUSH(flat, threads->tasks[j]))
				return false;
	}
	return true;
}

static const struct task *last_row(const struct task_table *table)
{
	return table->rows.count ? table->rows.items[table->rows.count - 1] : NULL;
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
	table->has_threads |= same->threads != NULL;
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
		start_draft(table, table->old.items[move.old]);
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
		table->has_threads = true;
	}

	struct task *task = earlier_equal(table);
	if (!ARRAY_RESERVE(&table->rows, table->rows.count + 1) ||
	    (task ? !task_hold(task) : task_commit(&task, draft) < 0))
		return -ENOMEM;
	table->rows.items[table->rows.count++] = task;
	return 0;
}

/* They were in order before, so only the first can be out of place. */
static int add_kept(struct task_table *table, size_t first)
{
	const size_t count = 1 + delta_reader_keep_rest(table->reader);
	struct task *const *kept = table->old.items + first;

	if (!table->is_in_place(last_row(table), kept[0]))
		return -EBADMSG;
	if (!ARRAY_RESERVE(&table->rows, table->rows.count + count))
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		if (i + HOLD_AHEAD < count)
			__builtin_prefetch(kept[i + HOLD_AHEAD], 1);
		table->rows.items[table->rows.count++] = task_hold(kept[i]);
	}
	table->has_draft = false;
	return 0;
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

static int follow(struct task_table *table, const struct task_list *base)
{
	struct move move;
	int result =
		flatten(table, base) && ARRAY_RESERVE(&table->rows, table->old.count) ? 0 : -ENOMEM;

	table->reader->old_count = table->old.count;
	while (result == 0 && (result = delta_reader_next(table->reader, &move)) > 0)
		result = move.step == STEP_KEEP ? add_kept(table, move.old)
						: add_changed(table, move);
	return result;
}

static void free_table(struct task_table *table)
{
	for (size_t i = 0; i < table->rows.count; i++)
		task_drop(table->rows.items[i]);
	task_clear(&table->draft);
	free(table->rows.items);
	free(table->old.items);
}

/* Where no row is a thread's, or has any. */
static int take_rows(task_array *rows, struct task_list **list)
{
	if (!(*list = task_list_new(rows->count)))
		return -ENOMEM;
	if (rows->count)
		memcpy((*list)->tasks, (void *)rows->items, rows->count * sizeof(struct task *));
	(*list)->count = rows->count;
	(*list)->has_no_threads = true;
	rows->count = 0;
	return 0;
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

static int nest(task_array *rows, struct snapshot *made)
{
	size_t process_count = 0;

	for (size_t i = 0; i < rows->count; i++)
		process_count += !rows->items[i]->id.tid;
	if (!(made->processes = task_list_new(process_count)))
		return -ENOMEM;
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
	struct task_table table = {
		reader,
		may_follow,
		!base && earlier ? earlier->processes : NULL,
		.old_times = { .drops_old_times = true, .sample_ns = made->time_ns },
	};
	int result = follow(&table, base ? base->processes : NULL);

	if (result == 0)
		result = table.has_threads ? nest(&table.rows, made)
					   : take_rows(&table.rows, &made->processes);
	free_table(&table);
	return result;
}

int ended_read(struct delta_reader *reader, const struct snapshot *base, struct snapshot *made)
{
	struct task_table table = { reader, .is_in_place = may_follow_ended };
	int result = follow(&table, base ? base->ended : NULL);

	if (result == 0 && table.rows.count)
		result = take_rows(&table.rows, &made->ended);
	free_table(&table);
	return result;
}
