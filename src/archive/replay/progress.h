/* Tells the user of gaps, damage and progress, on a descriptor that is not a screen. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/span.h"

struct progress {
	int fd;
	bool shows_progress;
	bool has_line; /* of progress, which the next words must replace */
	int64_t due_ns;
};

/* Progress stays unsaid for a read that is soon over. */
void progress_start(struct progress *progress, int fd, bool shows_progress);
bool progress_is_due(const struct progress *progress);
/* A negative share is an unknown one. */
void progress_show(struct progress *progress, const char *what, double share);
void progress_clear(struct progress *progress);
void progress_say(struct progress *progress, struct span lines);
