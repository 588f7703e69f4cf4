/* Recent values of the rows in sight, so that a graph is there as soon as one is selected. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proctop/query/query.h"

enum {
	HISTORY_LENGTH = 96,
	HISTORY_SERIES_LIMIT = 24,
};

struct history_track;

/* All zeros is an empty one. */
struct history {
	size_t series_count;
	const struct column *series[HISTORY_SERIES_LIMIT];
	ARRAY_OF(struct history_track *) tracks;
};

/* Keeps these columns from now on. A change forgets the past. */
void history_follow(struct history *history, const struct column *const *series, size_t count);
void history_record(struct history *history, const struct query *query, const struct row *row);
/* Fills `values`, the newest last, with NAN where there is none. */
void history_read(const struct history *history, const struct query *query, const struct row *row,
		  const struct column *column, float *values, size_t count);
/* Forgets the values, and goes on following the same columns. */
void history_forget(struct history *history);
void history_free(struct history *history);
