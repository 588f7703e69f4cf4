/* Recent values of the node, and of the rows in sight, so that a graph is there once one is chosen.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proctop/query/query.h"

enum {
	HISTORY_LENGTH = 60,
	HISTORY_SERIES_LIMIT = CACHED_VALUE_PLAN_LIMIT,
};

enum node_series {
	NODE_SERIES_CPU,
	NODE_SERIES_MEMORY,
	NODE_SERIES_DISK,
	NODE_SERIES_NET,
	NODE_SERIES_SECONDS, /* since the sample before */
	NODE_SERIES_COUNT,
};

/* The newest is last. NAN stands where there is none. */
struct history_series {
	uint64_t sample; /* of the newest */
	float values[HISTORY_LENGTH];
};

struct history_track;

/* All zeros is an empty one. */
struct history {
	size_t series_count;
	size_t kept_count; /* of the later columns, only the present value is shown */
	const struct column *series[HISTORY_SERIES_LIMIT];
	ARRAY_OF(struct history_track *) tracks;
	struct history_track *node;
};

/* Keeps the first `kept_count` of these columns from now on. A change forgets the rows' past. */
void history_follow(struct history *history, const struct column *const *series, size_t count,
		    size_t kept_count);
void history_record(struct history *history, const struct query *query, const struct row *row);
/* The node is the one that the query is narrowed to, or else all of them together. */
void history_record_node(struct history *history, const struct query *query);

struct history_series history_of_row(const struct history *history, const struct query *query,
				     const struct row *row, const struct column *column);
struct history_series history_of_node(const struct history *history, const struct query *query,
				      enum node_series which);
/* The time that the last `samples` cover. Those before the first are taken at the present pace. */
double history_seconds(const struct history *history, const struct query *query, size_t samples);

/* Forgets the values, and goes on following the same columns. */
void history_forget(struct history *history);
void history_free(struct history *history);
