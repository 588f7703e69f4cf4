/* The body of a profile frame, before compression: doc/profile.md. */
#pragma once

#include "proctop/base/buffer.h"
#include "proctop/model/profile.h"

enum {
	/* Of such a body, and of the frames that wait in a decoder. */
	PROFILE_BYTE_LIMIT = 1 << 24,
};

void profile_body_write(const struct profile *profile, struct buffer *out);
/* Every place in the result is valid, whatever the bytes. Fails with -EBADMSG or -ENOMEM. */
int profile_body_read(struct span plain, struct profile **profile);
