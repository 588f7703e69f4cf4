/* In the Waits view, the selected row's Python stacks take the place of its panes. */
#include "draw.h"
#include "proctop/model/python_stack.h"

const struct task *python_pane_task(const struct ui *ui)
{
	const struct row *row = ui_selected(ui);
	const struct task *task =
		row && spec_view(ui->spec)->follows_blockers ? row_task(row) : NULL;

	return task && text_chars(task->texts[TEXT_PYTHON_STACK])[0] ? task : NULL;
}

static int count_threads(struct span stacks)
{
	int count = 0;

	for (; stacks.length; count++)
		python_stack_cut(&stacks, PYTHON_NEXT_THREAD);
	return count;
}

/* Breaks lines between frames. Returns the number of lines that it took. */
static int draw_stack(struct span stack, struct pen line, int rows)
{
	struct pen pen = line;
	int row = 0;

	for (bool is_first = true; stack.length; is_first = false) {
		const struct span frame = python_stack_cut(&stack, PYTHON_CALLED_BY);
		const int cells = utf8_cells(frame, pen.palette->charset);

		if (!is_first && row + 1 < rows &&
		    cells + (int)strlen(PYTHON_CALLED_BY) > pen_room(&pen)) {
			pen = line;
			pen.y += ++row;
		}
		if (!is_first)
			paint(&pen, STYLE_FAINT, PYTHON_CALLED_BY);
		paint_cut(&pen, is_first ? STYLE_STRONG : STYLE_PLAIN, frame);
	}
	return row + 1;
}

void python_pane_draw(const struct task *task, struct pen line, int rows)
{
	struct span stacks = span_of(task->texts[TEXT_PYTHON_STACK]->chars);

	if (!status_is_known(task->status[FROM_PYTHON])) {
		for (; stacks.length && rows--; line.y++) {
			struct pen pen = line;

			paint_span(&pen, STYLE_WARNING,
				   utf8_wrap(&stacks, pen_room(&pen), pen.palette->charset));
		}
		return;
	}
	for (int threads = count_threads(stacks); threads && rows; threads--) {
		if (rows == 1 && threads > 1) {
			paintf(&line, STYLE_FAINT, "%d more threads: a shows all", threads);
			return;
		}

		const int taken = draw_stack(python_stack_cut(&stacks, PYTHON_NEXT_THREAD), line,
					     MAX(rows - threads + 1, (rows + 1) / 2));
		line.y += taken;
		rows -= taken;
	}
}
