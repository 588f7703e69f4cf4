/* Lists that are read only while they are shown, and on the pool: they can be slow, or hang. */
#pragma once

#include <stdint.h>

#include "proctop/model/snapshot.h"

struct collector;

struct listings {
	struct item_list *lists[LIST_COUNT];
	uint64_t asked_in[LIST_COUNT]; /* the sample */
	struct task_id detail;	       /* whose mappings and files */
	int64_t mappings_cost_ns;
	bool is_reading_remote_io;
};

void listings_dispatch(struct collector *collector);
void listings_publish(const struct listings *listings, struct snapshot *snapshot);
void listings_free(struct listings *listings);
