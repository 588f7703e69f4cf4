#include "snapshot_queue.h"

#include <string.h>

#include "proctop/model/hosts.h"

enum {
	ROWS_IN_A_LEAD_IN = 320000
};

static size_t rows_of_node(const struct snapshot *node)
{
	const struct task_list *processes = node->processes;
	size_t rows = node->counters ? node->counters->count : 0;

	rows += processes ? processes->count : 0;
	for (size_t i = 0; processes && !processes->has_no_threads && i < processes->count; i++)
		rows += processes->tasks[i]->threads ? processes->tasks[i]->threads->count : 0;
	for (enum list_id id = 0; id < LIST_COUNT; id++)
		rows += node->lists[id] ? node->lists[id]->all.count : 0;
	return rows + (node->users ? node->users->count : 0);
}

static size_t rows_of(const struct snapshot *snapshot)
{
	size_t rows = rows_of_node(snapshot);

	for (size_t i = 0; snapshot->hosts && i < snapshot->hosts->count; i++)
		if (snapshot->hosts->hosts[i].now)
			rows += rows_of_node(snapshot->hosts->hosts[i].now);
	return rows;
}

size_t lead_in_length(const struct snapshot *snapshot)
{
	const size_t fitting = ROWS_IN_A_LEAD_IN / (rows_of(snapshot) + 1);

	return CLAMP(fitting, 1, LONGEST_LEAD_IN);
}

static struct queued_snapshot take_first(struct snapshot_queue *queue)
{
	const struct queued_snapshot first = queue->items[0];

	memmove(queue->items, queue->items + 1, --queue->count * sizeof first);
	return first;
}

void snapshot_queue_push(struct snapshot_queue *queue, struct queued_snapshot item)
{
	const size_t kept = item.follows_break || !queue->count ? 0 : lead_in_length(item.snapshot);

	while (queue->count > kept) {
		snapshot_drop(take_first(queue).snapshot);
		queue->items[0].follows_break = true;
	}
	queue->items[queue->count++] = item;
}

struct queued_snapshot snapshot_queue_last(const struct snapshot_queue *queue)
{
	return queue->items[queue->count - 1];
}

bool snapshot_queue_take(struct snapshot_queue *queue, struct snapshot **snapshot,
			 struct arrival *arrival)
{
	if (!queue->count)
		return false;

	const struct queued_snapshot first = take_first(queue);
	*snapshot = first.snapshot;
	*arrival = (struct arrival){ .follows_break = first.follows_break,
				     .is_lead_in = queue->count > 0 };
	return true;
}

void snapshot_queue_clear(struct snapshot_queue *queue)
{
	while (queue->count)
		snapshot_drop(queue->items[--queue->count].snapshot);
}
