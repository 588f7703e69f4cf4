/* Adds up the profiles of several nodes and intervals, in the bounded memory of one. */
#pragma once

#include "proctop/model/profile.h"

struct profile_merger;

/* NULL when memory runs out. */
struct profile_merger *profile_merger_new(void);
void profile_merger_free(struct profile_merger *merger);

/*
 * Adds the samples, as those of `host`. Returns a new profile of what is not added up: the state,
 * the warnings, and the lines with the sum's places. NULL when memory runs out.
 */
struct profile *profile_merger_add(struct profile_merger *merger, const struct profile *part,
				   struct text *host);
/* A copy, whose places stay the same from one to the next. NULL when memory runs out. */
struct profile *profile_merger_sum(const struct profile_merger *merger);

/*
 * What a cumulative profile has gained since `before`, which may be NULL, with only the functions
 * and threads of that; and all the lines of one function, or of Python. NULL when memory runs out.
 */
struct profile *profile_gain(const struct profile *now, const struct profile *before,
			     uint64_t lines_of);
