#pragma once

#include "proctop/archive/frame.h"
#include "proctop/model/snapshot.h"

/* `before` is the previous sample, or NULL. `findings` is negative where they are not known. */
struct frame_glance glance_of(const struct snapshot *before, const struct snapshot *now,
			      int findings);
