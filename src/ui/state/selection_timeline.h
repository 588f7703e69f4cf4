/* A replay's timeline of the selected processes. It takes reading every sample, on a thread. */
#pragma once

#include "proctop/query/query.h"

struct selection_timeline;

/*
 * Gives CPU in per cent of one CPU, and memory in bytes. Starts anew in `*reading` whenever the
 * selection changes, and never blocks. False where the node's timeline is the one to draw.
 */
bool selection_timeline_get(struct selection_timeline **reading, const struct query *query,
			    struct source *source, struct timeline *timeline);
/* Takes NULL too. Afterwards nothing of the spec is in use. */
void selection_timeline_stop(struct selection_timeline *reading);
