#include "finding_list.h"

#include <string.h>

#include "navigation.h"
#include "proctop/base/clock.h"
#include "ui/state/state.h"

enum {
	DETAIL_ROWS = 4
};

static enum style style_of(const struct finding *finding)
{
	return finding->kind <= FINDING_STUCK ? STYLE_BAD : STYLE_WARNING;
}

/* The advice only where all of it fits. */
static void paint_sentence(struct pen *pen, enum style style, const struct finding *finding)
{
	const struct span advice = span_of(finding->text + finding->fact_length);

	paint_cut(pen, style, (struct span){ finding->text, finding->fact_length });
	if (utf8_cells(advice, pen->palette->charset) <= pen_room(pen))
		paint_span(pen, STYLE_FAINT, advice);
}

void finding_line_draw(struct ui *ui)
{
	const finding_array *findings = &ui->query->findings;
	struct pen pen = screen_pen(ui, ui->screen_layout.finding.y);
	char count[40] = "";

	if (!findings->count)
		return;
	if (findings->count > 1)
		string_printf(count, sizeof count, " (1 of %zu)", findings->count);

	struct pen sentence = pen_take(&pen, MAX(pen_room(&pen) - (int)strlen(count), 0));
	paint(&sentence, style_of(findings->items), "! ");
	paint_sentence(&sentence, style_of(findings->items), findings->items);
	paint(&pen, STYLE_FAINT, count);
	screen_add_hotspot(ui, &pen, 0, finding_list_open, 0);
}

static const struct finding *chosen(const struct ui *ui)
{
	const finding_array *findings = &ui->query->findings;

	return ui->dialog.selected < findings->count ? &findings->items[ui->dialog.selected] : NULL;
}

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

static void draw_detail(const struct ui *ui, const struct finding *finding, int y)
{
	const int64_t age_ns = ui->query->interval.now->wall_ns - finding->since_wall_ns;
	struct pen rule = screen_pen(ui, y);

	paint_rule(&rule, 1);
	paintf(&rule, STYLE_STRONG, " %s", finding_kind_name(finding->kind));
	paintf(&rule, STYLE_FAINT, ", first seen %s ago ",
	       units_duration((double)MAX(age_ns / NS_PER_S, 1)).text);
	paint_rule(&rule, pen_room(&rule));
	for (struct span rest = span_of(finding->text); rest.length && ++y < LINES - 1;) {
		struct pen pen = screen_pen(ui, y);

		paint_blank(&pen, 1);
		paint_span(&pen, STYLE_PLAIN, utf8_wrap(&rest, pen_room(&pen), ui->spec->charset));
	}
}

static void draw_list(struct ui *ui)
{
	const finding_array *findings = &ui->query->findings;
	struct dialog *dialog = &ui->dialog;
	const int detail_rows = chosen(ui) && LINES >= 12 ? DETAIL_ROWS : 0;
	const int wanted = (int)CLAMP(findings->count, 1, 999) + detail_rows;
	const int room = dialog_draw_frame(
		ui, MAX(LINES - 2 - wanted, LINES >= 20 ? ui->screen_layout.tabs.y : 0));
	const size_t rows = (size_t)MAX(room - detail_rows, 1);

	dialog->rows = (int)rows;
	dialog->top = MIN(dialog->top, MAX(findings->count, rows) - rows);
	dialog_scroll_to_selected(dialog, rows);
	for (size_t line = 0; line < rows && dialog->top + line < findings->count; line++) {
		const struct finding *finding = &findings->items[dialog->top + line];
		struct pen pen = screen_pen(ui, dialog->first_y + (int)line);

		pen.is_reversed = dialog->top + line == dialog->selected;
		paint(&pen, style_of(finding), "! ");
		paint_sentence(&pen, STYLE_PLAIN, finding);
		paint_blank(&pen, pen_room(&pen));
	}
	dialog_draw_more(ui, findings->count);
	if (detail_rows)
		draw_detail(ui, chosen(ui), dialog->first_y + (int)rows);
	if (!findings->count) {
		struct pen pen = screen_pen(ui, dialog->first_y);

		paint(&pen, STYLE_FAINT, " None. A finding takes up to 15 s to show.");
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

/* Its own row; or else the innermost that stands for it, as a group or a folded tree does. */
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
		screen_say(ui, STYLE_PLAIN, "Its row is not among those listed.");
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
	const struct finding *finding = chosen(ui);

	if (!finding)
		return;

	const struct member *process = find_process(ui->query, finding);
	if (!process) {
		screen_say(ui, STYLE_PLAIN, "%s",
			   finding->task.pid || finding->is_of_job ? "It has ended."
								   : "It has no row.");
		return;
	}
	navigate_to_top(ui);
	if (finding->is_of_job)
		navigate_to_view(ui, VIEW_JOBS);
	else if (ui->spec->view == VIEW_JOBS || view_of(ui->spec->view)->subject != SUBJECT_TASK)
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

void finding_list_open(struct ui *ui, int unused)
{
	static const struct dialog_ops list = {
		.kind = DIALOG_MENU,
		.hint = "Enter goes to the row; Esc goes back",
		.accept = go_to_row,
		.key = take_key,
		.update = list_findings,
		.draw = draw_list,
	};

	(void)unused;
	dialog_open(ui, &list, "Findings");
}
