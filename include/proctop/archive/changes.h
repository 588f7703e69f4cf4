/* The exact difference between any two snapshots, uncompressed, for use within this process. */
#pragma once

#include "proctop/base/buffer.h"
#include "proctop/model/snapshot.h"

/* Adds to `out` what turns `base`, which may be NULL, into `target`. 0 or -ENOMEM. */
int changes_encode(const struct snapshot *base, const struct snapshot *target, struct buffer *out);

/* Makes the target again, as far as a recording holds it; it shares what it can with `base`. */
int changes_apply(const struct snapshot *base, struct span changes, struct snapshot **target);
