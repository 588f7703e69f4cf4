/* Why the table shows less than it might, and what would help. */
#pragma once

#include <stddef.h>

#include "proctop/base/buffer.h"
#include "proctop/query/query.h"

struct notes {
	size_t count;
	char lines[12][512];
};

#define NOTE(notes, ...)                                                                          \
	((notes)->count < ARRAY_SIZE((notes)->lines)                                              \
		 ? (void)string_printf((notes)->lines[(notes)->count++], sizeof(notes)->lines[0], \
				       __VA_ARGS__)                                               \
		 : (void)0)

/* About the node, and about the counters in these rows. The most pressing comes first. */
void notes_collect(const struct query *query, size_t first_row, size_t row_count,
		   struct notes *notes);
/* Adds why the profile, which must be there, holds less than it might. */
void query_profile_caveats(const struct query *query, struct notes *notes);
