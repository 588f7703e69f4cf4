/* Puts records from several CPUs in order of time. Those of one time keep their order. */
#pragma once

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"
#include "proctop/perf/record.h"

/* Records that arrived in order, from `first` up to `end`; the time is that of the first. */
struct record_run {
	uint64_t time_ns;
	size_t first;
	size_t end;
};

/* A binary heap, the earliest on top. */
typedef ARRAY_OF(struct record_run) run_heap;

/* All zeros is an empty one. */
struct record_queue {
	struct buffer store;
	run_heap runs;
	struct record_run open_run; /* the one that still grows */
	uint64_t last_ns;	    /* of the last record pushed */
	size_t held_bytes;
};

void record_queue_free(struct record_queue *queue);

/* Copies the record and what it points to. */
int record_queue_push(struct record_queue *queue, const struct record *record);

/* The earliest record, unless it is later than `until_ns`. It lasts until the next push. */
const struct record *record_queue_pop(struct record_queue *queue, uint64_t until_ns);
