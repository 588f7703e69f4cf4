/* The profile as a flame graph: a box for each stack, on top of its caller's. */
#pragma once

#include "proctop/query/profile.h"

struct ui;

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
/* False for a key that means nothing here. */
bool flame_graph_handle_key(struct ui *ui, int key);
/* In place of the table. False if it is not shown, or has nothing to show. */
bool flame_graph_draw(struct ui *ui);
