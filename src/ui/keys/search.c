/* Keys that find a row: by its text, or by its PID. */
#include <string.h>

#include "actions.h"
#include "proctop/base/clock.h"

/* The digits of one PID follow each other within this time. */
#define DIGIT_PAUSE_NS NS_PER_S

typedef bool row_test(const struct row *row, const char *typed);

static bool has_id(const struct row *row, const char *typed)
{
	const struct task *task = row_task(row);
	uint64_t id;

	return task && span_to_u64(span_of(typed), &id) && id == (uint64_t)task_id_number(task->id);
}

static bool has_id_that_begins(const struct row *row, const char *typed)
{
	const struct task *task = row_task(row);
	char digits[16];
	struct span id = span_of(
		task ? string_printf(digits, sizeof digits, "%d", task_id_number(task->id)) : "");

	return task && span_strip_prefix(&id, typed + strspn(typed, "0"));
}

static bool has_text_or_id(const struct row *row, const char *typed)
{
	return has_id(row, typed) || row_mentions(row, typed);
}

static bool find_from(struct ui *ui, row_test *test, size_t start, bool backwards)
{
	const row_array *rows = &ui->query->table.rows;
	const size_t count = ui->cursor.row_count;

	ui->dialog.is_failing = ui->dialog.input[0];
	for (size_t step = 0; step < count && ui->dialog.is_failing; step++) {
		const size_t index = (backwards ? start + count - step : start + step) % count;

		if (test(&rows->items[index], ui->dialog.input)) {
			cursor_select(&ui->cursor, rows, index);
			ui->dialog.is_failing = false;
		}
	}
	return !ui->dialog.is_failing;
}

/* A PID comes before a command line that happens to hold its digits. */
static void search_anew(struct ui *ui)
{
	if (!find_from(ui, has_id, 0, false))
		find_from(ui, row_mentions, 0, false);
}

/* The command lines of rows out of sight arrive a moment after the prompt opens. */
static void search_again(struct ui *ui)
{
	if (ui->dialog.is_failing)
		search_anew(ui);
}

static bool search_key(struct ui *ui, int key)
{
	if (key == F(3) || key == KEY(KEY_DOWN))
		find_from(ui, has_text_or_id, ui->cursor.index + 1, false);
	else if (key == KEY(KEY_UP))
		find_from(ui, has_text_or_id, ui->cursor.index + ui->cursor.row_count - 1, true);
	else
		return false;
	return true;
}

static void accept_search(struct ui *ui)
{
	if (ui->dialog.is_failing)
		ui_say(ui, STYLE_WARNING, "No row matches '%s'.", ui->dialog.input);
}

void search_ask_text(struct ui *ui)
{
	static const struct dialog_ops search = {
		.kind = DIALOG_PROMPT,
		.hint = "F3 or Down next  Up previous  Enter done",
		.of_all = PROC_FILE(FROM_CMDLINE),
		.accept = accept_search,
		.typed = search_anew,
		.key = search_key,
		.update = search_again,
	};

	dialog_open(ui, &search, "Search");
}

static void find_pid(struct ui *ui)
{
	if (!find_from(ui, has_id, 0, false))
		find_from(ui, has_id_that_begins, 0, false);
}

static bool is_digit(int key)
{
	return key >= '0' && key <= '9';
}

static bool is_on_typed_pid(const struct ui *ui)
{
	return !ui->dialog.input[0] ||
	       (ui_selected(ui) && has_id(ui_selected(ui), ui->dialog.input));
}

static void accept_pid(struct ui *ui)
{
	if (!is_on_typed_pid(ui))
		ui_say(ui, STYLE_WARNING, "No listed row has PID %s.", ui->dialog.input);
}

/* As in htop, "1234k" needs no Enter. The key must not act on a row whose PID only begins so. */
static bool pid_key(struct ui *ui, int key)
{
	if (is_digit(key) || key <= CONTROL('_') || key == KEY(KEY_BACKSPACE) || key == F(10))
		return false;
	dialog_handle(ui, '\n');
	if (is_on_typed_pid(ui))
		keys_handle(ui, key);
	return true;
}

static bool open_pid_prompt(struct ui *ui)
{
	static const struct dialog_ops prompt = {
		.kind = DIALOG_PROMPT,
		.hint = "Enter done  any other key acts on the row",
		.accept = accept_pid,
		.typed = find_pid,
		.key = pid_key,
	};
	const bool lists_tasks = ui_selected(ui) && row_task(ui_selected(ui));

	if (lists_tasks)
		dialog_open(ui, &prompt, "PID");
	else
		ui_say(ui, STYLE_WARNING, "Typing a PID works only in a list of processes.");
	return lists_tasks;
}

void search_ask_pid(struct ui *ui)
{
	open_pid_prompt(ui);
}

bool search_handle_digit(struct ui *ui, int key)
{
	const int64_t now_ns = clock_now_ns();
	const unsigned ones = now_ns - ui->last_one_ns < DIGIT_PAUSE_NS ? ui->ones_in_a_row : 0;

	ui->ones_in_a_row = key == '1' ? ones + 1 : 0;
	ui->last_one_ns = now_ns;
	if (key == '1' || !is_digit(key))
		return false;
	/* Those presses of 1 were the start of the PID, and not meant for the meters. */
	if (ones % 2)
		settings_toggle_each_cpu(ui);
	if (!open_pid_prompt(ui))
		return true;
	for (unsigned i = 0; i < ones; i++)
		dialog_handle(ui, '1');
	dialog_handle(ui, key);
	return true;
}
