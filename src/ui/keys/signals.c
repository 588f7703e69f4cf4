/* Keys that act on processes. The targets are fixed at the key press, and always confirmed. */
#include <errno.h>
#include <signal.h>

#include "actions.h"

enum {
	LEAST_NICE = -20,
	MOST_NICE = 19,
};

static const struct {
	int number;
	const char *name;
	const char *effect;
} signals[] = {
	{ SIGTERM, "SIGTERM", "Ask it to end" },
	{ SIGKILL, "SIGKILL", "End it at once, with no clean-up" },
	{ SIGINT, "SIGINT", "Interrupt, as Ctrl-C does" },
	{ SIGHUP, "SIGHUP", "Hang up; many daemons reload" },
	{ SIGSTOP, "SIGSTOP", "Stop it until SIGCONT" },
	{ SIGCONT, "SIGCONT", "Let a stopped process go on" },
	{ SIGQUIT, "SIGQUIT", "End it with a core dump; Java prints its stacks" },
	{ SIGUSR1, "SIGUSR1", "Whatever the program makes of it" },
	{ SIGUSR2, "SIGUSR2", "Whatever the program makes of it" },
	{ SIGABRT, "SIGABRT", "Abort it with a core dump" },
	{ SIGTSTP, "SIGTSTP", "Stop it, as Ctrl-Z does" },
	{ SIGALRM, "SIGALRM", "A timer has run out" },
	{ SIGWINCH, "SIGWINCH", "The window has changed its size" },
};

struct action_task {
	struct ui_task ui_task;
	int (*act)(struct task_id task, struct action action);
	struct action action;
	char whom[160];
	int failure;
	size_t failures;
	size_t count;
	struct task_id tasks[];
};

static const struct task *find_task(const struct ui *ui, struct task_id id)
{
	const struct task_list *processes = ui->query->interval.now->processes;
	const struct task *process = task_list_find(processes, id.pid, 0);

	return task_list_find_id(process && id.tid ? process->threads : processes, id);
}

void signals_prune_tags(struct ui *ui)
{
	for (size_t i = ui->tags.count; i > 0 && !ui->query->interval.is_past; i--)
		if (!find_task(ui, ui->tags.items[i - 1].task))
			row_ids_toggle(&ui->tags, ui->tags.items[i - 1]);
}

static const struct row *selected_task(struct ui *ui)
{
	const struct row *row = ui_selected(ui);

	if (ui->options->is_readonly)
		ui_say(ui, STYLE_WARNING, "Signals and renice are off: --readonly.");
	else if (ui->query->interval.is_past)
		ui_say(ui, STYLE_WARNING,
		       "Signals and renice are off: these rows are of the past.");
	else if (!ui_may_signal(ui))
		ui_say(ui, STYLE_WARNING,
		       "Signals and renice are off: these are not this machine's own PIDs.");
	else if (!row || !row_task(row))
		ui_say(ui, STYLE_WARNING, "Select a process or thread first.");
	else
		return row;
	return NULL;
}

void signals_tag(struct ui *ui)
{
	const struct row *row = selected_task(ui);

	if (row && ui_had_memory(ui, row_ids_toggle(&ui->tags, row_id_of(row))))
		navigate_rows(ui, 1);
}

static bool fix_targets(struct ui *ui)
{
	row_id_array *targets = &ui->dialog.targets;
	const bool takes_tags = ui->tags.count && ui_may_signal(ui);
	const struct row *row = takes_tags ? NULL : selected_task(ui);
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

/* A signal always goes to a whole process. */
static char *describe_targets(const struct ui *ui, enum action_kind kind, char *out, size_t size)
{
	const row_id_array *targets = &ui->dialog.targets;
	const struct task_id id = targets->items[0].task;
	const struct task *task =
		kind == ACTION_SIGNAL && id.tid
			? task_list_find(ui->query->interval.now->processes, id.pid, 0)
			: find_task(ui, id);
	const bool is_thread = id.tid && kind == ACTION_RENICE;

	if (targets->count > 1)
		return string_printf(out, size, "%zu tagged tasks", targets->count);
	return string_printf(out, size, "%s%d (%s)", is_thread ? "thread " : "",
			     is_thread ? id.tid : id.pid,
			     task ? text_chars(task->texts[TEXT_NAME]) : "ended");
}

static const char *signal_name(int number)
{
	size_t i = 0;

	while (signals[i].number != number)
		i++;
	return signals[i].name;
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
			self->failures++;
		}
	}
}

static const char *failure_text(const struct action_task *self)
{
	if (self->failure == -ESRCH)
		return "it has ended";
	if (self->failure == -EPERM)
		return "not permitted: it is another user's";
	if (self->failure == -EACCES && self->action.kind == ACTION_RENICE)
		return "only root may lower a nice value";
	return error_name(self->failure);
}

static void finish_action(struct async_call *call, struct ui *ui)
{
	const struct action_task *self = action_task_of(call);

	if (self->failures && self->count > 1)
		ui_say(ui, STYLE_BAD, "Failed for %zu of %s: %s.", self->failures, self->whom,
		       failure_text(self));
	else if (self->failures)
		ui_say(ui, STYLE_BAD, "Failed for %s: %s.", self->whom, failure_text(self));
	else if (self->action.kind == ACTION_SIGNAL)
		ui_say(ui, STYLE_GOOD, "Sent %s to %s.", signal_name(self->action.argument),
		       self->whom);
	else
		ui_say(ui, STYLE_GOOD, "Set nice %d for %s.", self->action.argument, self->whom);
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
	describe_targets(ui, self->action.kind, self->whom, sizeof self->whom);
	for (; self->count < targets->count; self->count++)
		self->tasks[self->count] = targets->items[self->count].task;
	ui->tags.count = 0;
	ui_task_start(ui, ui_task);
}

static void decline(struct ui *ui)
{
	ui_say(ui, STYLE_FAINT, "Nothing was done.");
}

static void confirm(struct ui *ui, struct action action)
{
	static const struct dialog_ops question = { .kind = DIALOG_CONFIRM,
						    .accept = start_action,
						    .cancel = decline };
	char whom[160];

	ui->dialog.action = action;
	describe_targets(ui, action.kind, whom, sizeof whom);
	if (action.kind == ACTION_SIGNAL)
		dialog_open(ui, &question, "Send %s to %s?", signal_name(action.argument), whom);
	else
		dialog_open(ui, &question, "Set nice %d for %s?", action.argument, whom);
}

static void accept_signal(struct ui *ui)
{
	confirm(ui, (struct action){ ACTION_SIGNAL, (int)dialog_entry(&ui->dialog)->value });
}

void signals_pick(struct ui *ui)
{
	static const struct dialog_ops menu = {
		.kind = DIALOG_MENU,
		.hint = "Enter chooses  type a name or number  Esc cancels",
		.accept = accept_signal,
	};
	char text[160];

	if (!fix_targets(ui))
		return;
	dialog_open(ui, &menu, "Signal for %s",
		    describe_targets(ui, ACTION_SIGNAL, text, sizeof text));
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		dialog_add(&ui->dialog,
			   string_printf(text, sizeof text, "%d %s", signals[i].number,
					 signals[i].name),
			   signals[i].effect, signals[i].number, MARK_NONE);
}

static bool typed_nice(const struct ui *ui, int64_t *nice)
{
	struct span text = span_trim(span_of(ui->dialog.input));

	span_strip_prefix(&text, "+");
	return span_to_i64(text, nice) && *nice >= LEAST_NICE && *nice <= MOST_NICE;
}

static void offer_nice(struct ui *ui, int64_t nice)
{
	char text[8];

	dialog_set_input(&ui->dialog, string_printf(text, sizeof text, "%d",
						    (int)CLAMP(nice, LEAST_NICE, MOST_NICE)));
}

static bool nice_key(struct ui *ui, int key)
{
	int64_t nice;

	if (key != F(7) && key != F(8))
		return false;
	if (typed_nice(ui, &nice))
		offer_nice(ui, nice + (key == F(8) ? 1 : -1));
	return true;
}

static void accept_nice(struct ui *ui)
{
	int64_t nice;

	if (typed_nice(ui, &nice))
		confirm(ui, (struct action){ ACTION_RENICE, (int)nice });
	else
		ui_say(ui, STYLE_BAD, "'%s' is no nice value: they run from -20 to 19.",
		       ui->dialog.input);
}

void signals_renice(struct ui *ui, int step)
{
	static const struct dialog_ops prompt = {
		.kind = DIALOG_PROMPT,
		.hint = "F7 less  F8 more  Enter",
		.accept = accept_nice,
		.key = nice_key,
	};
	char whom[160];

	if (!fix_targets(ui))
		return;

	const struct task *task = find_task(ui, ui->dialog.targets.items[0].task);
	dialog_open(ui, &prompt, "Nice value for %s",
		    describe_targets(ui, ACTION_RENICE, whom, sizeof whom));
	offer_nice(ui, (task ? task->fields[FIELD_NICE] : 0) + step);
}
