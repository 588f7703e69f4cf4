/* A segment tree for each column that is asked for. Its leaves are blocks of processes. */
#include <stdlib.h>

#include "sum.h"

enum {
	BLOCK_SIZE = 8
};

struct column_sums {
	const struct column *column;
	struct sum *nodes; /* node N has the children 2N and 2N + 1; the blocks come last */
};

struct run_sums {
	const struct member *processes;
	size_t count;
	size_t block_count;
	struct run_index *index;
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
	run_index_free(sums->index);
	free(sums);
}

const struct run_index *run_sums_index(struct run_sums *sums)
{
	if (sums && !sums->index)
		sums->index = run_index_new(sums->processes, sums->count);
	return sums ? sums->index : NULL;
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
