/* Lists that are read only while they are shown, and on the pool: they can be slow, or hang. */
#pragma once

#include <stdint.h>

#include "proctop/model/snapshot.h"

struct collector;

struct detail_lists {
	struct entity_list *lists[LIST_COUNT];
	uint64_t asked_in[LIST_COUNT]; /* the sample */
	struct task_id detail;	       /* whose mappings and files */
	int64_t mappings_cost_ns;
	bool is_reading_remote_io;
};

void detail_lists_dispatch(struct collector *collector);
void detail_lists_publish(const struct detail_lists *detail_lists, struct snapshot *snapshot);
void detail_lists_free(struct detail_lists *detail_lists);
