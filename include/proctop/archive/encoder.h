/* Snapshots in, frames out. It does no I/O. */
#pragma once

#include <stdint.h>

#include "proctop/archive/frame.h"
#include "proctop/base/buffer.h"
#include "proctop/model/snapshot.h"

struct encoder;

/*
 * `run` should be unique: see encoder_new_run(). What is pending for one of the `unrecorded`
 * /proc files is written as not recorded. NULL when memory runs out.
 */
struct encoder *encoder_new(uint64_t run, proc_file_set unrecorded);
void encoder_free(struct encoder *encoder);
uint64_t encoder_new_run(void);

/*
 * Adds one frame to `out`, and holds the snapshot until the next. `findings` is their number, or
 * negative. Fails with -ENOMEM or -E2BIG, and then leaves `out` as long as it was.
 */
int encoder_add(struct encoder *encoder, struct snapshot *snapshot, int findings,
		struct buffer *out);

/* Adds a frame of a profile's samples, for a viewer. It fails like encoder_add(). */
int encoder_add_profile(const struct encoder *encoder, const struct profile *profile,
			struct buffer *out);

/* Makes the next frame a full one, as a new file needs. */
void encoder_restart(struct encoder *encoder);
/* Says that a sample has been left out: a reader then sees a gap before the next frame. */
void encoder_skip(struct encoder *encoder);
