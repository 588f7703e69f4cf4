/* What the screen does only where there are several nodes. */
#pragma once

#include "ui/state/state.h"

bool hosts_are_several(const struct ui *ui);
/* The one node that the screen is about; NULL where it is about several, or none yet. */
const struct query_node *hosts_focus(const struct ui *ui);

/* "16 nodes, 1 down". */
void hosts_draw_count(const struct ui *ui, struct pen *pen);
/* The CPU use of each node. */
void hosts_draw_strip(const struct ui *ui, struct pen pen);

/* Narrows every view to the row's node, until hosts_leave(). */
void hosts_enter(struct ui *ui, const struct row *row);
void hosts_leave(struct ui *ui);

/* Adds the users of all nodes to the open menu, each name once. */
void hosts_offer_users(struct ui *ui);
