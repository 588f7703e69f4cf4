/* Samples by address, so that the source lines of one function can be found when it is asked for.
 */
#pragma once

#include "lookup.h"
#include "proctop/model/profile.h"
#include "proctop/symbols/symbols.h"

struct address_count {
	struct profile_line line; /* its place is NULL until it is looked up, and empty for none */
	struct binary *binary;
	uint64_t file_offset;
};

/* All zeros is an empty one. */
struct line_counts {
	ARRAY_OF(struct address_count) addresses;
	struct lookup places;
	bool is_incomplete; /* it is full, or memory ran out */
};

/* Leaves it empty. */
void line_counts_free(struct line_counts *counts);

void line_counts_add(struct line_counts *counts, struct address_count sample);
/* Gives the profile the lines of the function with that hash, or a warning. May block. */
int line_counts_report(struct line_counts *counts, struct symbols *symbols, uint64_t function_hash,
		       struct profile *profile);
