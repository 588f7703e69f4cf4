#include "ui_task.h"

#include <stdlib.h>

#include "proctop/base/clock.h"
#include "state.h"

#define LAST_UI_TASK_NS (250 * NS_PER_MS)

static void free_ui_task(struct async_call *call)
{
	free(CONTAINER_OF(call, struct ui_task, call));
}

struct ui_task *ui_task_new(struct ui *ui, size_t size, void (*run)(struct async_call *),
			    void (*finish)(struct async_call *, struct ui *))
{
	struct ui_task *task = ui->task ? NULL : calloc(1, size);

	if (task)
		*task = (struct ui_task){ { .run = run, .destroy = free_ui_task }, finish };
	else
		ui_say(ui, STYLE_BAD,
		       ui->task ? "Still busy with the last request." : "Out of memory.");
	return task;
}

void ui_task_start(struct ui *ui, struct ui_task *task)
{
	const int result = async_call_start(&task->call);

	if (result < 0)
		ui_say(ui, STYLE_BAD, "Cannot start a thread: %s.", error_name(result));
	else
		ui->task = task;
}

void ui_task_finish(struct ui *ui)
{
	struct ui_task *task = ui->task;

	if (!task || !async_call_is_done(&task->call))
		return;
	ui->task = NULL;
	task->finish(&task->call, ui);
	async_call_drop(&task->call);
}

void ui_task_abandon(struct ui *ui, void (*finish)(struct async_call *, struct ui *))
{
	if (!ui->task || ui->task->finish != finish)
		return;
	async_call_drop(&ui->task->call);
	ui->task = NULL;
}

void ui_task_leave(struct ui *ui)
{
	if (!ui->task)
		return;
	async_call_await(&ui->task->call, LAST_UI_TASK_NS);
	async_call_drop(&ui->task->call);
}
