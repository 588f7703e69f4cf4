/* Parsers for smaps, smaps_rollup and numa_maps. They take a line at a time: the files are huge. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/span.h"
#include "proctop/model/task.h"

enum smaps_figure {
	SMAPS_SIZE,
	SMAPS_RSS,
	SMAPS_PSS,
	SMAPS_USS,
	SMAPS_PSS_ANON,
	SMAPS_PSS_FILE,
	SMAPS_PSS_SHMEM,
	SMAPS_SWAP,
	SMAPS_HUGE, /* transparent or hugetlb */
	SMAPS_HUGETLB_PRIVATE,
	SMAPS_HUGETLB_SHARED,
	SMAPS_FIGURE_COUNT,
};

/* In bytes. All zeros is an empty one. */
struct smaps_sum {
	unsigned present; /* a bit for each figure that was seen */
	int64_t figures[SMAPS_FIGURE_COUNT];
};

/* Adds the line's figure, if it has one that we use. */
void smaps_add_line(struct smaps_sum *sum, struct span line);
void smaps_store(const struct smaps_sum *sum, struct task *draft);

/* The line that opens a mapping. */
struct smaps_area {
	uint64_t start;
	uint64_t end;
	bool is_accessible; /* false for a guard page or a reservation */
	bool is_shared;
	bool has_name;
	struct span name;
};

bool smaps_area_parse(struct span line, struct smaps_area *area);

enum {
	NUMA_NODE_LIMIT = 64
};

/* Adds the bytes that a line of numa_maps has on each node. */
void numa_maps_add_line(struct span line, int64_t bytes_on_node[NUMA_NODE_LIMIT]);
bool numa_maps_start(struct span line, uint64_t *start);
