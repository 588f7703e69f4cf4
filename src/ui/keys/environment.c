/* The page with a process's environment. It is read on request alone, and enters no snapshot. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "actions.h"
#include "proctop/model/task_name.h"

struct environment_task {
	struct ui_task ui_task;
	int (*read_environment)(struct task_id process, struct buffer *variables);
	struct task_id process;
	struct buffer page;
};

static struct environment_task *environment_task_of(struct async_call *call)
{
	return CONTAINER_OF(call, struct environment_task, ui_task.call);
}

static void destroy_task(struct async_call *call)
{
	buffer_free(&environment_task_of(call)->page);
	free(environment_task_of(call));
}

static void add_clean(struct buffer *page, struct span raw, const char *end)
{
	const size_t length = utf8_clean(raw, NULL, 0);

	if (buffer_reserve(page, length))
		page->length += utf8_clean(raw, page->bytes + page->length, length + 1);
	buffer_add(page, end);
}

static int compare_variables(const void *left, const void *right)
{
	const struct span *a = left;
	const struct span *b = right;
	struct span names[] = { *a, *b };
	const struct span first = span_cut(&names[0], '=');
	const struct span second = span_cut(&names[1], '=');
	const int order = memcmp(first.at, second.at, MIN(first.length, second.length));

	return order ? order : COMPARE(first.length, second.length);
}

static void list_variables(struct span rest, struct buffer *page)
{
	ARRAY_OF(struct span) variables = { 0 };

	while (rest.length) {
		const struct span variable = span_cut(&rest, '\0');

		page->failed |= variable.length && !ARRAY_PUSH(&variables, variable);
	}
	ARRAY_SORT(&variables, compare_variables);
	for (size_t i = 0; i < variables.count; i++) {
		add_clean(page, span_cut(&variables.items[i], '='), "\t");
		add_clean(page, variables.items[i], "\n");
	}
	if (!variables.count)
		buffer_add(page, "\tIt is empty.\n");
	free(variables.items);
}

static void run_read(struct async_call *call)
{
	struct environment_task *self = environment_task_of(call);
	struct buffer variables = { 0 };
	const int result = self->read_environment(self->process, &variables);

	if (result == -EFBIG)
		buffer_printf(&self->page, "\tOnly its first %s are shown.\n",
			      units_bytes((double)variables.length, MEMORY_UNIT_AUTO).text);
	if (result == 0 || result == -EFBIG)
		list_variables(buffer_span(&variables), &self->page);
	else if (error_is_denial(result))
		buffer_add(&self->page, "\tOnly the process's owner and root may read it.\n");
	else if (result == -ESRCH)
		buffer_add(&self->page, "\tThe process has ended, or is a kernel thread.\n");
	else
		buffer_printf(&self->page, "\tIt cannot be read: %s.\n", error_name(result));
	buffer_free(&variables);
}

static void close_page(struct ui *ui);

static const struct dialog_ops page = {
	.kind = DIALOG_PAGE,
	.hint = PAGE_HINT,
	.cancel = close_page,
};

static void finish_read(struct async_call *call, struct ui *ui)
{
	struct environment_task *self = environment_task_of(call);
	const struct buffer waiting = ui->dialog.page;

	if (ui->dialog.ops != &page)
		return;
	ui->dialog.page = self->page;
	self->page = waiting;
}

/* The read hangs while the process's memory is locked, and must not hold up a signal to it. */
static void close_page(struct ui *ui)
{
	ui_task_abandon(ui, finish_read);
}

void environment_open(struct ui *ui)
{
	const struct row *row = ui_selected(ui);
	const struct snapshot *now = ui->query->interval.now;

	if (!row || !row_task(row)) {
		ui_say(ui, STYLE_WARNING, "Select a process first.");
		return;
	}
	if (ui->source->is_recorded || ui->query->interval.is_past || !now->is_local) {
		ui_say(ui, STYLE_WARNING,
		       "An environment can be shown only live, on its own node.");
		return;
	}

	struct ui_task *ui_task =
		ui_task_new(ui, sizeof(struct environment_task), run_read, finish_read);
	if (!ui_task)
		return;

	struct environment_task *self = environment_task_of(&ui_task->call);
	const struct task *process = row->members[0].process;
	ui_task->call.destroy = destroy_task;
	self->read_environment = ui->source->ops->read_environment;
	self->process = process->id;
	ui_task_start(ui, ui_task);
	if (!ui->task)
		return;
	cursor_pin(&ui->cursor);
	dialog_open(ui, &page, "Environment of %s, as it was at its start",
		    task_name(process).text);
	buffer_add(&ui->dialog.page, "\tReading...\n");
}
