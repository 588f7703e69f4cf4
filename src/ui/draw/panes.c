/* The frame of the panes on the selected row. ui/panes fills them. */
#include <string.h>

#include "draw.h"
#include "ui/panes/gpu_pane.h"

enum {
	LEAST_WIDTH = 60,
	LEAST_HEIGHT = 20,
	LEAST_CROWDED_HEIGHT = 36,
	FEW_JOB_ROWS = 5,
	PANE_COUNT = 3,
	FRAME_ROWS = 2,
	COMPACT_ROWS = 4,
	FRAME_CELLS = 3, /* for each pane: an edge, and a blank on either side */
	LEAST_WIDTH_FOR_ALL_GRAPHS = 112,
	LEAST_CELLS_FOR_AXIS_WORDS = 15,
};

int panes_rows(const struct ui *ui, int height)
{
	const struct view *view = spec_view(ui->spec);
	/* A few jobs leave room for both their map and the panes. */
	const bool is_crowded = view->adds_devices || view->has_remainder ||
				(view->lists_jobs && ui->query->table.rows.count > FEW_JOB_ROWS);

	if (!ui->spec->shows_panes || ui->width < LEAST_WIDTH || view->lists_ended ||
	    (view->subject != SUBJECT_TASK && view->subject != SUBJECT_CPU) ||
	    height < (is_crowded ? LEAST_CROWDED_HEIGHT : LEAST_HEIGHT))
		return 0;
	return FRAME_ROWS + (height < 34 ? COMPACT_ROWS : height < 48 ? 6 : 8);
}

static const struct pane_kind *kind_at(const struct ui *ui, size_t index)
{
	static const struct pane_kind *const kinds[][PANE_COUNT] = {
		{ &memory_pane, &io_pane, &counter_pane },
		{ &busy_cpu_pane, &idle_cpu_pane, &counter_pane },
	};

	return kinds[ui->query->table.view->subject == SUBJECT_CPU][index];
}

static void add_named(const struct ui *ui, const char *names, const struct column **columns,
		      size_t *count)
{
	for (struct span rest = span_of(names); rest.length;)
		columns[(*count)++] = catalog_find(
			ui->query->catalog, ui->query->table.view->subject, span_word(&rest));
}

proc_file_set panes_prepare(struct ui *ui)
{
	struct pane_columns columns = { 0 };
	proc_file_set proc_files = 0;

	if (!ui->regions[REGION_PANES].rows)
		return 0;
	for (size_t i = 0; i < PANE_COUNT; i++) {
		add_named(ui, kind_at(ui, i)->graphed, columns.all, &columns.count);
		if (kind_at(ui, i)->add_columns)
			kind_at(ui, i)->add_columns(ui, &columns);
	}

	const bool has_gpus =
		ui->query->shows_gpus && ui->query->table.view->subject == SUBJECT_TASK;
	add_named(ui, has_gpus ? gpu_pane.graphed : "", columns.all, &columns.count);

	const size_t graphed = columns.count;
	add_named(ui, has_gpus ? gpu_pane.others : "", columns.all, &columns.count);
	for (size_t i = 0; i < PANE_COUNT; i++)
		add_named(ui, kind_at(ui, i)->others, columns.all, &columns.count);
	for (size_t i = 0; i < columns.count; i++)
		proc_files |= columns.all[i]->proc_files;
	history_follow(&ui->history, columns.all, columns.count, graphed);
	ui->history_subject = ui->query->table.view->subject;
	return proc_files | (spec_view(ui->spec)->follows_blockers ? PROC_FILE(FROM_PYTHON) : 0);
}

bool panes_want_open_files(struct ui *ui)
{
	return busiest_file_update(&ui->busiest_file, ui->query,
				   ui->regions[REGION_PANES].rows ? ui_selected(ui) : NULL,
				   ui->cursor.is_pinned);
}

void panes_record(struct ui *ui)
{
	history_record_node(&ui->history, ui->query);
	for (size_t line = 0; ui->regions[REGION_PANES].rows && line < cursor_lines(&ui->cursor);
	     line++)
		history_record(&ui->history, ui->query, ui_row_on(ui, line));
}

/* The column of the edge on a pane's left. */
static int edge(const struct ui *ui, size_t index)
{
	/* The cells inside each pane, at the widths that they were made for: 60, 80 and 120. */
	static const int shares[][PANE_COUNT] = { { 21, 15, 14 }, { 29, 24, 17 }, { 38, 36, 36 } };
	const int *share = shares[(ui->width >= 76) + (ui->width >= LEAST_WIDTH_FOR_ALL_GRAPHS)];
	int before = 0;
	int whole = 0;

	for (size_t i = 0; i < PANE_COUNT; i++) {
		before += i < index ? share[i] : 0;
		whole += share[i];
	}
	return (int)index * FRAME_CELLS +
	       (ui->width - 1 - PANE_COUNT * FRAME_CELLS) * before / whole;
}

/* A pen for a line of a pane, clear of its edges and their margins. */
static struct pen inside(const struct ui *ui, size_t index, int line)
{
	struct pen pen = screen_pen(ui, ui->regions[REGION_PANES].y + line);

	pen.x = edge(ui, index) + 2;
	pen.right = edge(ui, index + 1) - 1;
	return pen;
}

static void draw_frame(const struct ui *ui, struct region region, bool is_divided)
{
	static const char *const corners[][2] = { { "┌", "└" }, { "┬", "┴" }, { "┐", "┘" } };

	for (int i = 0; i < region.rows; i++) {
		struct pen pen = screen_pen(ui, region.y + i);
		const bool is_end = i == 0 || i == region.rows - 1;

		if (is_end)
			paint_rule(&pen, ui->width);
		for (size_t index = 0; index <= PANE_COUNT; index += is_divided ? 1 : PANE_COUNT) {
			const char *corner = corners[(index > 0) + (index == PANE_COUNT)][i > 0];

			pen.x = edge(ui, index);
			paint(&pen, STYLE_FAINT,
			      is_end ? pen_symbol(&pen, corner, "+") : pen_symbol(&pen, "│", "|"));
		}
	}
}

/* Where the two do not fit, the owner's name matters more than the pane's. */
static void draw_owner(const struct row *row, const char *title, struct pen *pen)
{
	const struct task *task = row_task(row);
	char name[128];
	struct label id = { "" };

	if (task) {
		string_printf(name, sizeof name, "%s", text_chars(task->texts[TEXT_NAME]));
		string_printf(id.text, sizeof id.text, " (%s%d%s)",
			      task->id.tid ? "thread " : "PID ", task_id_number(task->id),
			      row->member_count > 1 ? " and below" : task_rank_suffix(task).text);
	} else {
		row_title(row, name, sizeof name);
	}

	const int spare = pen_room(pen) - (int)(strlen(title) + strlen(id.text)) -
			  utf8_cells(span_of(name), pen->palette->charset);
	if (spare >= (int)strlen(": ")) {
		paint(pen, STYLE_STRONG, title);
		paint(pen, STYLE_PLAIN, spare >= (int)strlen(" of ") ? " of " : ": ");
	}
	pen->right -= (int)strlen(id.text);
	paint_cut(pen, STYLE_ACCENT, span_of(name));
	pen->right += (int)strlen(id.text);
	paint(pen, STYLE_PLAIN, id.text);
}

/* Returns the column after it. `owner` may be NULL. */
static int draw_title(const char *title, const struct row *owner, struct pen pen)
{
	pen.x--;
	paint(&pen, STYLE_PLAIN, " ");
	if (owner)
		draw_owner(owner, title, &pen);
	else
		paint(&pen, STYLE_STRONG, title);
	pen.right++;
	paint(&pen, STYLE_PLAIN, " ");
	return pen.x;
}

/* On the frame, in line with the graphs; not if it would begin left of the pen. */
static void draw_axis(const struct pane *pane, struct pen pen)
{
	const int now_x = pane->graph_x + pane->graph_cells - (int)strlen(" now");
	const struct label span = history_span_label(pane->ui, HISTORY_LENGTH);
	const bool is_long = pane->graph_cells >= LEAST_CELLS_FOR_AXIS_WORDS;
	char start[64];

	string_printf(start, sizeof start, " %s%s%s ", is_long ? "" : "-", span.text,
		      is_long ? " ago" : "");

	const int start_x = MIN(pane->graph_x - 1, now_x + 1 - (int)strlen(start));
	if (!pane->graph_x || start_x < pen.x - 1)
		return;
	pen.x = start_x;
	pen.right++;
	paint(&pen, STYLE_FAINT, start);
	pen.x = now_x;
	paint(&pen, STYLE_FAINT, pane->peak_x ? " now peak " : " now ");
}

/* The I/O pane has the longest lines that must have a graph. */
static int graph_cells(const struct ui *ui, bool is_compact)
{
	const struct pen pen = inside(ui, 1, 0);
	const bool has_short_labels = is_compact && ui->width < LEAST_WIDTH_FOR_ALL_GRAPHS;

	return graph_cells_within(
		pen_room(&pen) - PANE_VALUE_CELLS - 1 - PANE_PEAK_CELLS -
			(has_short_labels ? PANE_SHORT_LABEL_CELLS : PANE_LABEL_CELLS),
		HISTORY_LENGTH);
}

static void draw_python_pane(const struct ui *ui, struct region region, const struct task *task)
{
	struct pen top = inside(ui, 0, 0);
	struct pen first = inside(ui, 0, 1);

	top.right = first.right = inside(ui, PANE_COUNT - 1, 0).right;
	draw_title("Python stack", ui_selected(ui), top);
	python_pane_draw(task, first, region.rows - FRAME_ROWS);
}

void panes_draw(struct ui *ui, struct region region)
{
	const bool is_compact = region.rows - FRAME_ROWS <= COMPACT_ROWS;
	const struct task *python = python_pane_task(ui);

	draw_frame(ui, region, !python);
	if (python) {
		draw_python_pane(ui, region, python);
		return;
	}
	for (size_t i = 0; i < PANE_COUNT; i++) {
		const struct pane_kind *kind =
			i == PANE_COUNT - 1 && gpu_pane_suits(ui) ? &gpu_pane : kind_at(ui, i);
		struct pane pane = { ui,
				     ui_selected(ui),
				     inside(ui, i, 1),
				     region.rows - FRAME_ROWS,
				     is_compact,
				     .graph_cells = graph_cells(ui, is_compact) };
		struct pen top = inside(ui, i, 0);

		top.x = draw_title(kind->title, i ? NULL : pane.row, top);
		if (pane.row)
			kind->draw(&pane);
		draw_axis(&pane, is_compact ? top : inside(ui, i, region.rows - 1));
	}
}
