#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "build.h"

static int compare_keys(struct value a, struct value b)
{
	if (!a.text || !b.text)
		return COMPARE(a.number, b.number);

	const int order = string_compare_any_case(a.text, b.text);
	return order ? order : strcmp(a.text, b.text);
}

/* Among equals, programs come before kernel threads, and then the order of the list holds. */
static int break_tie(const struct row *a, const struct row *b)
{
	const struct task *first = row_task(a);
	const struct task *second = row_task(b);

	if (first && second && task_is_kernel_thread(first) != task_is_kernel_thread(second))
		return task_is_kernel_thread(first) ? 1 : -1;
	if (first && second && a->members->frame != b->members->frame)
		return COMPARE(member_host_index(a->members), member_host_index(b->members));
	if (first && second && first->id.pid != second->id.pid)
		return COMPARE(first->id.pid, second->id.pid);
	if (a->kind == ROW_GROUP && b->kind == ROW_GROUP && compare_keys(a->label, b->label))
		return compare_keys(a->label, b->label);
	return COMPARE((uintptr_t)a->members, (uintptr_t)b->members);
}

static int compare_rows(const void *left, const void *right, void *is_rising)
{
	const struct row *a = left;
	const struct row *b = right;

	if (a->parent != b->parent)
		return COMPARE(a->parent, b->parent);
	if (value_is_known(a->key) != value_is_known(b->key))
		return value_is_known(a->key) ? -1 : 1;

	const int order = compare_keys(a->key, b->key);
	if (order)
		return *(const bool *)is_rising ? order : -order;
	return break_tie(a, b);
}

/* Rows that read alike on screen should not trade places at every refresh. */
static double as_shown(double percent)
{
	return percent > 0 ? round(percent * 10) * 2 + 1 : percent;
}

static struct value key_of(const struct query *query, const struct table *table,
			   const struct row *row)
{
	struct value key = query_value(query, table->sort, row);
	const struct task *task = row_task(row);

	if (query->audience == AUDIENCE_SCREEN && table->sort->unit == UNIT_PERCENT)
		key.number = as_shown(key.number);
	/* RSS bounds PSS, so among the unread the largest come first, and are read first. */
	if (!value_is_known(key) && task && table->sort->origins & ORIGIN(FROM_SMAPS))
		key.number = (double)task->fields[FIELD_RSS] * (table->is_rising ? -1 : 1);
	return key;
}

static void sort(struct row *rows, size_t count, bool *is_rising)
{
	if (count)
		qsort_r(rows, count, sizeof *rows, compare_rows, is_rising);
}

static bool is_idle_program(const struct row *row)
{
	return row->key.number == 0 && !row->key.text && value_is_known(row->key) &&
	       row_task(row) && !task_is_kernel_thread(row_task(row));
}

/* Moves to the front those rows of idle programs that are in order; returns how many. */
static size_t gather_idle(row_array *rows, bool *is_rising)
{
	size_t count = 0;

	for (size_t i = 0; i < rows->count; i++) {
		const struct row row = rows->items[i];

		if (!is_idle_program(&row) ||
		    (count && compare_rows(&rows->items[count - 1], &row, is_rising) > 0))
			continue;
		rows->items[i] = rows->items[count];
		rows->items[count++] = row;
	}
	return count;
}

/* Merges the sorted runs before and from `middle`. False when memory runs out. */
static bool merge(row_array *rows, size_t middle, bool *is_rising)
{
	size_t left = middle;
	size_t right = rows->count - middle;
	struct row *aside = calloc(right + 1, sizeof *aside);

	if (!aside)
		return false;
	memcpy(aside, rows->items + middle, right * sizeof *aside);
	for (size_t to = rows->count; right;) {
		if (left && compare_rows(&rows->items[left - 1], &aside[right - 1], is_rising) > 0)
			rows->items[--to] = rows->items[--left];
		else
			rows->items[--to] = aside[--right];
	}
	free(aside);
	return true;
}

/* On most nodes nearly every row is idle, and those are listed in their final order already. */
void order_rows(const struct query *query, struct table *table)
{
	row_array *rows = &table->rows;

	for (size_t i = 0; i < rows->count; i++)
		rows->items[i].key = key_of(query, table, &rows->items[i]);

	const size_t idle = gather_idle(rows, &table->is_rising);
	if (idle > rows->count / 2) {
		sort(rows->items + idle, rows->count - idle, &table->is_rising);
		if (merge(rows, idle, &table->is_rising))
			return;
	}
	sort(rows->items, rows->count, &table->is_rising);
}
