/*
 * Each CPU's records are in order already, so the queue stores them as they come and merges those
 * runs. A stored record is as much of the struct as its kind uses, then the bytes of its span.
 */
#include "proctop/perf/record_queue.h"

#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>

#include "run_heap.h"

#define SAMPLE_SIZE (offsetof(struct record, sample) + sizeof(struct record_sample))

enum {
	/* The processor does not foresee the reads of runs that take turns. */
	PREFETCH_BYTES = 512
};

void record_queue_free(struct record_queue *queue)
{
	buffer_free(&queue->store);
	free(queue->runs.items);
	*queue = (struct record_queue){ 0 };
}

static struct span tail_of(const struct record *record)
{
	if (record->kind == RECORD_SAMPLE)
		return (struct span){ record->sample.stack.at,
				      MAX(record->sample.stack.length,
					  (size_t)record->sample.user.copy_at +
						  record->sample.user.copy_length) };
	if (record->kind == RECORD_MAPPING)
		return record->mapping.path;
	return record->kind == RECORD_NAME ? record->name.text : (struct span){ 0 };
}

static void set_tail(struct record *record, const char *tail)
{
	if (record->kind == RECORD_SAMPLE)
		record->sample.stack.at = tail;
	else if (record->kind == RECORD_MAPPING)
		record->mapping.path.at = tail;
	else if (record->kind == RECORD_NAME)
		record->name.text.at = tail;
}

static size_t head_size(const struct record *record)
{
	return record->kind == RECORD_SAMPLE ? SAMPLE_SIZE : sizeof *record;
}

static size_t stored_size(const struct record *record)
{
	return head_size(record) + roundup(tail_of(record).length, alignof(struct record));
}

static struct record *record_at(const struct record_queue *queue, size_t position)
{
	return (struct record *)(void *)(queue->store.bytes + position);
}

static int compare_places(const void *left, const void *right)
{
	return COMPARE(((const struct record_run *)left)->first,
		       ((const struct record_run *)right)->first);
}

static int compare_times(const void *left, const void *right)
{
	return run_is_before(right, left) - run_is_before(left, right);
}

static void move_run(struct buffer *store, struct record_run *run)
{
	const size_t size = run->end - run->first;

	memmove(store->bytes + store->length, store->bytes + run->first, size);
	run->first = store->length;
	run->end = store->length += size;
}

/* Closes the gaps that the popped records have left. */
static void compact(struct record_queue *queue)
{
	ARRAY_SORT(&queue->runs, compare_places);
	queue->store.length = 0;
	for (size_t i = 0; i < queue->runs.count; i++)
		move_run(&queue->store, &queue->runs.items[i]);
	move_run(&queue->store, &queue->open_run);
	ARRAY_SORT(&queue->runs, compare_times); /* what is sorted is a heap */
}

static bool make_room(struct record_queue *queue, size_t size)
{
	struct buffer *store = &queue->store;

	if (store->capacity - store->length > size)
		return true;
	if (queue->held_bytes < store->length / 3 * 2)
		compact(queue);
	return buffer_reserve(store, size);
}

int record_queue_push(struct record_queue *queue, const struct record *record)
{
	struct record_run *run = &queue->open_run;
	const struct span tail = tail_of(record);
	const size_t size = stored_size(record);

	/* The excess lets a reader copy the whole struct, even of the last sample. */
	if (!make_room(queue, size + sizeof *record))
		return -ENOMEM;

	char *copy = queue->store.bytes + queue->store.length;
	memcpy(copy, record, SAMPLE_SIZE);
	if (record->kind != RECORD_SAMPLE)
		memcpy(copy, record, sizeof *record);

	if (tail.length)
		memcpy(copy + head_size(record), tail.at, tail.length);
	if (run->first < run->end && record->time_ns < queue->last_ns) {
		if (!run_heap_add(&queue->runs, *run))
			return -ENOMEM;
		run->first = run->end;
	}
	if (run->first == run->end)
		run->time_ns = record->time_ns;
	run->end = queue->store.length += size;
	queue->last_ns = record->time_ns;
	queue->held_bytes += size;
	return 0;
}

static inline struct record *take_first(struct record_queue *queue, struct record_run *run)
{
	struct record *record = record_at(queue, run->first);
	const size_t size = stored_size(record);

	__builtin_prefetch((const char *)record + PREFETCH_BYTES);
	set_tail(record, (const char *)record + head_size(record));
	queue->held_bytes -= size;
	run->first += size;
	if (run->first < run->end)
		run->time_ns = record_at(queue, run->first)->time_ns;
	return record;
}

const struct record *record_queue_pop(struct record_queue *queue, uint64_t until_ns)
{
	struct record_run *open = &queue->open_run;
	run_heap *runs = &queue->runs;

	if (open->first < open->end && (!runs->count || run_is_before(open, &runs->items[0])))
		return open->time_ns > until_ns ? NULL : take_first(queue, open);
	if (!runs->count || runs->items[0].time_ns > until_ns)
		return NULL;

	struct record_run top = runs->items[0];
	const struct record *record = take_first(queue, &top);
	if (top.first < top.end)
		run_heap_replace_top(runs, top);
	else
		run_heap_remove_top(runs);
	return record;
}
