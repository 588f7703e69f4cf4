/* Every row that a table had during a period, each with its cells. */
#pragma once

#include "period_cell.h"

enum {
	PERIOD_PEAK_LIMIT = 8,
	/* Beside the table's columns: their peaks, the order, the conditions, and the writers'
	 * labels. */
	PERIOD_COLUMN_LIMIT = TABLE_COLUMN_LIMIT + PERIOD_PEAK_LIMIT + CONDITION_LIMIT + 8,
};

struct period_column {
	const struct column *column;
	const struct column *source; /* the same, but for a peak */
	int rank;
	bool is_shown;
};

/* All zeros is an empty one. */
struct period_table {
	struct table model; /* without rows */
	size_t column_count;
	struct period_column columns[PERIOD_COLUMN_LIMIT];
	size_t peak_count;
	struct peak_column {
		struct column column;
		char name[32];
		char title[32];
	} peaks[PERIOD_PEAK_LIMIT];

	ARRAY_OF(struct period_row *) rows; /* in the order of their ids */
	double seconds;
};

int period_table_add(struct period_table *sums, const struct query *query,
		     const struct table *table, double interval_s);
/* Replaces the columns and rows of a table of `query`. They point into `sums`. */
int period_table_fill(struct period_table *sums, const struct query *query, struct table *table);
/* Keeps the columns, so that every report of a run has the same. */
void period_table_clear(struct period_table *sums);
