/* Adds up the samples that the nodes send, and says which nodes the sum lacks. */
#pragma once

#include "link.h"

struct profile_node {
	uint64_t asked_in; /* the sample; 0 while it takes no part */
	uint64_t heard_in;
	int64_t duration_ns;
	struct profile *state; /* of its newest part; NULL before the first */
};

/* All zeros is a new one. */
struct profile_gathering {
	uint64_t run;
	uint64_t sample;
	/* In batch, the report of this sample may be out, so further parts wait for the next. */
	bool is_closed;
	struct profile_merger *merger;
	ARRAY_OF(struct profile_node) nodes;
};

/* What the viewer is about to publish. */
struct profile_occasion {
	struct link *links;
	size_t count;
	const struct link_terms *terms;
	const struct snapshot *snapshot;
	bool is_awaited; /* some node has yet to answer */
};

/* Takes in what has arrived. The profile is NULL where there is none yet. 0 or -ENOMEM. */
int profile_gathering_update(struct profile_gathering *gathering,
			     const struct profile_occasion *occasion, struct profile **profile);
void profile_gathering_free(struct profile_gathering *gathering);
