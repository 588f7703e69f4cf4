#include "run_index.h"

#include <stdlib.h>
#include <string.h>

#include "proctop/model/job.h"

struct run_position {
	size_t alike_end;  /* one past the last earlier process of the same totals; 0 for none */
	size_t next_lower; /* the next place whose `alike_end` is lower */
};

struct run_index {
	const struct member *processes;
	size_t count;
	struct run_position *places;
	/* A segment tree: node N has the children 2N and 2N + 1, and the processes come last. */
	const struct member **busiest;
};

static int compare_allocations(const struct member *a, const struct member *b)
{
	static const enum task_text texts[] = { TEXT_JOB, TEXT_STEP, TEXT_LIMITED_BY };
	int order = COMPARE((uintptr_t)a->interval, (uintptr_t)b->interval);

	if (!order)
		order = COMPARE(a->process->status[FROM_JOB], b->process->status[FROM_JOB]);
	if (!order)
		order = COMPARE(task_job_kind(a->process), task_job_kind(b->process));
	for (size_t i = 0; !order && i < ARRAY_SIZE(texts); i++)
		order = strcmp(text_chars(a->process->texts[texts[i]]),
			       text_chars(b->process->texts[texts[i]]));
	return order;
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = *(const struct member *const *)left;
	const struct member *b = *(const struct member *const *)right;
	const int order = compare_allocations(a, b);

	return order ? order : COMPARE(a, b);
}

/* `sorted` is room for a pointer to each process. */
static void link_places(struct run_index *index, const struct member **sorted)
{
	struct run_position *places = index->places;

	for (size_t i = 0; i < index->count; i++)
		sorted[i] = &index->processes[i];
	array_sort((void *)sorted, index->count, sizeof(const struct member *), compare_members);
	for (size_t i = 1; i < index->count; i++)
		if (compare_allocations(sorted[i - 1], sorted[i]) == 0)
			places[sorted[i] - index->processes].alike_end =
				(size_t)(sorted[i - 1] - index->processes) + 1;
	for (size_t i = index->count; i--;) {
		size_t next = i + 1;

		while (next < index->count && places[next].alike_end >= places[i].alike_end)
			next = places[next].next_lower;
		places[i].next_lower = next;
	}
}

static const struct member *busier(const struct member *a, const struct member *b)
{
	const int order =
		COMPARE(a->process->fields[FIELD_CPU_TIME], b->process->fields[FIELD_CPU_TIME]);

	return order > 0 || (order == 0 && a > b) ? a : b;
}

struct run_index *run_index_new(const struct member *processes, size_t count)
{
	struct run_index *index = malloc(sizeof *index);

	if (!index)
		return NULL;
	*index = (struct run_index){
		processes, count, calloc(count + 1, sizeof(struct run_position)),
		(const struct member **)calloc(2 * count + 1, sizeof(const struct member *))
	};
	if (!index->places || !index->busiest) {
		run_index_free(index);
		return NULL;
	}
	link_places(index, index->busiest);
	for (size_t node = 2 * count; node-- > 1;)
		index->busiest[node] = node >= count ? &processes[node - count]
						     : busier(index->busiest[2 * node],
							      index->busiest[2 * node + 1]);
	return index;
}

void run_index_free(struct run_index *index)
{
	if (!index)
		return;
	free(index->places);
	free((void *)index->busiest);
	free(index);
}

/* Each leap lands on another totals, so there are no more leaps than totals. */
size_t run_index_next_distinct(const struct run_index *index, const struct row *row, size_t at)
{
	if (!index)
		return at + 1;

	const size_t from = (size_t)(row->members - index->processes);
	const size_t to = from + row->member_count;
	size_t next = from + at + 1;

	while (next < to && index->places[next].alike_end > from)
		next = index->places[next].next_lower;
	return MIN(next, to) - from;
}

const struct task *run_index_busiest(const struct run_index *index, const struct row *row)
{
	const struct member *best = row->members;

	if (!row->member_count)
		return NULL;
	if (!index) {
		for (size_t i = 1; i < row->member_count; i++)
			best = busier(best, &row->members[i]);
		return best->process;
	}

	size_t left = (size_t)(row->members - index->processes) + index->count;
	for (size_t right = left + row->member_count; left < right; left /= 2, right /= 2) {
		if (left % 2)
			best = busier(best, index->busiest[left++]);
		if (right % 2)
			best = busier(best, index->busiest[--right]);
	}
	return best->process;
}
