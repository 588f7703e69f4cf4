/* Amends a paused sample from a later one, as its source would have while it was the newest. */
#pragma once

#include "proctop/model/snapshot.h"

/* A copy of `paused` that has what it lacked and `later` has. NULL when memory runs out. */
struct snapshot *fill_in(const struct snapshot *paused, const struct snapshot *later);
