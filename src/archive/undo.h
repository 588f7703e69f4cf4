/* What leads from a snapshot back to the one before it, for one node or several. */
#pragma once

#include "proctop/model/snapshot.h"

struct undo;

/* NULL when memory runs out. */
struct undo *undo_new(const struct snapshot *newer, const struct snapshot *older);
/* These two take NULL too. */
void undo_free(struct undo *undo);
size_t undo_size(const struct undo *undo);

/* `newer` may itself have been made by this. NULL when memory runs out. */
struct snapshot *undo_apply(const struct undo *undo, const struct snapshot *newer);
