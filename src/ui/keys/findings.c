/* The list of findings, and the way from a finding to its row. */
#include <string.h>

#include "actions.h"
#include "ui/draw/draw.h"

/* The selection stays on its finding while others come and go. */
static void list_findings(struct ui *ui)
{
	const finding_array *findings = &ui->query->findings;
	struct dialog *dialog = &ui->dialog;
	const bool has_entry = dialog_entry(dialog) != NULL;
	const long key = has_entry ? dialog_entry(dialog)->value : 0;

	dialog->entries.count = 0;
	dialog->selected = MIN(dialog->selected, MAX(findings->count, 1) - 1);
	for (size_t i = 0; i < findings->count; i++) {
		dialog_add(dialog, "", "", (long)findings->items[i].key, MARK_NONE);
		if (has_entry && (long)findings->items[i].key == key)
			dialog->selected = i;
	}
}

static bool is_about(const struct member *member, const struct finding *finding)
{
	if (!member->process || member_host_id(member) != finding->host_id)
		return false;
	if (finding->is_of_job)
		return strcmp(text_chars(member->process->texts[TEXT_JOB]), finding->job) == 0;
	return task_id_equal(member->process->id, finding->task);
}

static bool row_has(const struct row *row, size_t member_count, const struct finding *finding)
{
	for (size_t i = 0; i < member_count; i++)
		if (is_about(&row->members[i], finding))
			return true;
	return false;
}

/* The finding's own row; or else the innermost that holds it, as a group or a folded tree does. */
static size_t find_row(const row_array *rows, size_t count, const struct finding *finding)
{
	size_t found = count;

	for (size_t i = 0; i < count; i++) {
		const struct row *row = &rows->items[i];

		if (row_task(row) && row_has(row, 1, finding))
			return i;
		if (row_has(row, row->member_count, finding))
			found = i;
	}
	return found;
}

void finding_list_arrive(struct ui *ui)
{
	const struct table *table = &ui->query->table;

	if (!ui->seeks_finding || table->status == STATUS_PENDING)
		return;
	ui->seeks_finding = false;

	const size_t index = find_row(&table->rows, ui->cursor.row_count, &ui->sought);
	if (index == ui->cursor.row_count) {
		ui_say(ui, STYLE_PLAIN,
		       "Its process is not listed: a filter or selection leaves it out.");
		return;
	}
	cursor_select(&ui->cursor, &table->rows, index);
	screen_arrange(ui);
}

static const struct member *find_process(const struct query *query, const struct finding *finding)
{
	for (size_t i = 0; i < query->processes.count; i++)
		if (is_about(&query->processes.items[i], finding))
			return &query->processes.items[i];
	return NULL;
}

/* Changes no more of the view than it takes to bring the row into it. */
static void go_to_row(struct ui *ui)
{
	const struct finding *finding = &ui->query->findings.items[ui->dialog.selected];
	const struct member *process = find_process(ui->query, finding);

	if (!process) {
		ui_say(ui, STYLE_PLAIN, "%s",
		       finding->task.pid || finding->is_of_job
			       ? "It has ended."
			       : "This finding is about the whole node, so it has no row to go "
				 "to.");
		return;
	}
	navigate_to_top(ui);
	if (finding->is_of_job)
		navigate_to_view(ui, VIEW_JOBS);
	else if (spec_view(ui->spec)->lists_jobs || spec_view(ui->spec)->subject != SUBJECT_TASK)
		navigate_to_view(ui, VIEW_PROCESSES);
	ui->spec->selection.hides_idle &= member_may_have_run(process);
	ui->sought = *finding;
	ui->seeks_finding = true;
}

/* The entries have no labels to type at. */
static bool take_key(struct ui *ui, int key)
{
	if (key == '!' || key == 'q')
		dialog_handle(ui, KEY_ESCAPE);
	return (key >= ' ' && key < KEY(0)) || key == KEY(KEY_BACKSPACE) || key == CONTROL('U') ||
	       key == CONTROL('W');
}

void finding_list_open(struct ui *ui)
{
	static const struct dialog_ops list = {
		.kind = DIALOG_MENU,
		.hint = "Enter goes to the row  Esc goes back",
		.accept = go_to_row,
		.key = take_key,
		.update = list_findings,
		.draw = finding_list_draw,
	};

	dialog_open(ui, &list, "Findings");
}
