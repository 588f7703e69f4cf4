/* Keys that choose which rows there are. */
#include "actions.h"
#include "proctop/query/where.h"

static bool lists_tasks(struct ui *ui)
{
	const bool is_so = ui->query->table.view->subject == SUBJECT_TASK &&
			   ui->spec->scope.kind != SCOPE_PROCESS;

	if (!is_so)
		ui_say(ui, STYLE_WARNING, "That key works only in a list of processes.");
	return is_so;
}

static void set_where(struct ui *ui, const char *text)
{
	spec_set_where(ui->spec, text);
	cursor_rewind(&ui->cursor);
	ui->needs_query = true;
}

static int check_where(const struct ui *ui, const char *text, struct error *error)
{
	return where_check(ui->query, spec_view(ui->spec)->subject, text, error);
}

static void accept_where(struct ui *ui);

static const struct dialog_ops where_prompt = {
	.kind = DIALOG_PROMPT,
	.hint = "such as pss>1G, or state=D or cpu>50",
	.accept = accept_where,
};

/* After a mistake the prompt stays, with what was typed. */
static void accept_where(struct ui *ui)
{
	char text[sizeof ui->dialog.input];
	struct error error;

	utf8_clean(span_of(ui->dialog.input), text, sizeof text);
	if (check_where(ui, text, &error) == 0) {
		set_where(ui, text);
		return;
	}
	ui->dialog.ops = &where_prompt;
	ui_say(ui, STYLE_BAD, "%s", error.text);
}

void filter_ask_where(struct ui *ui)
{
	dialog_open(ui, &where_prompt, "Only rows where");
	dialog_set_input(&ui->dialog, spec_where(ui->spec));
	ui->dialog.is_untouched = false;
}

static void apply_filter(struct ui *ui)
{
	char *filter = ui->spec->selection.filter;

	/* The prompt takes no more than the filter holds. */
	if (utf8_clean(span_of(ui->dialog.input), filter, SPEC_TEXT_SIZE) >= SPEC_TEXT_SIZE)
		span_copy(span_of(filter), ui->dialog.input, sizeof ui->dialog.input);
	ui->cursor.top = 0;
	ui->needs_query = true;
}

static void clear_filter(struct ui *ui)
{
	ui->spec->selection.filter[0] = '\0';
}

/* In top this key takes a condition. So it does here, if no row has that as its text. */
static void accept_filter(struct ui *ui)
{
	const char *filter = ui->spec->selection.filter;
	struct error ignored;

	if (!filter[0] || ui->query->table.rows.count || check_where(ui, filter, &ignored) < 0)
		return;
	set_where(ui, filter);
	clear_filter(ui);
}

void filter_ask_text(struct ui *ui)
{
	static const struct dialog_ops filter = {
		.kind = DIALOG_PROMPT,
		.hint = "a|b for either  Enter keeps  Esc clears",
		.of_all = PROC_FILE(FROM_CMDLINE),
		.accept = accept_filter,
		.cancel = clear_filter,
		.typed = apply_filter,
	};
	const struct view *view = spec_view(ui->spec);

	/* The text filter does not reach other rows, but a condition does. */
	if (!view->lists_holdings &&
	    (view->subject != SUBJECT_TASK || ui->spec->scope.kind == SCOPE_PROCESS)) {
		filter_ask_where(ui);
		return;
	}
	dialog_open(ui, &filter, "Filter");
	dialog_set_input(&ui->dialog, ui->spec->selection.filter);
	ui->dialog.is_untouched = false;
}

static void accept_user(struct ui *ui)
{
	struct selection *selection = &ui->spec->selection;
	const struct entry *entry = dialog_entry(&ui->dialog);

	selection_clear_users(selection);
	if (ui->dialog.selected > 0)
		selection_add_user(selection, span_of(entry->label), (uid_t)entry->value);
}

static size_t processes_of(const struct snapshot *now, uid_t uid)
{
	size_t count = 0;

	for (size_t i = 0; i < now->processes->count; i++)
		count += task_status(now->processes->tasks[i], FIELD_UID) == STATUS_OK &&
			 now->processes->tasks[i]->fields[FIELD_UID] == uid;
	return count;
}

/* The users of all hosts, each name once. */
static void offer_remote_users(struct ui *ui)
{
	for (size_t i = 0; i < ui->query->hosts.count; i++) {
		const struct snapshot *now = ui->query->hosts.items[i].interval.now;

		for (size_t k = 0; now && now->users && k < now->users->count; k++) {
			const char *name = text_chars(now->users->users[k].name);

			if (dialog_find(&ui->dialog, name) == ui->dialog.entries.count)
				dialog_add(&ui->dialog, name, "", now->users->users[k].uid,
					   MARK_NONE);
		}
	}
}

void filter_pick_user(struct ui *ui)
{
	static const struct dialog_ops users = {
		.kind = DIALOG_MENU,
		.hint = "Enter shows  type to find  Esc cancels",
		.accept = accept_user,
	};
	const struct snapshot *now = ui->query->interval.now;
	char note[48];

	if (!now || !lists_tasks(ui))
		return;
	dialog_open(ui, &users, "Show the processes of");
	dialog_add(&ui->dialog, "(everyone)", "", 0, MARK_NONE);
	if (ui_has_several_hosts(ui))
		offer_remote_users(ui);
	for (size_t i = 0; i < now->users->count; i++) {
		const struct user *user = &now->users->users[i];
		const size_t count = processes_of(now, user->uid);

		if (count)
			dialog_add(&ui->dialog, text_chars(user->name),
				   string_printf(note, sizeof note, "%zu %s", count,
						 count == 1 ? "process" : "processes"),
				   user->uid, MARK_NONE);
	}
}

static void set_grouping(struct ui *ui, enum grouping grouping)
{
	navigate_to_top(ui);
	chosen_row_keep(ui);
	ui->spec->grouping = grouping;
	chosen_row_restore(ui);
	ui->needs_query = true;
}

static void accept_grouping(struct ui *ui)
{
	(spec_view(ui->spec)->is_sampled ? profiling_set_grouping : set_grouping)(
		ui, (enum grouping)dialog_entry(&ui->dialog)->value);
}

void filter_pick_grouping(struct ui *ui)
{
	static const struct dialog_ops groupings = {
		.kind = DIALOG_MENU,
		.hint = "Enter groups  type to find  Esc cancels",
		.accept = accept_grouping,
	};
	const enum subject subject = view_of(ui_top_view(ui))->subject;
	const bool is_profile = spec_view(ui->spec)->is_sampled;

	dialog_open(ui, &groupings, "Group by");
	if (is_profile)
		dialog_add(&ui->dialog, "function", "A row for each function", GROUP_NONE,
			   MARK_NONE);
	for (enum grouping grouping = 0; grouping < GROUP_COUNT; grouping++) {
		const struct grouping_rule *rule = grouping_rule(grouping);

		if ((is_profile || grouping != GROUP_NONE) && rule->subject != subject)
			continue;
		if (grouping == (is_profile ? ui->spec->profile.grouping : ui->spec->grouping))
			ui->dialog.selected = ui->dialog.entries.count;
		dialog_add(&ui->dialog, rule->name, rule->help, grouping, MARK_NONE);
	}
}

void filter_toggle_tree(struct ui *ui)
{
	if (lists_tasks(ui))
		set_grouping(ui, ui->query->table.is_tree ? GROUP_NONE : GROUP_TREE);
}

static bool shows_tree(struct ui *ui)
{
	if (!ui->query->table.is_tree)
		ui_say(ui, STYLE_WARNING, "Folding works only in the tree: press F5.");
	return ui->query->table.is_tree;
}

void filter_fold(struct ui *ui, int folds)
{
	const struct row *row = ui_selected(ui);

	if (!shows_tree(ui) || !row || row->kind != ROW_PROCESS || row->is_folded == (folds != 0) ||
	    (folds && !row->has_children))
		return;
	ui_had_memory(ui, row_ids_toggle(&ui->spec->folded, row_id_of(row)));
	cursor_pin(&ui->cursor);
	ui->needs_query = true;
}

/* Folds each parent at that depth or below. A chosen row that this hides passes the choice up. */
static void fold_from(struct ui *ui, unsigned depth)
{
	const row_array *rows = &ui->query->table.rows;
	size_t chosen = ui->cursor.index;

	for (size_t i = 0; i < rows->count; i++)
		if (rows->items[i].has_children && rows->items[i].depth >= depth &&
		    !ui_had_memory(ui, ARRAY_PUSH(&ui->spec->folded, row_id_of(&rows->items[i]))))
			return;
	if (!ui->cursor.is_pinned || !ui_selected(ui) || rows->items[chosen].depth <= depth)
		return;
	while (rows->items[chosen].depth > depth)
		chosen--;
	cursor_select(&ui->cursor, rows, chosen);
}

/* As in htop the roots stay open, or init and kthreadd would be all that is left. */
void filter_fold_all(struct ui *ui)
{
	const row_array *rows = &ui->query->table.rows;
	bool has_folded = false;
	bool has_grandchildren = false;

	if (!shows_tree(ui))
		return;
	for (size_t i = 0; i < rows->count; i++) {
		has_folded |= rows->items[i].is_folded && rows->items[i].has_children;
		has_grandchildren |= rows->items[i].depth > 1;
	}
	ui->spec->folded.count = 0;
	if (!has_folded)
		fold_from(ui, has_grandchildren);
	ui->needs_query = true;
}

void filter_toggle(struct ui *ui, int toggle)
{
	bool *const flags[] = {
		[TOGGLE_THREADS] = &ui->spec->shows_threads,
		[TOGGLE_KERNEL_THREADS] = &ui->spec->selection.hides_kernel_threads,
		[TOGGLE_IDLE] = &ui->spec->selection.hides_idle,
	};

	if (!lists_tasks(ui))
		return;
	*flags[toggle] = !*flags[toggle];
	ui->needs_query = true;
}
