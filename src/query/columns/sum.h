/* A column's values over several members, as they add up. */
#pragma once

#include "proctop/query/column.h"

/* All zeros is that of no member. */
struct sum {
	double part;
	double whole;
	size_t known;
	enum status worst_known;
	enum status missing; /* STATUS_OK while nothing is */
};

struct tallied {
	const struct column *column;
	bool is_sum;
	struct sum sum;
	struct value value;
};

/* column.c */
/* Sets each cell's value as column_value() would, but fetches every member's record only once. */
void column_tally(struct tallied *cells, size_t count, const struct interval *interval,
		  const struct row *row);
void sum_merge(struct sum *sum, const struct column *column, struct sum other);
static inline void sum_add_value(struct sum *sum, const struct column *column, struct value value)
{
	sum_merge(sum, column,
		  value_is_known(value)
			  ? (struct sum){ value.number, 0, 1, value.status, STATUS_OK }
			  : (struct sum){ .missing = value.status });
}

/* What a process brings to a row of several. */
struct sum sum_of_process(const struct column *column, const struct interval *interval,
			  const struct member *process);

/* run_sums.c: the sum of any run of processes in logarithmic time, for trees that are deep. */
struct run_sums;

/* `processes` must last, and stay as they are. NULL when memory runs out. */
struct run_sums *run_sums_new(const struct member *processes, size_t count);
void run_sums_free(struct run_sums *sums);
/* False where the members have to be added one by one. `sums` may be NULL. */
bool run_sums_get(struct run_sums *sums, const struct column *column,
		  const struct interval *interval, const struct row *row, struct sum *sum);
/* The next member after `at` whose job, step or cgroups no earlier one has; or `member_count`. */
size_t row_next_distinct(const struct row *row, size_t at);
/* The process with the most CPU time, and the last of equals; NULL if there is none. */
const struct task *row_busiest(const struct row *row);
