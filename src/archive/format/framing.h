/* What the encoder and the decoder must agree on, beyond the header. */
#pragma once

#include "proctop/archive/frame.h"

/* These bound what a small input can make a reader allocate. A writer pads its body to fit. */
enum {
	PLAIN_PER_BODY_BYTE = 64,
	/* The rest hold from one full frame to the next. */
	CHAIN_PLAIN_LIMIT = 1 << 27,
	CHAIN_ROW_LIMIT = 1 << 21,
	/* A row takes a kilobyte to hold and show. So many need a byte of body, others more. */
	CHAIN_CHEAP_ROWS = 1 << 17,
	BYTES_PER_DEAR_ROW = 32,
};

/* What the frames since the last full one have brought, that one included. */
struct chain_weight {
	size_t plain_bytes;
	size_t added_rows;
};

/* The least size of a body that adds so many rows to the chain; and the inverse. */
size_t chain_price_of_rows(const struct chain_weight *before, size_t rows);
size_t chain_rows_for(const struct chain_weight *before, size_t body_size);

void frame_header_store(const struct frame_header *header, char bytes[FRAME_HEADER_SIZE]);
/* Whether all of the body is there, and has its checksum. */
bool frame_is_whole(const struct frame_header *header, struct span frame);

/* Whether it directly follows the other in one run. Here and below, all zeros is no frame. */
bool frame_follows(const struct frame_header *header, const struct frame_header *before);
/* How many of their run lie between them; 0 where that is not known. */
uint32_t frames_between(const struct frame_header *header, const struct frame_header *before);
