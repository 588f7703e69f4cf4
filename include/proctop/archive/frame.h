/* A recording is a run of frames. A frame's header can be read without its body: doc/format.md. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proctop/base/span.h"
#include "proctop/model/timeline.h"

enum {
	FRAME_VERSION = 1,
	FRAME_HEADER_SIZE = 56,
	FRAME_BODY_LIMIT = 1 << 27,
	/* At least one sample in so many has a full frame. */
	FRAME_FULL_EVERY = 60,
};

/* Frames of any other kind are from a newer version, and can be skipped. */
enum frame_kind {
	FRAME_FULL = 1, /* needs nothing that comes before it */
	FRAME_CHANGES = 2,
	FRAME_PROFILE = 3, /* only from an agent, and no part of the sequence */
};

struct frame_header {
	uint8_t version;
	uint8_t kind;	   /* of enum frame_kind */
	bool is_amendment; /* adds to the sample of the frame before */
	struct frame_summary frame_summary;
	uint32_t body_size;
	uint32_t plain_size; /* of the body once it is decompressed */
	uint32_t body_checksum;
	uint32_t sequence;   /* of the frames of its run, from 0 */
	uint32_t since_full; /* bytes from the start of its full frame to its own start */
	/* Tells one start of a recorder from another. No rate can span two runs. */
	uint64_t run;
	int64_t wall_ns;
};

/*
 * Reads the header at the start of `bytes`. Fails with -EAGAIN if they are too few to tell, with
 * -EPROTONOSUPPORT for a sound header of another version, and otherwise with -EBADMSG.
 */
int frame_header_parse(struct span bytes, struct frame_header *header);

/*
 * Finds the first header in `bytes`, and returns what frame_header_parse() does at *offset. With
 * -EAGAIN there is none, and a search of more bytes has to start again at *offset.
 */
int frame_header_find(struct span bytes, size_t *offset, struct frame_header *header);

static inline size_t frame_size(const struct frame_header *header)
{
	return (size_t)FRAME_HEADER_SIZE + header->body_size;
}
