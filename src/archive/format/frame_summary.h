/* The three figures in a frame's header. */
#pragma once

#include "proctop/model/snapshot.h"
#include "proctop/model/timeline.h"

/* `before` is the previous sample, or NULL. `findings` is negative where they are not known. */
struct frame_summary frame_summary_of(const struct snapshot *before, const struct snapshot *now,
				      int findings);
