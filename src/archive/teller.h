/* Tells the user of gaps, damage and progress, on a descriptor that is not a screen. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/span.h"

struct teller {
	int fd;
	bool shows_progress;
	bool has_line; /* of progress, which the next words must replace */
	int64_t due_ns;
};

/* Progress stays unsaid for a read that is soon over. */
void teller_start(struct teller *teller, int fd, bool shows_progress);
bool teller_is_due(const struct teller *teller);
/* A negative share is an unknown one. */
void teller_progress(struct teller *teller, const char *what, double share);
void teller_clear(struct teller *teller);
void teller_say(struct teller *teller, struct span lines);
