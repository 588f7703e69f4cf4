/* Something slow that the user has asked for, done on a thread. There is one at a time. */
#pragma once

#include <stddef.h>

#include "proctop/base/thread.h"

struct ui;

/* Embed it first in its own data. */
struct chore {
	struct errand errand;
	void (*finish)(struct chore *chore, struct ui *ui);
};

/* Allocates `size` zeroed bytes; NULL, with a message, if that fails or another is under way. */
struct chore *chore_new(struct ui *ui, size_t size);
void chore_start(struct ui *ui, struct chore *chore);
/* Does nothing unless one has ended. */
void chore_finish(struct ui *ui);
/* Gives the one under way a moment, so that saving or a signal just before quitting is not lost. */
void chore_leave(struct ui *ui);
