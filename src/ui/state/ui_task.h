/* Something slow that the user has asked for, done on a thread. There is one at a time. */
#pragma once

#include <stddef.h>

#include "proctop/base/thread.h"

struct ui;

/* Embed it first in its own data. */
struct ui_task {
	struct async_call call;
	void (*finish)(struct async_call *call, struct ui *ui); /* on the screen's thread */
};

/* Allocates `size` zeroed bytes; NULL, with a message, if that fails or another is under way. */
struct ui_task *ui_task_new(struct ui *ui, size_t size, void (*run)(struct async_call *),
			    void (*finish)(struct async_call *, struct ui *));
void ui_task_start(struct ui *ui, struct ui_task *task);
/* Does nothing unless the task has ended. */
void ui_task_finish(struct ui *ui);
/* Leaves the task to itself, if it is one that would end in `finish`, which is then not called. */
void ui_task_abandon(struct ui *ui, void (*finish)(struct async_call *, struct ui *));
/* Waits briefly for the task, so that saving or a signal just before quitting is not lost. */
void ui_task_leave(struct ui *ui);
