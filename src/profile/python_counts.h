/* Python's stacks to a profile: a function for each code object, and the lines of all. */
#pragma once

#include "histogram.h"
#include "proctop/profile/python.h"

struct python_counts {
	struct histogram histogram;
	struct lookup line_places;
	ARRAY_OF(struct profile_line) lines;
	bool lacks_lines;
	struct text *path; /* the last one used */
};

/* It must be freed even if this fails. */
int python_counts_init(struct python_counts *counts);
void python_counts_free(struct python_counts *counts);

/* Fails only for lack of memory. */
int python_counts_add(struct python_counts *counts, struct profile_thread thread, uint64_t weight,
		      const struct python_stack *stack);
/* A copy of all so far. NULL when memory runs out. */
struct profile *python_counts_profile(const struct python_counts *counts);
