/* Keys that set a task's nice value, its CPUs and its I/O priority. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/number_list.h"
#include "targets.h"

enum {
	LEAST_NICE = -20,
	MOST_NICE = 19,
};

/* NULL if it has ended. */
static const struct task *first_target(const struct ui *ui)
{
	return targets_find(ui, ui->dialog.targets.items[0].task);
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
	char what[16];
	int64_t nice;

	if (typed_nice(ui, &nice))
		targets_confirm(ui, &(struct action){ ACTION_RENICE, .argument = (int)nice },
				string_printf(what, sizeof what, "nice %d", (int)nice));
	else
		ui_say(ui, STYLE_BAD, "'%s' is not a nice value: type one from -20 to 19.",
		       ui->dialog.input);
}

void scheduling_renice(struct ui *ui, int step)
{
	static const struct dialog_ops prompt = {
		.kind = DIALOG_PROMPT,
		.hint = "F7 less  F8 more  Enter",
		.accept = accept_nice,
		.key = nice_key,
	};
	char whom[TARGETS_TEXT_SIZE];

	if (!targets_fix(ui))
		return;

	const struct task *task = first_target(ui);
	dialog_open(ui, &prompt, "Nice value for %s", targets_describe(ui, ACTION_RENICE, whom));
	offer_nice(ui, (task ? task->fields[FIELD_NICE] : 0) + step);
}

/* It is read only once the prompt is open. */
static void offer_present_cpus(struct ui *ui)
{
	const struct task *task = first_target(ui);

	if (task && ui->dialog.is_untouched && ui->dialog.targets.count == 1)
		dialog_set_input(&ui->dialog, text_chars(task->texts[TEXT_CPUS_ALLOWED]));
}

static void accept_cpus(struct ui *ui)
{
	const struct span typed = span_trim_typed(span_of(ui->dialog.input));
	struct action action = { .kind = ACTION_AFFINITY };
	char what[sizeof ui->dialog.what] = "all CPUs";
	int_array cpus = { 0 };

	if (!span_is_any_case(typed, "all")) {
		const int result = number_list_parse(typed, HIGHEST_CPU, &cpus);

		free(cpus.items);
		if (ui_had_memory(ui, result != -ENOMEM) && result < 0)
			ui_say(ui, STYLE_BAD,
			       "'%s' is not a list of CPUs: type one such as 0,2-5, or all.",
			       ui->dialog.input);
		if (result < 0)
			return;
		span_copy(typed, action.cpus, sizeof action.cpus);
		string_printf(what, sizeof what, "%s %.40s%s", cpus.count == 1 ? "CPU" : "CPUs",
			      action.cpus, typed.length > 40 ? "..." : "");
	}
	targets_confirm(ui, &action, what);
}

void scheduling_ask_cpus(struct ui *ui)
{
	static const struct dialog_ops prompt = {
		.kind = DIALOG_PROMPT,
		.hint = "such as 0,2-5 or all",
		.of_selected = PROC_FILE(FROM_STATUS),
		.accept = accept_cpus,
		.update = offer_present_cpus,
	};
	char whom[TARGETS_TEXT_SIZE];

	if (targets_fix(ui))
		dialog_open(ui, &prompt, "CPUs for %s",
			    targets_describe(ui, ACTION_AFFINITY, whom));
}

static struct label io_priority_name(int priority)
{
	const int level = priority % IO_PRIORITY_LEVELS;
	struct label name = { "default" };

	if (IO_PRIORITY_CLASS(priority) == IO_CLASS_IDLE)
		name = (struct label){ "idle" };
	else if (IO_PRIORITY_CLASS(priority) != IO_CLASS_NONE)
		string_printf(name.text, sizeof name.text, "%s %d",
			      IO_PRIORITY_CLASS(priority) == IO_CLASS_REALTIME ? "realtime"
									       : "best-effort",
			      level);
	return name;
}

struct io_priority_task {
	struct ui_task ui_task;
	int (*read_io_priority)(struct task_id task);
	struct task_id task;
	int result;
};

static struct io_priority_task *io_priority_task_of(struct async_call *call)
{
	return CONTAINER_OF(call, struct io_priority_task, ui_task.call);
}

static void run_read(struct async_call *call)
{
	struct io_priority_task *self = io_priority_task_of(call);

	self->result = self->read_io_priority(self->task);
}

/* The menu is still open: closing it abandons the task. */
static void finish_read(struct async_call *call, struct ui *ui)
{
	const int priority = io_priority_task_of(call)->result;

	if (priority >= 0)
		string_append(ui->dialog.title, sizeof ui->dialog.title, ", now %s",
			      io_priority_name(priority).text);
}

static void close_io_menu(struct ui *ui)
{
	ui_task_abandon(ui, finish_read);
}

static void accept_io_priority(struct ui *ui)
{
	const int priority = (int)dialog_entry(&ui->dialog)->value;
	char what[sizeof ui->dialog.what];

	close_io_menu(ui);
	targets_confirm(ui, &(struct action){ ACTION_IO_PRIORITY, .argument = priority },
			string_printf(what, sizeof what, "I/O priority %s",
				      io_priority_name(priority).text));
}

static void offer_io_priority(struct ui *ui, enum io_class class, int level, const char *note)
{
	const int priority = IO_PRIORITY((int)class, level);

	dialog_add(&ui->dialog, io_priority_name(priority).text, note, priority, MARK_NONE);
}

static void offer_io_levels(struct ui *ui, enum io_class class, const char *highest)
{
	for (int level = 0; level < IO_PRIORITY_LEVELS; level++)
		offer_io_priority(ui, class, level,
				  !level			    ? highest
				  : level + 1 == IO_PRIORITY_LEVELS ? "The lowest of these"
								    : "");
}

static void read_present_io_priority(struct ui *ui)
{
	struct ui_task *ui_task =
		ui_task_new(ui, sizeof(struct io_priority_task), run_read, finish_read);

	if (!ui_task)
		return;

	struct io_priority_task *self = io_priority_task_of(&ui_task->call);
	self->read_io_priority = ui->source->ops->read_io_priority;
	self->task = ui->dialog.targets.items[0].task;
	ui_task_start(ui, ui_task);
}

void scheduling_pick_io_priority(struct ui *ui)
{
	static const struct dialog_ops menu = {
		.kind = DIALOG_MENU,
		.hint = "Enter chooses  Esc cancels  Needs the BFQ or mq-deadline scheduler",
		.accept = accept_io_priority,
		.cancel = close_io_menu,
	};
	char whom[TARGETS_TEXT_SIZE];

	if (!targets_fix(ui))
		return;
	dialog_open(ui, &menu, "I/O priority for %s",
		    targets_describe(ui, ACTION_IO_PRIORITY, whom));
	offer_io_priority(ui, IO_CLASS_NONE, 0, "Follows the nice value");
	offer_io_priority(ui, IO_CLASS_IDLE, 0, "Served when no one else wants the disk");
	offer_io_levels(ui, IO_CLASS_BEST_EFFORT, "The highest for an ordinary user");
	offer_io_levels(ui, IO_CLASS_REALTIME, "Served before all others; needs root");
	if (ui->dialog.targets.count == 1 && !ui->task)
		read_present_io_priority(ui);
}
