/* Something slow that the user has asked for, done on a thread. There is one at a time. */
#pragma once

#include <stddef.h>

#include "proctop/base/thread.h"

struct ui;

/* Embed it first in its own data. */
struct ui_task {
	struct async_call async_call;
	void (*finish)(struct ui_task *ui_task, struct ui *ui);
};

/* Allocates `size` zeroed bytes; NULL, with a message, if that fails or another is under way. */
struct ui_task *ui_task_new(struct ui *ui, size_t size);
void ui_task_start(struct ui *ui, struct ui_task *ui_task);
/* Does nothing unless one has ended. */
void ui_task_finish(struct ui *ui);
/* Gives the one under way a moment, so that saving or a signal just before quitting is not lost. */
void ui_task_leave(struct ui *ui);
