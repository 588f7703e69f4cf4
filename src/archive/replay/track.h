/* One host's samples in the order of time, over all its files and boots. */
#pragma once

#include "archive/format/seeking.h"
#include "file_index.h"
#include "proctop/archive/decoder.h"

struct track {
	struct indexed_file *files;
	size_t file_count;
	struct buffer *news; /* a line for each gap and loss */
	struct decoder *decoder;

	struct indexed_file *file; /* that is being played; NULL before the first */
	struct frame_position place;
	struct frame_header header; /* of the last frame that was used; all zeros for none */
	int64_t floor_ns;	    /* samples up to this time came from another file */
	struct loss loss;	    /* since that frame */
	/* Where a sample last followed another, and how many frames have been read since. */
	uint64_t progress_offset;
	uint64_t idle_frames;
	uint64_t told_end; /* where this file was last said to break off */

	struct snapshot *before; /* NULL where no rate may lead to `now` */
	struct snapshot *now;
	struct snapshot *ahead; /* after track_peek() */
	bool ahead_continues;
	struct buffer ahead_news;
};

int track_init(struct track *track, struct indexed_file *files, size_t count, struct buffer *news);
void track_free(struct track *track);

/* 1 if there is a sample `ahead`, 0 if there is none so far, or -ENOMEM. */
int track_peek(struct track *track);
/* Makes the one ahead `now`. */
void track_take(struct track *track);

/* Goes back or on to at least `lead` samples before that time, or to the start. No streams. */
int track_wind(struct track *track, int64_t wall_ns, size_t lead);
