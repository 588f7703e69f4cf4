/* Merges the hosts' tracks by time. Its calls read files, and may block. */
#pragma once

#include "snapshot_queue.h"
#include "track.h"

struct player {
	struct file_index index;
	struct progress progress;
	struct buffer news; /* a line for each gap and loss, for the caller to empty */
	int64_t begin_ns;   /* only for progress */
	int64_t end_ns;	    /* no later sample is played */

	ARRAY_OF(struct track) tracks;
	struct text *absence;
	uint64_t samples;
	size_t lead;
	int64_t step_ns; /* the shortest interval among the hosts */
};

/* Once the file index has been filled. */
int player_init(struct player *player);
void player_free(struct player *player);

/* Both add to `out`, and give 1, 0 if there is no sample, or -ENOMEM. */
int player_step(struct player *player, struct snapshot_queue *out);
/* With a stream it can only go on from where it is. */
int player_seek(struct player *player, int64_t wall_ns, enum seek_kind kind,
		struct snapshot_queue *out);
