/* Finds frames in a file by their headers alone. Each gives 1, 0 for none, or a negative errno. */
#pragma once

#include "proctop/archive/frame.h"
#include "proctop/base/file_reader.h"

/* A stream may never end, so it is given up after so much with no two samples in a row. */
#define STREAM_JUNK_LIMIT (UINT64_C(64) << 20)

struct frame_position {
	uint64_t offset;
	struct frame_header header;
	uint8_t newer_version; /* of a header that was passed for its version, or 0 */
};

/*
 * The first header from `place->offset` that starts before `limit`. Where there is none, the offset
 * is left where a search would have to go on if the file grew.
 */
int seek_header(struct file_reader *reader, uint64_t limit, struct frame_position *place);

/*
 * The frame whose header is at `place`, as from file_reader_read(); 0 where its end is missing.
 * -EBADMSG for a torn one, which has a later header within it: no more than that is read.
 */
int seek_frame_end(struct file_reader *reader, const struct frame_position *place,
		   struct span *frame);

/* The last frame of a file at or before that time, by bisection. */
int seek_last_until(struct file_reader *reader, int64_t wall_ns, struct frame_position *place);

/* Where decoding has to begin for that frame. */
uint64_t place_full_offset(const struct frame_position *place);
