/* Merging by time. Of two runs with the same time, that with the lower `first` is the earlier. */
#pragma once

#include "proctop/perf/record_queue.h"

static inline bool run_is_before(const struct record_run *a, const struct record_run *b)
{
	return a->time_ns < b->time_ns || (a->time_ns == b->time_ns && a->first < b->first);
}

static inline bool run_heap_add(run_heap *heap, struct record_run run)
{
	size_t at = heap->count;

	if (!ARRAY_PUSH(heap, run))
		return false;
	for (; at && run_is_before(&run, &heap->items[(at - 1) / 2]); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = run;
	return true;
}

static inline void run_heap_replace_top(run_heap *heap, struct record_run run)
{
	size_t at = 0;

	for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
		if (child + 1 < heap->count &&
		    run_is_before(&heap->items[child + 1], &heap->items[child]))
			child++;
		if (!run_is_before(&heap->items[child], &run))
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = run;
}

static inline void run_heap_remove_top(run_heap *heap)
{
	heap->count--;
	run_heap_replace_top(heap, heap->items[heap->count]);
}
