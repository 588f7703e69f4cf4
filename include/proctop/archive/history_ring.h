/* Gives a source that only goes forward a recent past to seek in, in bounded memory. */
#pragma once

#include "proctop/model/source.h"

enum {
	HISTORY_RING_BYTES = 1024 * 1024,
	HISTORY_RING_BYTES_PER_HOST = 32 * 1024, /* more, for each of several */
	HISTORY_RING_SAMPLES = 3600,
};

/*
 * `inner` stays the caller's, to close after this one. NULL when memory runs out.
 *
 * It has no thread or descriptor of its own: after a seek, and after an advance in the past,
 * take() has the answer at once although `ready_fd` does not say so.
 */
struct source *history_ring_open(struct source *inner);
