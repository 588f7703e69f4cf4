/* How dialogs look. */
#include <string.h>

#include "draw.h"

static void draw_hint(const struct ui *ui, struct pen *pen)
{
	const char *hint = ui->dialog.ops->hint;
	const int cells = utf8_cells(span_of(hint), ui->spec->charset);

	if (cells + 2 > pen_room(pen))
		return;
	paint_blank(pen, pen->x ? pen_room(pen) - cells : 0);
	paint(pen, STYLE_FAINT, hint);
}

/* The end of a long input is the part in sight. */
static void draw_input(const struct ui *ui, struct pen *pen)
{
	struct span text = span_of(ui->dialog.input);
	int excess = utf8_cells(text, ui->spec->charset) + 1 - pen_room(pen);

	while (excess > 0 && text.length)
		excess -= utf8_next(&text, ui->spec->charset).cells;
	paint_span(pen, ui->dialog.is_failing ? STYLE_BAD : STYLE_PLAIN, text);
	pen->is_reversed = true;
	paint_blank(pen, 1);
	pen->is_reversed = false;
	if (ui->dialog.is_failing)
		paint(pen, STYLE_BAD, " no match");
}

static void draw_question(const struct ui *ui)
{
	const struct dialog *dialog = &ui->dialog;
	struct pen pen = screen_pen(ui, LINES - 1);

	canvas_clear_line(ui->palette.canvas, pen.y);
	if (dialog->ops->kind == DIALOG_CONFIRM) {
		pen.right -= 6;
		paint_cut(&pen, STYLE_BAD, span_of(dialog->title));
		pen.right += 6;
		paint(&pen, STYLE_STRONG, " [y/N]");
		return;
	}
	if (dialog->ops->kind == DIALOG_PROMPT)
		paintf(&pen, STYLE_ACCENT, "%s: ", dialog->title);
	if (dialog->ops->kind == DIALOG_PROMPT || dialog->input[0])
		draw_input(ui, &pen);
	draw_hint(ui, &pen);
}

int dialog_draw_frame(struct ui *ui, int y)
{
	struct pen pen = screen_pen(ui, y);

	for (int line = y; line < LINES - 1; line++)
		canvas_clear_line(ui->palette.canvas, line);
	paint_rule(&pen, 1);
	paintf(&pen, STYLE_ACCENT, " %s ", ui->dialog.title);
	paint_rule(&pen, pen_room(&pen));
	ui->dialog.first_y = y + 1;
	ui->dialog.rows = MAX(LINES - 2 - y, 0);
	return ui->dialog.rows;
}

void dialog_scroll_to_selected(struct dialog *dialog, size_t rows)
{
	dialog->top = CLAMP(dialog->top, MAX(dialog->selected + 1, rows) - rows, dialog->selected);
}

void dialog_draw_more(const struct ui *ui, size_t count)
{
	const struct dialog *dialog = &ui->dialog;
	struct pen pen = screen_pen(ui, dialog->first_y - 1);

	if (count <= (size_t)dialog->rows)
		return;
	pen.x = MAX(pen.right - 18, 0);
	paintf(&pen, STYLE_FAINT, " %zu-%zu of %zu ", dialog->top + 1,
	       dialog->top + (size_t)dialog->rows, count);
}

void dialog_draw_targets(struct ui *ui)
{
	struct dialog *dialog = &ui->dialog;
	const size_t count = dialog->entries.count;
	int label_cells = 0;
	const size_t rows = (size_t)dialog_draw_frame(ui, MAX(LINES - 2 - (int)count, 0));
	dialog->top = MIN(dialog->top, count - MIN(rows, count));

	const struct entry *first = &dialog->entries.items[dialog->top];
	const size_t shown = MIN(rows, count);
	for (size_t line = 0; line < shown; line++)
		label_cells = MAX(label_cells, (int)strlen(first[line].label) + 2);
	for (size_t line = 0; line < shown; line++) {
		struct pen pen = screen_pen(ui, dialog->first_y + (int)line);

		paint_blank(&pen, 1);

		struct pen label = pen_take(&pen, label_cells);
		paint(&label, STYLE_PLAIN, first[line].label);
		paint_cut(&pen, STYLE_FAINT, span_of(first[line].note));
	}
	dialog_draw_more(ui, count);
}

void dialog_draw(struct ui *ui)
{
	if (ui->dialog.ops->draw)
		ui->dialog.ops->draw(ui);
	else if (ui->dialog.ops->kind == DIALOG_MENU)
		menu_draw(ui);
	else if (ui->dialog.ops->kind == DIALOG_PAGE)
		page_draw(ui);
	if (!ui->message[0] || ui->dialog.ops->kind == DIALOG_CONFIRM)
		draw_question(ui);
}
