/* Bytes in, snapshots out. It does no I/O, and keeps little more than the last snapshot. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/archive/frame.h"
#include "proctop/base/error.h"
#include "proctop/model/snapshot.h"

struct decoder;

/* What was skipped between two snapshots; all zeros if nothing was. */
struct loss {
	uint64_t offset; /* among the bytes that were fed */
	uint64_t bytes;
	uint32_t frames;  /* missing from the run; 0 where that is not known */
	int64_t after_ns; /* wall times of the snapshots around it; 0 where there is none */
	int64_t before_ns;
	bool is_preamble;      /* no header came before it or in it: a login banner, for one */
	uint8_t newer_version; /* of frames that were skipped for their version, or 0 */
	char last_line[120];   /* the last line of a preamble, cleaned */
};

struct decoded {
	struct snapshot *snapshot; /* the caller's to drop */
	struct frame_header header;
	bool follows_break; /* it is the first, is of another run, or follows a loss */
	struct loss loss;
};

/* NULL when memory runs out. */
struct decoder *decoder_new(void);
void decoder_free(struct decoder *decoder);
/* Forgets everything, so that it can go on at a full frame elsewhere. */
void decoder_reset(struct decoder *decoder);

/*
 * For a caller that finds frames itself: decodes one, header and all. Records that did not change
 * are shared with the snapshot before. -ENOLINK for changes that do not follow the last decoded
 * frame, -ENOMSG for a kind to skip, -EBADMSG for damage, -EPROTONOSUPPORT or -ENOMEM.
 */
int decoder_frame(struct decoder *decoder, struct span frame, struct snapshot **snapshot);

/* For a stream: copies its next bytes, cut anywhere. 0 or -ENOMEM. */
int decoder_feed(struct decoder *decoder, struct span bytes);
/* Says that no more bytes will come, so that a torn frame is not waited for. */
void decoder_end(struct decoder *decoder);
/* 1 and the next snapshot, 0 if that takes more bytes, or -ENOMEM. It skips what is damaged. */
int decoder_next(struct decoder *decoder, struct decoded *decoded);
/*
 * 1 and the oldest profile that decoder_next() has passed, 0 for none, -EBADMSG or -ENOMEM. Only a
 * few can wait: further ones are skipped as damage.
 */
int decoder_take_profile(struct decoder *decoder, struct profile **profile);
/* What has been skipped since the last snapshot. */
const struct loss *decoder_loss(const struct decoder *decoder);

/* One line for the user, with times in the local zone. */
void loss_describe(const struct loss *loss, struct error *message);
