/* The profile view on screen: what it is aimed at, its keys, and its caption. */
#pragma once

#include "ui/state/cursor.h"
#include "ui/state/flame_graph.h"
#include "ui/terminal/paint.h"

/* A row of the profile that has been entered. */
struct entered {
	struct cursor cursor; /* to go back to */
	char name[128];
};

struct profile_view_state {
	char target[128]; /* the title of the sampled row */
	struct entered group;
	struct entered function;
	struct flame_graph flame;

	/* Where `p` was pressed; its levels are still in place. */
	bool can_return;
	size_t depth;
	enum view_id view;
	struct scope scope;
	struct cursor cursor;
};

bool profiling_is_shown(const struct ui *ui);
/* With --perf-data there is no node to show, and no other view. */
bool profiling_is_of_file(const struct ui *ui);

/* Before any change of view. False if there can be none. */
bool profiling_leave_view(struct ui *ui);
/* Sees each key first; true if it took it. */
bool profiling_handle_key(struct ui *ui, int key);

/* Actions of keys. */
void profiling_toggle(struct ui *ui, int unused);
void profiling_toggle_flames(struct ui *ui, int unused);
void profiling_restart(struct ui *ui, int unused);

/* profile_draw.c */
void profile_draw_caption(const struct ui *ui);
/* Why there are no rows. */
void profile_draw_empty(const struct ui *ui, struct pen *pen);
void profile_draw_keys(struct ui *ui, struct pen *pen);
