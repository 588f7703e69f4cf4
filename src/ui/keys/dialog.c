/* Opening dialogs, and their keys. */
#include <limits.h>
#include <stdarg.h>
#include <string.h>

#include "actions.h"
#include "proctop/base/search.h"
#include "ui/draw/draw.h"

void dialog_open(struct ui *ui, const struct dialog_ops *ops, const char *title, ...)
{
	struct dialog *dialog = &ui->dialog;
	va_list arguments;

	va_start(arguments, title);
	(void)vsnprintf(dialog->title, sizeof dialog->title, title, arguments);
	va_end(arguments);
	dialog->ops = ops;
	dialog->entries.count = 0;
	dialog->selected = 0;
	dialog->top = 0;
	dialog->lacks_entries = false;
	dialog_set_input(dialog, "");
	buffer_clear(&dialog->page);
}

void dialog_set_input(struct dialog *dialog, const char *text)
{
	span_copy(span_of(text), dialog->input, sizeof dialog->input);
	dialog->is_untouched = true;
	dialog->is_failing = false;
	for (size_t i = 0; i < dialog->entries.count; i++)
		dialog->entries.items[i].is_hidden = false;
}

void dialog_add(struct dialog *dialog, const char *label, const char *note, long value,
		enum entry_mark mark)
{
	struct entry entry = { .value = value, .mark = mark };

	span_copy(span_of(label), entry.label, sizeof entry.label);
	span_copy(span_of(note), entry.note, sizeof entry.note);
	dialog->lacks_entries |= !ARRAY_PUSH(&dialog->entries, entry);
}

struct entry *dialog_entry(const struct dialog *dialog)
{
	return dialog->selected < dialog->entries.count ? &dialog->entries.items[dialog->selected]
							: NULL;
}

size_t dialog_find(const struct dialog *dialog, const char *label)
{
	size_t i = 0;

	while (i < dialog->entries.count && strcmp(dialog->entries.items[i].label, label) != 0)
		i++;
	return i;
}

static void close_with(struct ui *ui, void (*on_close)(struct ui *))
{
	ui->dialog.ops = NULL;
	ui->needs_query = true;
	if (on_close)
		on_close(ui);
}

void dialog_update(struct ui *ui)
{
	const struct dialog *dialog = &ui->dialog;

	if (dialog->ops && dialog->ops->update) {
		dialog->ops->update(ui);
		screen_arrange(ui);
	}
	if (dialog->ops && !ui_had_memory(ui, !dialog->lacks_entries && !dialog->page.failed))
		close_with(ui, dialog->ops->cancel);
}

static void type_character(struct dialog *dialog, int key)
{
	char bytes[MB_LEN_MAX];
	mbstate_t state = { 0 };
	const size_t count = wcrtomb(bytes, (wchar_t)key, &state);
	const size_t length = dialog->is_untouched ? 0 : strlen(dialog->input);

	if (count != (size_t)-1 && length + count < sizeof dialog->input)
		span_copy((struct span){ bytes, count }, dialog->input + length, count + 1);
}

static void erase_character(char *text)
{
	size_t length = strlen(text);

	while (length && (text[--length] & 0xC0) == 0x80)
		continue;
	text[length] = '\0';
}

static bool edit_input(struct dialog *dialog, int key)
{
	if (key == KEY(KEY_BACKSPACE))
		erase_character(dialog->input);
	else if (key == CONTROL('U') || key == CONTROL('W'))
		dialog->input[0] = '\0';
	else if (key >= ' ' && key < KEY(0))
		type_character(dialog, key);
	else
		return false;
	dialog->is_untouched = false;
	return true;
}

enum likeness {
	LIKENESS_NONE,
	LIKENESS_INSIDE,
	LIKENESS_START,
	LIKENESS_FIRST_WORD,
};

static enum likeness likeness(const char *label, const char *typed)
{
	const char *found = search_text(label, typed);

	if (found != label)
		return found ? LIKENESS_INSIDE : LIKENESS_NONE;
	return strcspn(label, " ") == strlen(typed) ? LIKENESS_FIRST_WORD : LIKENESS_START;
}

/* Typing narrows a menu, and selects the best match: "1" is signal 1, though 15 comes first. */
static void narrow_menu(struct dialog *dialog)
{
	enum likeness best = LIKENESS_NONE;

	if (!dialog->input[0]) {
		dialog_set_input(dialog, "");
		return;
	}
	for (size_t i = 0; i < dialog->entries.count; i++) {
		struct entry *entry = &dialog->entries.items[i];
		const enum likeness by_label = likeness(entry->label, dialog->input);
		const enum likeness by_title = likeness(entry->title, dialog->input);
		const enum likeness found = MAX(by_label, by_title);

		entry->is_hidden = found == LIKENESS_NONE;
		if (found > best) {
			best = found;
			dialog->selected = i;
		}
	}
	dialog->is_failing = best == LIKENESS_NONE;
}

/* So many entries on from `from`, or as far as they go. Hidden ones do not count. */
static size_t entry_after(const struct dialog *dialog, size_t from, long steps)
{
	const long direction = steps < 0 ? -1 : 1;

	for (long i = (long)from + direction; steps && i >= 0 && i < (long)dialog->entries.count;
	     i += direction) {
		if (!dialog->entries.items[i].is_hidden) {
			from = (size_t)i;
			steps -= direction;
		}
	}
	return from;
}

static bool step_for(const struct dialog *dialog, int key, long *step)
{
	const long page = MAX(dialog->rows - 1, 1);
	const struct {
		int key;
		long step;
	} steps[] = {
		{ KEY(KEY_UP), -1 },	     { KEY(KEY_DOWN), 1 },
		{ KEY(KEY_PPAGE), -page },   { KEY(KEY_NPAGE), page },
		{ KEY(KEY_HOME), -INT_MAX }, { KEY(KEY_END), INT_MAX / 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		*step = steps[i].step;
		if (steps[i].key == key)
			return true;
	}
	return false;
}

static void handle_menu(struct ui *ui, int key)
{
	struct dialog *dialog = &ui->dialog;
	long step;

	if (step_for(dialog, key, &step)) {
		if (dialog->is_failing)
			dialog_set_input(dialog, "");
		dialog->selected = entry_after(dialog, dialog->selected, step);
	} else if (edit_input(dialog, key)) {
		narrow_menu(dialog);
		if (dialog->ops->typed)
			dialog->ops->typed(ui);
	}
}

void dialog_handle(struct ui *ui, int key)
{
	struct dialog *dialog = &ui->dialog;
	const struct dialog_ops *ops = dialog->ops;
	long step;

	if (key == F(10) && (ops->kind == DIALOG_MENU || ops->kind == DIALOG_PROMPT))
		key = '\n'; /* htop's "Done" */
	if (ops->key && ops->key(ui, key))
		return;
	if (ops->kind == DIALOG_CONFIRM)
		close_with(ui, key == 'y' || key == 'Y' ? ops->accept : ops->cancel);
	else if (ops->kind == DIALOG_PAGE && step_for(dialog, key, &step))
		dialog->top = (size_t)MAX((long)dialog->top + step, 0); /* drawing finds the end */
	else if (ops->kind == DIALOG_PAGE || key == KEY_ESCAPE)
		close_with(ui, ops->cancel);
	else if (key == '\n' && ops->kind == DIALOG_MENU && dialog->is_failing)
		beep(); /* what was typed is not what is selected */
	else if (key == '\n')
		close_with(ui,
			   ops->kind == DIALOG_MENU && !dialog_entry(dialog) ? NULL : ops->accept);
	else if (ops->kind == DIALOG_MENU)
		handle_menu(ui, key);
	else if (edit_input(dialog, key) && ops->typed)
		ops->typed(ui);
}

/* The index of the entry on that line of the menu; the count of entries if there is none. */
static size_t entry_on(const struct dialog *dialog, int line)
{
	size_t above = dialog->top + (size_t)line;

	for (size_t i = 0; line >= 0 && line < dialog->rows && i < dialog->entries.count; i++)
		if (!dialog->entries.items[i].is_hidden && above-- == 0)
			return i;
	return dialog->entries.count;
}

void dialog_click(struct ui *ui, int y)
{
	struct dialog *dialog = &ui->dialog;
	const size_t clicked = entry_on(dialog, y - dialog->first_y);

	if (dialog->ops->kind != DIALOG_MENU || clicked == dialog->entries.count) {
		dialog_handle(ui, KEY_ESCAPE);
		return;
	}
	dialog->selected = clicked;
	dialog->is_failing = false;
	dialog_handle(ui, dialog_entry(dialog)->mark == MARK_NONE ? '\n' : ' ');
}
