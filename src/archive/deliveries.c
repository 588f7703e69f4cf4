#include "deliveries.h"

#include <string.h>

#include "proctop/model/hosts.h"

enum {
	PROCESSES_IN_A_LEAD_IN = 320000
};

size_t lead_in_length(const struct snapshot *snapshot)
{
	const size_t fitting = PROCESSES_IN_A_LEAD_IN / (snapshot_process_count(snapshot) + 1);

	return CLAMP(fitting, 1, LONGEST_LEAD_IN);
}

static struct delivery take_first(struct deliveries *queue)
{
	const struct delivery first = queue->items[0];

	memmove(queue->items, queue->items + 1, --queue->count * sizeof first);
	return first;
}

void deliveries_push(struct deliveries *queue, struct delivery delivery)
{
	const size_t kept = delivery.follows_break ? 0 : lead_in_length(delivery.snapshot);

	while (queue->count > kept) {
		snapshot_drop(take_first(queue).snapshot);
		queue->items[0].follows_break = true;
	}
	queue->items[queue->count++] = delivery;
}

bool deliveries_take(struct deliveries *queue, struct snapshot **snapshot, struct arrival *arrival)
{
	if (!queue->count)
		return false;

	const struct delivery first = take_first(queue);
	*snapshot = first.snapshot;
	*arrival = (struct arrival){ .follows_break = first.follows_break,
				     .is_lead_in = queue->count > 0 };
	return true;
}

void deliveries_clear(struct deliveries *queue)
{
	while (queue->count)
		snapshot_drop(queue->items[--queue->count].snapshot);
}
