/* The buffer that the kernel fills with records: a page of bookkeeping, then the bytes. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proctop/base/span.h"

enum {
	RING_RECORD_MOST = UINT16_MAX
};

struct ring {
	struct perf_event_mmap_page *control;
	const char *bytes;
	size_t size; /* a power of two */
	uint64_t head;
	uint64_t tail;
};

/* -EPERM where that is more than may be locked in memory. */
int ring_map(struct ring *ring, int fd, size_t size);
/* Takes one that was never mapped too. */
void ring_unmap(struct ring *ring);

/* Marks how far the kernel has written: ring_next() stops there. */
void ring_look(struct ring *ring);
/*
 * One that wraps around the end is put together in `spare`, of RING_RECORD_MOST bytes. The records
 * last until false is returned, which gives their room back to the kernel.
 */
bool ring_next(struct ring *ring, char *spare, struct span *record);
