/* How one node stands among the others, as the Hosts view has last worked it out. */
#pragma once

#include <stdbool.h>

#include "proctop/query/column.h"

/* Sums over the node's selected processes. */
enum host_sum {
	HOST_SUM_COUNT,
	HOST_SUM_CPU,
	HOST_SUM_RSS,
	HOST_SUM_LIMIT,
};

enum {
	OUTLIER_LIMIT = 2
};

struct outlier {
	const struct column *column; /* NULL for none */
	const char *words;
	double number;
	double usual; /* the median of all nodes */
	double score; /* 1 at the edge of the usual */
};

struct standing {
	struct value sums[HOST_SUM_LIMIT];
	struct outlier outliers[OUTLIER_LIMIT]; /* the most unusual first */
	char note[320];
};

/* Whether the row is a node that is in trouble, or stands out. */
bool row_stands_out(const struct row *row);
/* Whether this is one of the cells in which it does. */
bool cell_stands_out(const struct row *row, const struct column *column);
