/* The profile view: what it shows of a snapshot's profile, as rows and as a tree of calls. */
#pragma once

#include "proctop/base/buffer.h"
#include "proctop/query/query.h"

/* Of all the samples of the chosen event that the selection takes in. */
struct profile_sum {
	uint64_t samples;
	uint64_t weight;
};

/* The profile that answers the spec; NULL while there is none, and in other views. */
const struct profile *query_profile(const struct query *query);
/* The one that the spec names, or else the first with samples. NULL if there is no such event. */
const struct profile_event *query_profile_event(const struct query *query);
/* Whether the count is of that event, of the selection, and of the thread or process entered. */
bool query_takes_count(const struct query *query, const struct profile_event *event,
		       const struct profile_count *count);
struct profile_sum query_profile_sum(const struct query *query);
/* Why this snapshot cannot have a profile; NULL if it can. */
const char *query_profile_absence(const struct query *query);
/* "2000 samples of cpu-clock in 2s, 0 lost"; nothing where there is no profile. */
void query_describe_profile(const struct query *query, struct buffer *out);

/* A stack, with all that extend it. Its place in the tree is that of its call in the profile. */
struct flame {
	uint64_t samples;
	uint64_t weight;
	/* Each is PROFILE_ROOT for none. Only stacks with samples are linked, the widest first. */
	uint32_t first_callee;
	uint32_t next_sibling;
};

typedef ARRAY_OF(struct flame) flame_array;

/* Leaves it empty where there are no samples. */
int query_flames(const struct query *query, flame_array *flames);
