/* Snapshots that wait to be taken: the sample to show, after its lead-in. */
#pragma once

#include "proctop/model/source.h"

enum {
	/* Samples before a jump's target, from which trends and findings are made anew. */
	LONGEST_LEAD_IN = 60
};

struct queued_snapshot {
	struct snapshot *snapshot;
	bool follows_break;
};

/* All zeros is an empty one. */
struct snapshot_queue {
	size_t count;
	struct queued_snapshot items[LONGEST_LEAD_IN + 1];
};

/* Shorter where samples are large, so that a jump costs about the same time and memory. */
size_t lead_in_length(const struct snapshot *snapshot);

/* Takes over the snapshot. What no longer fits in its lead-in is dropped. */
void snapshot_queue_push(struct snapshot_queue *queue, struct queued_snapshot item);
/* Of a queue that is not empty. */
struct queued_snapshot snapshot_queue_last(const struct snapshot_queue *queue);
/* False if it is empty. Leaves `is_past` false. */
bool snapshot_queue_take(struct snapshot_queue *queue, struct snapshot **snapshot,
			 struct arrival *arrival);
void snapshot_queue_clear(struct snapshot_queue *queue);
