#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "build.h"
#include "proctop/derive/rates.h"

enum {
	LOOK_AHEAD = 4,
	BUSY_CHILDREN_PERCENT = 5,
	BUSY_CHILDREN_SAMPLES = 60, /* so that a loop with pauses does not make a column blink */
};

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
	if (first && second && a->members->interval != b->members->interval)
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
			   const struct row *row, bool *may_be_denied)
{
	struct value key = query_value(query, table->sort, row);
	const struct task *task = row_task(row);

	if (query->audience == AUDIENCE_SCREEN && table->sort->unit == UNIT_PERCENT)
		key.number = as_shown(key.number);
	if (key.status == STATUS_DENIED || key.status == STATUS_PARTIAL) {
		*may_be_denied = true;
		key = denied_rank(query, table, row, key);
	}
	/* RSS bounds PSS, so among the unread the largest come first, and are read first. */
	if (!value_is_known(key) && task && table->sort->proc_files & PROC_FILE(FROM_SMAPS))
		key.number = (double)task->fields[FIELD_RSS] * (table->is_rising ? -1 : 1);
	return key;
}

/* A row's rank as digits, the least significant first: compare_rows() for numbers. */
struct rank {
	uint8_t digits[1 + sizeof(double) + 1];
	uint32_t place;
};

static struct rank rank_of(const struct row *row, size_t place, bool is_rising)
{
	struct rank rank = { .place = (uint32_t)place };
	const double number = (is_rising ? row->key.number : -row->key.number) + 0.0; /* no -0 */
	uint64_t bits;

	memcpy(&bits, &number, sizeof bits);
	bits = number < 0 ? ~bits : bits | UINT64_C(1) << 63;
	rank.digits[0] = task_is_kernel_thread(row->members->task);
	for (size_t i = 0; i < sizeof bits; i++)
		rank.digits[1 + i] = (uint8_t)(bits >> 8 * i);
	rank.digits[1 + sizeof bits] = !value_is_known(row->key);
	return rank;
}

/* Stable. False, with nothing copied, where all have the same digit. */
static bool sort_by_digit(const struct rank *from, struct rank *to, size_t count, size_t digit)
{
	size_t starts[UINT8_MAX + 2] = { 0 };
	size_t same = 1;

	while (same < count && from[same].digits[digit] == from[0].digits[digit])
		same++;
	if (same == count)
		return false;
	for (size_t i = 0; i < count; i++)
		starts[from[i].digits[digit] + 1]++;
	for (size_t i = 1; i < ARRAY_SIZE(starts); i++)
		starts[i] += starts[i - 1];
	for (size_t i = 0; i < count; i++)
		to[starts[from[i].digits[digit]]++] = from[i];
	return true;
}

/* Moves each row once, along the cycles of the permutation. */
static void arrange(struct row *rows, struct rank *ranks, size_t count)
{
	for (size_t start = 0; start < count; start++) {
		size_t hole = start;

		if (ranks[start].place == start)
			continue;

		const struct row first = rows[start];
		for (size_t next; (next = ranks[hole].place) != start; hole = next) {
			rows[hole] = rows[next];
			ranks[hole].place = (uint32_t)hole;
		}
		rows[hole] = first;
		ranks[hole].place = (uint32_t)hole;
	}
}

/* The ranks fill the first half of their memory. */
static void radix_sort(row_array *rows, struct rank *ranks)
{
	struct rank *spare = ranks + rows->count;

	for (size_t digit = 0; digit < sizeof ranks->digits; digit++) {
		if (sort_by_digit(ranks, spare, rows->count, digit)) {
			struct rank *const sorted = spare;

			spare = ranks;
			ranks = sorted;
		}
	}
	arrange(rows->items, ranks, rows->count);
}

/* Tasks are listed in the order of their ties, so a stable sort will do. */
static bool orders_tasks_by_number(const struct table *table)
{
	return table->rows.count && row_task(table->rows.items) && table->sort->unit != UNIT_TEXT;
}

void order_rows(const struct query *query, struct table *table)
{
	row_array *rows = &table->rows;
	struct rank *ranks =
		orders_tasks_by_number(table) ? malloc(2 * rows->count * sizeof *ranks) : NULL;
	bool may_be_denied = false;

	for (size_t i = 0; i < rows->count; i++) {
		if (ranks && table->sort->proc_files && i + LOOK_AHEAD < rows->count)
			task_prefetch(rows->items[i + LOOK_AHEAD].members->task);
		rows->items[i].key = key_of(query, table, &rows->items[i], &may_be_denied);
		if (ranks)
			ranks[i] = rank_of(&rows->items[i], i, table->is_rising);
	}
	if (ranks)
		radix_sort(rows, ranks);
	else if (rows->count)
		qsort_r(rows->items, rows->count, sizeof *rows->items, compare_rows,
			&table->is_rising);
	free(ranks);
	if (may_be_denied)
		table->denied = denied_sum_up(query, table);
}

static bool has_busy_children(const struct query *query, const struct member *process)
{
	const struct task *before = process->task_before;

	if (process->task == before || process->task->fields[FIELD_CPU_CHILDREN] ==
					       (before ? before->fields[FIELD_CPU_CHILDREN] : 0))
		return false;

	const struct interval *interval = member_interval(&query->interval, process);
	return task_share(interval, process, FIELD_CPU_CHILDREN).number >= BUSY_CHILDREN_PERCENT &&
	       selection_takes_in_any_scope(query, process);
}

void order_watch_children(struct query *query, bool is_new)
{
	if (query->audience != AUDIENCE_SCREEN)
		return;
	if (is_new && query->busy_children_samples)
		query->busy_children_samples--;
	for (size_t i = 0; i < query->processes.count; i++) {
		if (has_busy_children(query, &query->processes.items[i])) {
			query->busy_children_samples = BUSY_CHILDREN_SAMPLES;
			return;
		}
	}
}

static int compare_keyed_indexes(const void *left, const void *right)
{
	const struct keyed_index *a = left;
	const struct keyed_index *b = right;

	return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->index, b->index);
}

void keyed_indexes_sort(struct keyed_index *all, size_t count)
{
	array_sort(all, count, sizeof *all, compare_keyed_indexes);
}
