/* What leads from a snapshot back to the one before it, for one node or several. */
#pragma once

#include "proctop/model/snapshot.h"

struct reverse_delta;

/* NULL when memory runs out. */
struct reverse_delta *reverse_delta_new(const struct snapshot *newer, const struct snapshot *older);
/* These two take NULL too. */
void reverse_delta_free(struct reverse_delta *delta);
size_t reverse_delta_size(const struct reverse_delta *delta);

/* `newer` may itself have been made by this. NULL when memory runs out. */
struct snapshot *reverse_delta_apply(const struct reverse_delta *delta,
				     const struct snapshot *newer);
