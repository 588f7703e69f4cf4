/* Gives each node of the query's snapshot its interval, processes, trends and summary. */
#pragma once

#include "proctop/query/query.h"

/* Makes room for all that nodes_update() will need for this snapshot. */
int nodes_reserve(struct query *query, const struct snapshot *snapshot);
/* After `query->frame` has changed. `is_new` is false for more of the last sample. */
void nodes_update(struct query *query, bool is_new);
void nodes_free(struct query *query);
