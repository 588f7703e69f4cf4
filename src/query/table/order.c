#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "build.h"
#include "proctop/derive/rates.h"

enum {
	LOOK_AHEAD = 4,
	RANK_DIGITS = 1 + sizeof(uint64_t) + 1,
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

/* A row's key as integers: compare_rows() for numbers. */
struct rank {
	uint64_t number;
	uint32_t place;
	bool is_unknown;
	bool is_kernel_thread;
	bool may_be_denied;
};

static struct rank rank_of(const struct query *query, const struct table *table,
			   const struct row *row, size_t place)
{
	struct rank rank = { .place = (uint32_t)place };
	const struct value key = key_of(query, table, row, &rank.may_be_denied);
	const double number = (table->is_rising ? key.number : -key.number) + 0.0; /* no -0 */

	memcpy(&rank.number, &number, sizeof rank.number);
	rank.number = number < 0 ? ~rank.number : rank.number | UINT64_C(1) << 63;
	rank.is_unknown = !value_is_known(key);
	rank.is_kernel_thread = task_is_kernel_thread(row->members->task);
	return rank;
}

static bool rank_is_before(const struct rank *a, const struct rank *b)
{
	if (a->is_unknown != b->is_unknown)
		return b->is_unknown;
	if (a->number != b->number)
		return a->number < b->number;
	return a->is_kernel_thread != b->is_kernel_thread ? b->is_kernel_thread
							  : a->place < b->place;
}

/* The same order, but for the place, with the least significant digit first. */
static uint8_t digit_of(const struct rank *rank, size_t digit)
{
	if (digit == 0 || digit == RANK_DIGITS - 1)
		return digit ? rank->is_unknown : rank->is_kernel_thread;
	return (uint8_t)(rank->number >> 8 * (digit - 1));
}

/* Stable. False, with nothing copied, where all have the same digit. */
static bool sort_by_digit(const struct rank *from, struct rank *to, size_t count, size_t digit)
{
	size_t starts[UINT8_MAX + 2] = { 0 };
	size_t same = 1;

	while (same < count && digit_of(&from[same], digit) == digit_of(&from[0], digit))
		same++;
	if (same >= count)
		return false;
	for (size_t i = 0; i < count; i++)
		starts[digit_of(&from[i], digit) + 1]++;
	for (size_t i = 1; i < ARRAY_SIZE(starts); i++)
		starts[i] += starts[i - 1];
	for (size_t i = 0; i < count; i++)
		to[starts[digit_of(&from[i], digit)]++] = from[i];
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

/* The ranks fill the first half of their memory. Returns the half that has them in order. */
static struct rank *radix_sort(struct rank *ranks, size_t count)
{
	struct rank *spare = ranks + count;

	for (size_t digit = 0; digit < RANK_DIGITS; digit++) {
		if (sort_by_digit(ranks, spare, count, digit)) {
			struct rank *const sorted = spare;

			spare = ranks;
			ranks = sorted;
		}
	}
	return ranks;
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
		if (ranks) {
			ranks[i] = rank_of(query, table, &rows->items[i], i);
			may_be_denied |= ranks[i].may_be_denied;
		} else {
			rows->items[i].key = key_of(query, table, &rows->items[i], &may_be_denied);
		}
	}
	if (ranks)
		arrange(rows->items, radix_sort(ranks, rows->count), rows->count);
	else if (rows->count)
		qsort_r(rows->items, rows->count, sizeof *rows->items, compare_rows,
			&table->is_rising);
	free(ranks);
	if (may_be_denied)
		table->denied = denied_sum_up(query, table);
}

static struct row row_of(const struct member *process)
{
	return (struct row){ .kind = ROW_PROCESS, .members = process, .member_count = 1 };
}

/* Keeps the ranks of the settled processes, with their new places. */
static void keep_settled(struct ranking *ranking, const struct process_index *index)
{
	size_t kept = 0;

	for (size_t i = 0; i < ranking->ranks.count; i++) {
		struct rank rank = ranking->ranks.items[i];

		rank.place = index->moves.items[rank.place];
		if (rank.place != PROCESS_UNSETTLED)
			ranking->ranks.items[kept++] = rank;
	}
	ranking->ranks.count = kept;
}

/* From the end, so that it needs no second array. */
static void merge_ranks(struct ranking *ranking, const struct rank *fresh, size_t count)
{
	struct rank *ranks = ranking->ranks.items;
	size_t kept = ranking->ranks.count;

	ranking->ranks.count += count;
	for (; count; count--) {
		for (; kept && rank_is_before(&fresh[count - 1], &ranks[kept - 1]); kept--)
			ranks[kept + count - 1] = ranks[kept - 1];
		ranks[kept + count - 1] = fresh[count - 1];
	}
}

static int update_ranking(const struct query *query, struct table *table)
{
	const struct process_index *index = &query->hosts.items[0].index;
	const struct member *members = index->members.items;
	struct ranking *ranking = &table->ranking;
	const bool is_alike =
		ranking->sort == table->sort && ranking->is_rising == table->is_rising;

	if (is_alike && ranking->updates == index->updates)
		return 0;
	if (is_alike && ranking->updates + 1 == index->updates && index->moves.count)
		keep_settled(ranking, index);
	else
		ranking->ranks.count = 0;
	ranking->sort = NULL;

	const size_t count = index->members.count - ranking->ranks.count;
	struct rank *fresh = malloc((2 * count + 1) * sizeof *fresh);
	if (!fresh || !ARRAY_RESERVE(&ranking->ranks, index->members.count)) {
		free(fresh);
		return -ENOMEM;
	}

	const struct member *member = NULL;
	for (size_t i = 0; i < count; i++) {
		member = ranking->ranks.count ? process_index_next(index, member, TRAIT_UNSETTLED)
					      : &members[i];

		const struct row row = row_of(member);
		fresh[i] = rank_of(query, table, &row, (size_t)(member - members));
	}
	merge_ranks(ranking, radix_sort(fresh, count), count);
	free(fresh);
	ranking->sort = table->sort;
	ranking->is_rising = table->is_rising;
	ranking->updates = index->updates;
	return 0;
}

int order_all_processes(const struct query *query, struct table *table)
{
	const size_t count = query->processes.count;
	struct ranking *ranking = &table->ranking;
	bool may_be_denied = false;

	if (!ARRAY_RESERVE(&table->rows, count) || update_ranking(query, table) < 0)
		return -ENOMEM;

	/* Rows differ only in their members, and writing them whole would cost the most here. */
	for (size_t i = ranking->laid_in + 1 == table->runs ? ranking->laid_rows : 0; i < count;
	     i++)
		table->rows.items[i] = row_of(NULL);
	for (size_t i = 0; i < count; i++) {
		table->rows.items[i].members =
			&query->processes.items[ranking->ranks.items[i].place];
		may_be_denied |= ranking->ranks.items[i].may_be_denied;
	}
	ranking->laid_rows = count;
	ranking->laid_in = table->runs;
	table->rows.count = count;
	if (may_be_denied)
		table->denied = denied_sum_up(query, table);
	return 0;
}

static bool has_busy_children(const struct query *query, const struct member *process)
{
	const struct task *before = process->task_before;

	if (process->task->fields[FIELD_CPU_CHILDREN] ==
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
	for (size_t i = 0; i < query->hosts.count; i++) {
		for (const struct member *member = NULL;
		     (member = process_index_next(&query->hosts.items[i].index, member,
						  TRAIT_CHANGED));) {
			if (has_busy_children(query, member)) {
				query->busy_children_samples = BUSY_CHILDREN_SAMPLES;
				return;
			}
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
