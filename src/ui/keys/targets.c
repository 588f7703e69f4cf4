#include "targets.h"

#include <errno.h>
#include <string.h>

#include "proctop/model/task_name.h"
#include "ui/draw/draw.h"

enum {
	MOST_NAMED_IN_A_LINE = 3
};

struct action_task {
	struct ui_task ui_task;
	int (*act)(struct task_id task, struct action action);
	struct action action;
	char what[sizeof((struct dialog *)0)->what];
	char whom[TARGETS_TEXT_SIZE];
	int failure; /* the last, and of which task */
	struct task_id failed;
	size_t failures;
	size_t count;
	struct task_id tasks[];
};

const struct task *targets_find(const struct ui *ui, struct task_id id)
{
	const struct task_list *processes = ui->query->interval.now->processes;
	const struct task *process = task_list_find(processes, id.pid, 0);

	return task_list_find_id(process && id.tid ? process->threads : processes, id);
}

bool targets_may_act(struct ui *ui)
{
	const char *reason = ui->options->is_readonly ? "--readonly"
			     : ui->query->interval.is_past
				     ? "these rows show the past"
				     : "these PIDs belong to another machine or namespace";

	if (!ui_may_signal(ui))
		ui_say(ui, STYLE_WARNING, "Signals and other changes are off: %s.", reason);
	return ui_may_signal(ui);
}

const struct row *targets_selected(struct ui *ui)
{
	const struct row *row = ui_selected(ui);

	if (!targets_may_act(ui))
		return NULL;
	if (!row || !row_task(row))
		ui_say(ui, STYLE_WARNING, "Select a process or thread first.");
	else if (task_has_ended(row_task(row)))
		ui_say(ui, STYLE_WARNING, "It has ended.");
	else
		return row;
	return NULL;
}

bool targets_fix(struct ui *ui)
{
	row_id_array *targets = &ui->dialog.targets;
	const bool takes_tags = ui->tags.count && ui_may_signal(ui);
	const struct row *row = takes_tags ? NULL : targets_selected(ui);
	bool ok = true;

	if (!row && !takes_tags)
		return false;
	targets->count = 0;
	if (row) {
		cursor_pin(&ui->cursor);
		ok = ARRAY_PUSH(targets, row_id_of(row));
	}
	for (size_t i = 0; i < ui->tags.count && ok; i++)
		ok = ARRAY_PUSH(targets, ui->tags.items[i]);
	return ui_had_memory(ui, ok);
}

/* A signal always goes to a whole process. Returns the task that is named; NULL if it has ended. */
static const struct task *name_target(const struct ui *ui, enum action_kind kind, size_t index,
				      char *out, size_t size)
{
	const struct task_id id = ui->dialog.targets.items[index].task;
	const bool is_thread = id.tid && kind != ACTION_SIGNAL;
	const struct task *task =
		id.tid && !is_thread ? task_list_find(ui->query->interval.now->processes, id.pid, 0)
				     : targets_find(ui, id);

	if (task)
		string_append(out, size, "%s", task_name(task).text);
	else
		string_append(out, size, "ended %s %d", is_thread ? "thread" : "process",
			      is_thread ? id.tid : id.pid);
	return task;
}

char *targets_describe(const struct ui *ui, enum action_kind kind, char out[TARGETS_TEXT_SIZE])
{
	const size_t count = ui->dialog.targets.count;
	const size_t named = count > MOST_NAMED_IN_A_LINE ? MOST_NAMED_IN_A_LINE - 1 : count;

	out[0] = '\0';
	for (size_t i = 0; i < named; i++) {
		if (i)
			string_append(out, TARGETS_TEXT_SIZE, i + 1 == count ? " and " : ", ");
		name_target(ui, kind, i, out, TARGETS_TEXT_SIZE);
	}
	if (named < count)
		string_append(out, TARGETS_TEXT_SIZE, " and %zu more", count - named);
	return out;
}

static struct action_task *action_task_of(struct async_call *call)
{
	return CONTAINER_OF(call, struct action_task, ui_task.call);
}

static bool repeats_process(const struct action_task *self, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (self->tasks[i].pid == self->tasks[index].pid)
			return true;
	return false;
}

static void run_action(struct async_call *call)
{
	struct action_task *self = action_task_of(call);

	for (size_t i = 0; i < self->count; i++) {
		if (self->action.kind == ACTION_SIGNAL && repeats_process(self, i))
			continue;

		const int result = self->act(self->tasks[i], self->action);
		if (result < 0) {
			self->failure = result;
			self->failed = self->tasks[i];
			self->failures++;
		}
	}
}

static const char *failure_text(const struct action *action, int failure)
{
	if (failure == -ESRCH)
		return "it has ended";
	if (failure == -EPERM && action->kind == ACTION_IO_PRIORITY &&
	    IO_PRIORITY_CLASS(action->argument) == IO_CLASS_REALTIME)
		return "only root may choose real time";
	if (failure == -EPERM)
		return "not permitted: it belongs to another user";
	if (failure == -EACCES && action->kind == ACTION_RENICE)
		return "only root may lower a nice value";
	if (failure == -EINVAL && action->kind == ACTION_AFFINITY)
		return "it is not allowed on any of those CPUs";
	return error_name(failure);
}

static void finish_action(struct async_call *call, struct ui *ui)
{
	const struct action_task *self = action_task_of(call);
	const char *cause = failure_text(&self->action, self->failure);

	if (self->failure == -ERANGE)
		ui_say(ui, STYLE_WARNING,
		       "%d got only some of the %s: the others are offline or outside its cgroup.",
		       task_id_number(self->failed), self->what);
	else if (self->failures && self->count > 1)
		ui_say(ui, STYLE_BAD, "Failed for %zu of %zu, such as %d: %s.", self->failures,
		       self->count, task_id_number(self->failed), cause);
	else if (self->failures)
		ui_say(ui, STYLE_BAD, "Failed for %s: %s.", self->whom, cause);
	else
		ui_say(ui, STYLE_GOOD,
		       self->action.kind == ACTION_SIGNAL ? "Sent %s to %s." : "Set %s for %s.",
		       self->what, self->whom);
}

static void start_action(struct ui *ui)
{
	const row_id_array *targets = &ui->dialog.targets;
	struct ui_task *ui_task = ui_task_new(
		ui, sizeof(struct action_task) + targets->count * sizeof(struct task_id),
		run_action, finish_action);

	if (!ui_task)
		return;

	struct action_task *self = action_task_of(&ui_task->call);
	self->act = ui->source->ops->act;
	self->action = ui->dialog.action;
	memcpy(self->what, ui->dialog.what, sizeof self->what);
	targets_describe(ui, self->action.kind, self->whom);
	for (; self->count < targets->count; self->count++)
		self->tasks[self->count] = targets->items[self->count].task;
	ui->tags.count = 0;
	ui_task_start(ui, ui_task);
}

static void decline(struct ui *ui)
{
	ui_say(ui, STYLE_FAINT, "Nothing was done.");
}

/* Tagged rows may be out of sight, so the question lists them all. */
static void list_targets(struct ui *ui)
{
	const struct user_list *users = ui->query->interval.now->users;

	ui->dialog.entries.count = 0;
	for (size_t i = 0; i < ui->dialog.targets.count; i++) {
		struct entry entry = { 0 };
		const struct task *task =
			name_target(ui, ui->dialog.action.kind, i, entry.label, sizeof entry.label);
		const struct user *user =
			task && task_status(task, FIELD_UID) == STATUS_OK
				? user_list_find(users, (uid_t)task->fields[FIELD_UID])
				: NULL;

		string_printf(entry.note, sizeof entry.note, "%-8s %s",
			      user ? text_chars(user->name) : "",
			      task ? text_chars(task->texts[TEXT_COMMAND]) : "");
		dialog_add(&ui->dialog, entry.label, entry.note, 0, MARK_NONE);
	}
}

static bool scroll_targets(struct ui *ui, int key)
{
	const long page = MAX(ui->dialog.rows - 1, 1);
	const long step = (key == KEY(KEY_DOWN)) - (key == KEY(KEY_UP)) +
			  page * ((key == KEY(KEY_NPAGE)) - (key == KEY(KEY_PPAGE)));

	ui->dialog.top = (size_t)MAX((long)ui->dialog.top + step, 0); /* drawing finds the end */
	return step;
}

void targets_confirm(struct ui *ui, const struct action *action, const char *what)
{
	static const struct dialog_ops question = {
		.kind = DIALOG_CONFIRM,
		.accept = start_action,
		.cancel = decline,
	};
	static const struct dialog_ops question_with_list = {
		.kind = DIALOG_CONFIRM,
		.of_all = PROC_FILE(FROM_CMDLINE),
		.accept = start_action,
		.cancel = decline,
		.key = scroll_targets,
		.update = list_targets,
		.draw = dialog_draw_targets,
	};
	char whom[TARGETS_TEXT_SIZE];

	ui->dialog.action = *action;
	span_copy(span_of(what), ui->dialog.what, sizeof ui->dialog.what);
	dialog_open(ui, ui->tags.count ? &question_with_list : &question,
		    action->kind == ACTION_SIGNAL ? "Send %s to %s?" : "Set %s for %s?", what,
		    targets_describe(ui, action->kind, whom));
}
