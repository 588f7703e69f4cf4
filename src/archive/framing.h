/* What the encoder and the decoder must agree on, beyond the header. */
#pragma once

#include "proctop/archive/frame.h"

/* These bound what a small input can make a reader allocate. A writer pads its body to fit. */
enum {
	PLAIN_PER_BODY_BYTE = 64,
	/* The other two hold from one full frame to the next. */
	CHAIN_PLAIN_LIMIT = 1 << 27,
	CHAIN_ROW_LIMIT = 1 << 21,
};

/* What the frames since the last full one have brought, that one included. */
struct chain_weight {
	size_t plain_bytes;
	size_t added_rows;
};

void frame_header_store(const struct frame_header *header, char bytes[FRAME_HEADER_SIZE]);
/* Whether all of the body is there, and has its checksum. */
bool frame_is_whole(const struct frame_header *header, struct span frame);
