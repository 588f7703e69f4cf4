/* Keys that choose the order of the rows, and the columns. */
#include <string.h>

#include "actions.h"

static struct layout *layout_of(struct ui *ui)
{
	return &ui->spec->layouts[ui->spec->view];
}

/* Can be NULL even for a menu's entry: the builder may have brought other events meanwhile. */
static const struct column *column_named(const struct ui *ui, const char *name)
{
	return query_column(ui->query, ui->query->table.view->subject, name);
}

static void sort_by(struct ui *ui, const char *prefix, const struct column *column)
{
	string_printf(layout_of(ui)->sort, sizeof layout_of(ui)->sort, "%s%s", prefix,
		      column->name);
	grid_choose(&ui->grid, column);
	cursor_rewind(&ui->cursor);
	ui->needs_query = true;
}

void sort_by_key(struct ui *ui, int sort_key)
{
	static const char *const candidates[][2] = {
		[SORT_BY_CPU] = { "cpu", "cpu" },
		[SORT_BY_MEMORY] = { "rss", "rss" },
		[SORT_BY_TIME] = { "cpu_time", "cpu_time" },
		[SORT_BY_ID] = { "pid", "cpu_id" },
	};
	const struct column *column = column_named(ui, candidates[sort_key][0]);

	if (!column)
		column = column_named(ui, candidates[sort_key][1]);
	if (column)
		sort_by(ui, "", column);
	else
		ui_say(ui, STYLE_WARNING, "This view has no such column; F6 lists those it has.");
	/* The view's own order adds the children's CPU while they are busy. */
	if (sort_key == SORT_BY_CPU &&
	    strcmp(spec_view(ui->spec)->layout.sort, "cpu_with_children") == 0)
		layout_of(ui)->sort[0] = '\0';
}

void sort_reverse(struct ui *ui)
{
	sort_by(ui, ui->query->table.is_rising ? "+" : "-", ui->query->table.sort);
}

void sort_by_place(struct ui *ui, int place)
{
	if ((size_t)place == grid_sort_place(&ui->grid))
		sort_reverse(ui);
	else if ((size_t)place < ui->grid.column_count)
		sort_by(ui, "", ui->grid.columns[place].column);
}

void sort_by_neighbour(struct ui *ui, int direction)
{
	const int count = (int)ui->grid.column_count;
	const int from = (int)grid_sort_place(&ui->grid);
	int place = from == count && direction > 0 ? 0 : from + direction;

	while (place >= 0 && place < count && !ui->grid.columns[place].shown)
		place += direction;
	if (place >= 0 && place < count)
		sort_by(ui, "", ui->grid.columns[place].column);
}

static bool is_shown(const struct ui *ui, const struct column *column)
{
	for (size_t i = 0; i < ui->grid.column_count; i++)
		if (ui->grid.columns[i].column == column)
			return ui->grid.columns[i].shown;
	return false;
}

static void offer_column(struct dialog *dialog, const struct column *column, enum entry_mark mark)
{
	dialog_add(dialog, column->name, column->help, 0, mark);
	if (!dialog->lacks_entries && strcmp(column->title, column->name) != 0) {
		struct entry *added = &dialog->entries.items[dialog->entries.count - 1];

		span_copy(span_of(column->title), added->title, sizeof added->title);
	}
}

/* What -o would take the text for is selected, though it be one of top's names. */
static void select_typed_column(struct ui *ui)
{
	struct dialog *dialog = &ui->dialog;
	const struct column *column = column_named(ui, dialog->input);
	const size_t index = column ? dialog_find(dialog, column->name) : dialog->entries.count;

	if (index == dialog->entries.count)
		return;
	dialog->selected = index;
	dialog->entries.items[index].is_hidden = dialog->is_failing = false;
}

/* The columns on screen first, in their order. */
static void list_columns(struct ui *ui, enum entry_mark shown, enum entry_mark others)
{
	const enum subject subject = ui->query->table.view->subject;
	const struct column *column;

	for (size_t i = 0; i < ui->grid.column_count; i++) {
		column = ui->grid.columns[i].column;
		if (ui->grid.columns[i].shown ||
		    (layout_of(ui)->columns[0] && ui->grid.columns[i].rank <= 0))
			offer_column(&ui->dialog, column, shown);
	}

	for (size_t i = 0; (column = catalog_column(ui->query->catalog, subject, i)); i++)
		if (dialog_find(&ui->dialog, column->name) == ui->dialog.entries.count)
			offer_column(&ui->dialog, column, others);
}

static void accept_sort(struct ui *ui)
{
	const struct column *column = column_named(ui, dialog_entry(&ui->dialog)->label);

	if (column)
		sort_by(ui, "", column);
}

void sort_pick_column(struct ui *ui)
{
	static const struct dialog_ops sort = {
		.kind = DIALOG_MENU,
		.hint = "Enter sorts  type to find  Esc cancels",
		.accept = accept_sort,
		.typed = select_typed_column,
	};

	dialog_open(ui, &sort, "Sort by");
	list_columns(ui, MARK_NONE, MARK_NONE);
	ui->dialog.selected = dialog_find(&ui->dialog, ui->query->table.sort->name);
	if (!dialog_entry(&ui->dialog))
		ui->dialog.selected = 0;
}

static void add_name(char *list, size_t size, const char *name)
{
	if (strlen(list) + strlen(name) + 2 <= size)
		string_append(list, size, "%s%s", list[0] ? "," : "", name);
}

static void apply_columns(struct ui *ui)
{
	struct layout *layout = layout_of(ui);

	layout->columns[0] = '\0';
	for (size_t i = 0; i < ui->dialog.entries.count; i++)
		if (ui->dialog.entries.items[i].mark == MARK_ON)
			add_name(layout->columns, sizeof layout->columns,
				 ui->dialog.entries.items[i].label);
	ui->needs_query = true;
}

static void swap_entries(struct dialog *dialog, size_t other)
{
	const struct entry moved = *dialog_entry(dialog);

	*dialog_entry(dialog) = dialog->entries.items[other];
	dialog->entries.items[other] = moved;
	dialog->selected = other;
}

static bool is_wide(const struct ui *ui, const struct entry *entry)
{
	const struct column *column = column_named(ui, entry->label);

	return entry->mark == MARK_ON && column && column->flags & COLUMN_WIDE;
}

/* A new column joins the others, ahead of the command. */
static void toggle_column(struct ui *ui)
{
	struct dialog *dialog = &ui->dialog;
	struct entry *entry = dialog_entry(dialog);
	const struct column *column = column_named(ui, entry->label);

	entry->mark = entry->mark == MARK_ON ? MARK_OFF : MARK_ON;
	if (entry->mark == MARK_ON)
		grid_choose(&ui->grid, column);
	else if (column == ui->query->table.sort) /* or it would stay, to show the order */
		layout_of(ui)->sort[0] = '\0';
	while (dialog_entry(dialog)->mark == MARK_ON && dialog->selected) {
		const struct entry *above = &dialog->entries.items[dialog->selected - 1];

		if (above->mark == MARK_ON &&
		    (!is_wide(ui, above) || is_wide(ui, dialog_entry(dialog))))
			break;
		swap_entries(dialog, dialog->selected - 1);
	}
}

static bool column_key(struct ui *ui, int key)
{
	struct dialog *dialog = &ui->dialog;

	if (!dialog_entry(dialog))
		return false;
	if (key == '=') {
		layout_of(ui)->columns[0] = '\0';
		dialog->ops = NULL;
		ui->needs_query = true;
		return true;
	}
	if (key == '\n') { /* keeps the changes, whatever has been typed since */
		dialog->is_failing = false;
		return false;
	}
	if (key == ' ' && !dialog->is_failing)
		toggle_column(ui);
	else if (key == KEY(KEY_LEFT) && dialog->selected > 0)
		swap_entries(dialog, dialog->selected - 1);
	else if (key == KEY(KEY_RIGHT) && dialog->selected + 1 < dialog->entries.count)
		swap_entries(dialog, dialog->selected + 1);
	else
		return false;
	dialog_set_input(dialog, "");
	apply_columns(ui);
	return true;
}

static void restore_columns(struct ui *ui)
{
	*layout_of(ui) = ui->dialog.layout;
}

void columns_pick(struct ui *ui)
{
	static const struct dialog_ops columns = {
		.kind = DIALOG_MENU,
		.hint = "Space on/off  Left/Right move  = defaults  Enter keeps  Esc cancels",
		.key = column_key,
		.typed = select_typed_column,
		.cancel = restore_columns,
	};

	dialog_open(ui, &columns, "Columns of %s", ui->query->table.view->title);
	ui->dialog.layout = *layout_of(ui);
	list_columns(ui, MARK_ON, MARK_OFF);
}

void columns_toggle_command(struct ui *ui)
{
	const struct table *table = &ui->query->table;
	const struct column *name = column_named(ui, "name");
	const struct column *command = column_named(ui, "command");
	struct layout *layout = layout_of(ui);

	ui->spec->shows_command_line = !ui->spec->shows_command_line;
	ui->needs_query = true;
	if (!name || !command || !layout->columns[0] || layout->columns[0] == '+' ||
	    is_shown(ui, name) == is_shown(ui, command))
		return;
	layout->columns[0] = '\0';
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = table->columns[i].column;

		if (column == name || column == command)
			column = column == name ? command : name;
		add_name(layout->columns, sizeof layout->columns, column->name);
	}
}
