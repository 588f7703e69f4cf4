/* Answers for any run of a deep tree's processes, each from an index made on first use. */
#include <stdlib.h>

#include "proctop/derive/cgroup_totals.h"
#include "sum.h"

enum {
	BLOCK_SIZE = 8
};

/* A segment tree whose leaves are blocks of processes. */
struct column_sums {
	const struct column *column;
	struct sum *nodes; /* node N has the children 2N and 2N + 1; the blocks come last */
};

struct run_position {
	size_t alike_end; /* one past the last earlier process with the same allocations; 0 for none
			   */
	size_t next_lower; /* the next position whose `alike_end` is lower */
};

struct run_sums {
	const struct member *processes;
	size_t count;
	size_t block_count;
	struct run_position *positions;
	const struct member **busiest; /* a segment tree whose leaves are the processes */
	ARRAY_OF(struct column_sums) columns;
};

struct run_sums *run_sums_new(const struct member *processes, size_t count)
{
	struct run_sums *sums = calloc(1, sizeof *sums);

	if (sums)
		*sums = (struct run_sums){ processes, count, .block_count = count / BLOCK_SIZE };
	return sums;
}

void run_sums_free(struct run_sums *sums)
{
	if (!sums)
		return;
	for (size_t i = 0; i < sums->columns.count; i++)
		free(sums->columns.items[i].nodes);
	free(sums->columns.items);
	free(sums->positions);
	free((void *)sums->busiest);
	free(sums);
}

static struct sum add_each(const struct run_sums *sums, const struct column *column,
			   const struct interval *interval, size_t from, size_t to)
{
	struct sum sum = { 0 };

	for (size_t i = from; i < to; i++)
		sum_merge(&sum, column, sum_of_process(column, interval, &sums->processes[i]));
	return sum;
}

static const struct sum *nodes_for(struct run_sums *sums, const struct column *column,
				   const struct interval *interval)
{
	for (size_t i = 0; i < sums->columns.count; i++)
		if (sums->columns.items[i].column == column)
			return sums->columns.items[i].nodes;

	struct sum *nodes = calloc(2 * sums->block_count, sizeof *nodes);
	if (!nodes || !ARRAY_PUSH(&sums->columns, ((struct column_sums){ column, nodes }))) {
		free(nodes);
		return NULL;
	}
	for (size_t i = 0; i < sums->block_count; i++)
		nodes[sums->block_count + i] =
			add_each(sums, column, interval, i * BLOCK_SIZE, (i + 1) * BLOCK_SIZE);
	for (size_t i = sums->block_count - 1; i > 0; i--) {
		nodes[i] = nodes[2 * i];
		sum_merge(&nodes[i], column, nodes[2 * i + 1]);
	}
	return nodes;
}

bool run_sums_get(struct run_sums *sums, const struct column *column,
		  const struct interval *interval, const struct row *row, struct sum *sum)
{
	if (!sums || row->member_count < (size_t)4 * BLOCK_SIZE)
		return false;

	const struct sum *nodes = nodes_for(sums, column, interval);
	if (!nodes)
		return false;

	const size_t from = (size_t)(row->members - sums->processes);
	const size_t to = from + row->member_count;
	size_t left = howmany(from, BLOCK_SIZE);
	size_t right = to / BLOCK_SIZE;

	*sum = add_each(sums, column, interval, from, left * BLOCK_SIZE);
	sum_merge(sum, column, add_each(sums, column, interval, right * BLOCK_SIZE, to));
	for (left += sums->block_count, right += sums->block_count; left < right;
	     left /= 2, right /= 2) {
		if (left % 2)
			sum_merge(sum, column, nodes[left++]);
		if (right % 2)
			sum_merge(sum, column, nodes[--right]);
	}
	return true;
}

static int compare_allocations(const struct member *a, const struct member *b)
{
	if (a->interval != b->interval)
		return COMPARE((uintptr_t)a->interval, (uintptr_t)b->interval);

	const int order = COMPARE(a->process->status[FROM_JOB], b->process->status[FROM_JOB]);
	return order ? order : allocations_compare(a->process, b->process);
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = *(const struct member *const *)left;
	const struct member *b = *(const struct member *const *)right;
	const int order = compare_allocations(a, b);

	return order ? order : COMPARE(a, b);
}

/* `sorted` is room for a pointer to each process. */
static void link_positions(struct run_sums *sums, const struct member **sorted)
{
	struct run_position *positions = sums->positions;

	for (size_t i = 0; i < sums->count; i++)
		sorted[i] = &sums->processes[i];
	array_sort((void *)sorted, sums->count, sizeof(const struct member *), compare_members);
	for (size_t i = 1; i < sums->count; i++)
		if (compare_allocations(sorted[i - 1], sorted[i]) == 0)
			positions[sorted[i] - sums->processes].alike_end =
				(size_t)(sorted[i - 1] - sums->processes) + 1;
	for (size_t i = sums->count; i--;) {
		size_t next = i + 1;

		while (next < sums->count && positions[next].alike_end >= positions[i].alike_end)
			next = positions[next].next_lower;
		positions[i].next_lower = next;
	}
}

static const struct member *busier(const struct member *a, const struct member *b)
{
	const int order =
		COMPARE(a->process->fields[FIELD_CPU_TIME], b->process->fields[FIELD_CPU_TIME]);

	return order > 0 || (order == 0 && a > b) ? a : b;
}

/* False for a row of a shallow tree, and when memory runs out: every member is then looked at. */
static bool index_processes(struct run_sums *sums)
{
	if (!sums || sums->positions)
		return sums != NULL;
	if (!sums->busiest)
		sums->busiest = (const struct member **)calloc(2 * sums->count + 1,
							       sizeof(const struct member *));
	if (!sums->busiest || !(sums->positions = calloc(sums->count + 1, sizeof *sums->positions)))
		return false;
	link_positions(sums, sums->busiest);
	for (size_t node = 2 * sums->count; node-- > 1;)
		sums->busiest[node] = node >= sums->count ? &sums->processes[node - sums->count]
							  : busier(sums->busiest[2 * node],
								   sums->busiest[2 * node + 1]);
	return true;
}

/* Each leap lands on another set of allocations, so there are no more leaps than sets. */
size_t row_next_distinct(const struct row *row, size_t at)
{
	struct run_sums *sums = row->run_sums;

	if (!index_processes(sums))
		return at + 1;

	const size_t from = (size_t)(row->members - sums->processes);
	const size_t to = from + row->member_count;
	size_t next = from + at + 1;

	while (next < to && sums->positions[next].alike_end > from)
		next = sums->positions[next].next_lower;
	return MIN(next, to) - from;
}

const struct task *row_busiest(const struct row *row)
{
	struct run_sums *sums = row->run_sums;
	const struct member *best = row->members;

	if (!row->member_count)
		return NULL;
	if (!index_processes(sums)) {
		for (size_t i = 1; i < row->member_count; i++)
			best = busier(best, &row->members[i]);
		return best->process;
	}

	size_t left = (size_t)(row->members - sums->processes) + sums->count;
	for (size_t right = left + row->member_count; left < right; left /= 2, right /= 2) {
		if (left % 2)
			best = busier(best, sums->busiest[left++]);
		if (right % 2)
			best = busier(best, sums->busiest[--right]);
	}
	return best->process;
}
