/* Snapshots that wait to be taken: the sample to show, after its lead-in. */
#pragma once

#include "proctop/model/source.h"

enum {
	/* Samples before a jump's target, from which trends and findings are made anew. */
	LONGEST_LEAD_IN = 60
};

struct delivery {
	struct snapshot *snapshot;
	bool follows_break;
};

/* All zeros is an empty one. */
struct deliveries {
	size_t count;
	struct delivery items[LONGEST_LEAD_IN + 1];
};

/* Shorter where samples are large, so that a jump costs about the same time and memory. */
size_t lead_in_length(const struct snapshot *snapshot);

/* Takes over the snapshot. What no longer fits in its lead-in is dropped. */
void deliveries_push(struct deliveries *queue, struct delivery delivery);
/* Of a queue that is not empty. */
struct delivery deliveries_last(const struct deliveries *queue);
/* False if it is empty. Leaves `is_past` false. */
bool deliveries_take(struct deliveries *queue, struct snapshot **snapshot, struct arrival *arrival);
void deliveries_clear(struct deliveries *queue);
