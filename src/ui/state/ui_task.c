#include "ui_task.h"

#include <stdlib.h>

#include "proctop/base/clock.h"
#include "state.h"

#define LAST_UI_TASK_NS (250 * NS_PER_MS)

static void free_ui_task(struct async_call *async_call)
{
	free(CONTAINER_OF(async_call, struct ui_task, async_call));
}

struct ui_task *ui_task_new(struct ui *ui, size_t size)
{
	struct ui_task *ui_task = ui->ui_task ? NULL : calloc(1, size);

	if (ui_task)
		ui_task->async_call.destroy = free_ui_task;
	else
		screen_say(ui, STYLE_BAD,
			   ui->ui_task ? "Still busy with the last request." : "Out of memory.");
	return ui_task;
}

void ui_task_start(struct ui *ui, struct ui_task *ui_task)
{
	const int result = async_call_start(&ui_task->async_call);

	if (result < 0)
		screen_say(ui, STYLE_BAD, "Cannot start a thread: %s.", error_name(result));
	else
		ui->ui_task = ui_task;
}

void ui_task_finish(struct ui *ui)
{
	struct ui_task *ui_task = ui->ui_task;

	if (!ui_task || !async_call_is_done(&ui_task->async_call))
		return;
	ui->ui_task = NULL;
	ui_task->finish(ui_task, ui);
	async_call_drop(&ui_task->async_call);
}

void ui_task_leave(struct ui *ui)
{
	if (!ui->ui_task)
		return;
	async_call_await(&ui->ui_task->async_call, LAST_UI_TASK_NS);
	async_call_drop(&ui->ui_task->async_call);
}
