/* Why the table shows less than it might, and what would help. */
#pragma once

#include <stddef.h>

#include "proctop/query/query.h"

struct notes {
	size_t count;
	char lines[12][200];
};

/* About the node, and about the counters in these rows. The most pressing comes first. */
void notes_collect(const struct query *query, size_t first_row, size_t row_count,
		   struct notes *notes);
