#include "pane.h"

#include <math.h>
#include <string.h>

#include "proctop/query/cell.h"

enum {
	WORDY_PEAK_CELLS = 12, /* " peak 999M/s" */
};

const struct column *pane_column(const struct ui *ui, const char *name)
{
	return query_column(ui->query, ui->query->table.view->subject, name);
}

struct value pane_value(const struct pane *pane, const char *column)
{
	return query_value(pane->ui->query, pane_column(pane->ui, column), pane->row);
}

struct history_series pane_series(const struct pane *pane, const char *column)
{
	return history_of_row(&pane->ui->history, pane->ui->query, pane->row,
			      pane_column(pane->ui, column));
}

struct label pane_size_label(const struct pane *pane, struct value size)
{
	return value_label(size, UNIT_MEMORY, pane->ui->spec);
}

struct label history_span_label(const struct ui *ui, size_t samples)
{
	const double span_s = history_seconds(&ui->history, ui->query, samples);
	struct label label;

	if (span_s < 0.95)
		string_printf(label.text, sizeof label.text, "%.1g s", span_s);
	else if (span_s < 119) /* in steps that the jitter of the samples does not cross */
		string_printf(label.text, sizeof label.text, "%.0f s",
			      span_s < 29 ? span_s : 5 * floor((span_s + 1) / 5));
	else if (span_s < 7200)
		string_printf(label.text, sizeof label.text, "%.0f min", span_s / 60);
	else
		string_printf(label.text, sizeof label.text, "%.0f h", span_s / 3600);
	return label;
}

struct pen pane_take_line(struct pane *pane)
{
	struct pen line = pane->next;

	if (pane->rows <= 0) {
		line.right = line.x;
		return line;
	}
	pane->rows--;
	pane->next.y++;
	return line;
}

/* A per cent of ten or more does without its decimal, which would cost the label a cell. */
static struct label figure_label(const struct pane *pane, struct value value, enum unit unit)
{
	if (unit == UNIT_PERCENT && value.status <= STATUS_USER_ONLY && value.number >= 9.95)
		return units_fixed(value.number, false,
				   value.status == STATUS_USER_ONLY ? "% u" : "%");
	return value_label_with_unit(value, unit, pane->ui->spec);
}

static void draw_peak(struct pane *pane, float peak, enum unit unit, struct pen *pen)
{
	const struct value value = value_of((double)peak);
	const enum unit brief_unit = unit == UNIT_MEMORY ? UNIT_BYTES : unit;

	if (pen_room(pen) >= WORDY_PEAK_CELLS) {
		paint(pen, STYLE_FAINT, " peak ");
		paint(pen, STYLE_FAINT, figure_label(pane, value, brief_unit).text);
		return;
	}
	pane->peak_x = pen->x + 1;
	paint_right(pen, STYLE_FAINT,
		    unit == UNIT_PERCENT ? figure_label(pane, value, unit).text
					 : value_label(value, brief_unit, pane->ui->spec).text,
		    PANE_PEAK_CELLS);
}

static void draw_graph(struct pane *pane, const struct column *column, struct pen *pen)
{
	const bool is_share_of_time =
		column->unit == UNIT_PERCENT && !(column->proc_files & PROC_FILE(FROM_PERF));
	const struct history_series series =
		history_of_row(&pane->ui->history, pane->ui->query, pane->row, column);
	const struct graph graph = graph_of(series.values, HISTORY_LENGTH, series.sample,
					    pane->graph_cells, is_share_of_time ? 100 : 0);

	paint_blank(pen, 1);
	pane->graph_x = pen->x;
	graph_draw(&graph, STYLE_HISTORY, pen, 1);
	if (!isnan(graph.peak))
		draw_peak(pane, graph.peak, column->unit, pen);
}

static void draw_figure(const struct pane *pane, const struct pane_line *line, struct pen pen)
{
	const struct value value = query_value(pane->ui->query, line->column, pane->row);
	const struct label figure = figure_label(pane, value, line->column->unit);
	const int cells = utf8_cells(span_of(figure.text), pen.palette->charset);
	struct pen label = pen_take(&pen, pen_room(&pen) - cells - 1);

	paint_cut(&label, STYLE_FAINT, span_of(line->label));
	paint_right(&pen, value.number != 0 ? STYLE_PLAIN : STYLE_FAINT, figure.text,
		    pen_room(&pen));
}

void pane_draw_lines(struct pane *pane, const struct pane_line *lines, size_t count)
{
	const int room = pen_room(&pane->next);
	const int beside_graph = room - 1 - pane->graph_cells - PANE_PEAK_CELLS;
	int label_cells = PANE_SHORT_LABEL_CELLS;

	for (size_t i = 0; i < count; i++)
		label_cells = MAX(label_cells, (int)strlen(lines[i].label));

	/* The graph has priority over the end of a very long label. */
	const bool has_graphs =
		pane->graph_cells &&
		beside_graph >= MIN(label_cells, PANE_LABEL_CELLS) + PANE_VALUE_CELLS;
	const int figure_cells =
		MIN(label_cells + PANE_VALUE_CELLS + 2, has_graphs ? beside_graph : room);
	for (size_t i = 0; i < count && pane->rows > 0; i++) {
		struct pen pen = pane_take_line(pane);

		draw_figure(pane, &lines[i], pen_take(&pen, figure_cells));
		if (has_graphs)
			draw_graph(pane, lines[i].column, &pen);
	}
}

int pane_word_rows(const struct pane *pane)
{
	return MAX(pane->rows + pane->is_compact, 0);
}

int pane_rows_for(const struct pane *pane, const char *text)
{
	int rows = 0;

	for (struct span rest = span_of(text); rest.length; rows++)
		utf8_wrap(&rest, pen_room(&pane->next), pane->next.palette->charset);
	return rows;
}

static void say_line(struct pane *pane, enum style style, struct span text)
{
	struct pen pen = pane->next;

	paint_cut(&pen, style, text);
	if (pane->rows == 0) { /* on the lower edge, a blank parts it from the rule on each side */
		struct pen margin = { pen.palette, pen.y, pane->next.x - 1,
				      .right = pen.right + 1 };

		paint(&margin, STYLE_PLAIN, " ");
		margin.x = pen.x;
		paint(&margin, STYLE_PLAIN, " ");
	}
	pane->rows--;
	pane->next.y++;
}

void pane_say_one_of(struct pane *pane, enum style style, int rows, const char *const *wordings,
		     size_t count)
{
	size_t chosen = 0;

	rows = MIN(rows, pane_word_rows(pane));
	while (chosen + 1 < count && pane_rows_for(pane, wordings[chosen]) > rows)
		chosen++;
	for (struct span rest = span_of(wordings[chosen]); rest.length && rows > 0; rows--)
		say_line(pane, style,
			 rows == 1 ? rest
				   : utf8_wrap(&rest, pen_room(&pane->next),
					       pane->next.palette->charset));
}

void pane_explain(struct pane *pane, const char *what, enum status status)
{
	char text[128];

	if (status == STATUS_BLOCKED)
		string_printf(text, sizeof text,
			      "The process does not answer. Is its file system stalled?");
	else if (status == STATUS_UNRECORDED)
		string_printf(text, sizeof text, "%s was not recorded at that time", what);
	else if (status == STATUS_DENIED)
		string_printf(text, sizeof text, "%s is denied: only its owner or root may read it",
			      what);
	else if (status == STATUS_PENDING)
		string_printf(text, sizeof text, "%s is being read", what);
	else
		string_printf(text, sizeof text, "This kernel does not report %s", what);
	PANE_SAY(pane, STYLE_FAINT, pane_word_rows(pane), text);
}
