/* The flame graph's selection and zoom, and where its boxes lie. */
#pragma once

#include "proctop/query/profile.h"

struct ui;

enum {
	BOX_LIMIT = 512
};

struct flame_box {
	uint32_t call;
	uint64_t start; /* the weight to its left */
};

/* The boxes of one line that are wide enough to be seen. */
struct flame_tier {
	size_t count;
	struct flame_box boxes[BOX_LIMIT];
};

/* All zeros is one that is not shown. */
struct flame_graph {
	bool is_shown;
	uint32_t base; /* the call that has the whole width */
	uint32_t selected;
	flame_array flames;
	/* What they were made from. */
	struct profile *profile;
	const struct profile_event *event;
};

/* Back to all zeros. */
void flame_graph_close(struct flame_graph *graph);
/* False unless there is a graph to show. A call keeps its number as the profile grows. */
bool flame_graph_update(struct ui *ui);
/* Lines above the base; -1 if the call does not stand on the base. */
int flame_height(const struct flame_graph *graph, uint32_t call);
int flame_cell_at(const struct ui *ui, uint64_t weight);
void flame_find_tier(const struct ui *ui, int height, struct flame_tier *tier);
/* Replaces a tier by the one above it. */
void flame_climb(const struct ui *ui, struct flame_tier *tier);
