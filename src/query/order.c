#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "build.h"

static int compare_keys(struct value a, struct value b)
{
	if (!a.text || !b.text)
		return COMPARE(a.number, b.number);

	const int order = strcasecmp(a.text, b.text);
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
	return round(percent * 10) * 2 + (percent > 0);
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

void order_rows(const struct query *query, struct table *table)
{
	for (size_t i = 0; i < table->rows.count; i++)
		table->rows.items[i].key = key_of(query, table, &table->rows.items[i]);
	if (table->rows.count)
		qsort_r(table->rows.items, table->rows.count, sizeof(struct row), compare_rows,
			&table->is_rising);
}
