/* On a wide screen, the node's recent history stands beside the header's figures. */
#include <math.h>
#include <string.h>

#include "header.h"
#include "proctop/query/cell.h"
#include "ui/panes/pane.h"

enum {
	LEAST_FIGURE_CELLS = 80,
	ROOMY_FIGURE_CELLS = 104,
	NARROW_GRAPH_CELLS = 20,
	EDGE_CELLS = 3,
	NAME_CELLS = 5,
	PEAK_CELLS = 12, /* " peak 999M/s" */
	SPAN_CELLS = 7,
	GAP_CELLS = 2,
	QUIET_BYTE_RATE = 1 << 20, /* background traffic stays low in its graph */
};

static const struct node_graph {
	const char *name;
	enum node_series series;
	enum unit unit;
	enum style style;
	double least_top; /* 0 for all of the node's memory */
} node_graphs[] = {
	{ "CPU", NODE_SERIES_CPU, UNIT_PERCENT, STYLE_GRAPH, 100 },
	{ "Mem", NODE_SERIES_MEMORY, UNIT_BYTES, STYLE_GRAPH_THIRD, 0 },
	{ "Disk", NODE_SERIES_DISK, UNIT_BYTE_RATE, STYLE_HISTORY, QUIET_BYTE_RATE },
	{ "Net", NODE_SERIES_NET, UNIT_BYTE_RATE, STYLE_HISTORY, QUIET_BYTE_RATE },
};

enum {
	GRAPH_COUNT = ARRAY_SIZE(node_graphs)
};

/* The graphs stand side by side, each as tall as the header, or else each has a line. */
struct arrangement {
	bool is_tall;
	int graph_cells;
	int cells;
};

static struct arrangement arranged(bool is_tall, int graph_cells)
{
	const int cells = is_tall ? SPAN_CELLS + GRAPH_COUNT * (graph_cells + GAP_CELLS) - GAP_CELLS
				  : NAME_CELLS + graph_cells + PEAK_CELLS;

	return (struct arrangement){ is_tall, graph_cells, EDGE_CELLS + cells };
}

static struct arrangement arrange(const struct ui *ui, int rows)
{
	const struct {
		struct arrangement arrangement;
		int figure_cells;
	} choices[] = {
		{ arranged(true, GRAPH_CELL_LIMIT), ROOMY_FIGURE_CELLS },
		{ arranged(true, NARROW_GRAPH_CELLS), LEAST_FIGURE_CELLS },
		{ arranged(false, GRAPH_CELL_LIMIT), LEAST_FIGURE_CELLS },
		{ arranged(false, NARROW_GRAPH_CELLS), LEAST_FIGURE_CELLS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(choices) && rows >= GRAPH_COUNT; i++)
		if (choices[i].arrangement.cells + choices[i].figure_cells <= ui->width)
			return choices[i].arrangement;
	return (struct arrangement){ 0 };
}

int node_graphs_cells(const struct ui *ui, int rows)
{
	return arrange(ui, rows).cells;
}

static struct graph graph_for(const struct ui *ui, const struct node_graph *kind, int cells)
{
	const struct history_series series = history_of_node(&ui->history, ui->query, kind->series);

	return graph_of(series.values, HISTORY_LENGTH, series.sample, cells,
			kind->least_top > 0 ? kind->least_top
					    : header_figure(ui, FIGURE_MEM_TOTAL).number);
}

static struct label peak_label(const struct ui *ui, const struct graph *graph, enum unit unit)
{
	const double peak = (double)graph->peak;
	struct label label = { "" };

	if (!isnan(peak))
		string_printf(label.text, sizeof label.text, " peak %s",
			      unit == UNIT_PERCENT
				      ? units_fixed(peak, false, "%").text
				      : value_label_with_unit(value_of(peak), unit, ui->spec).text);
	return label;
}

static void draw_lines(const struct ui *ui, struct pen first, int cells)
{
	for (int i = 0; i < GRAPH_COUNT; i++) {
		const struct graph graph = graph_for(ui, &node_graphs[i], cells);
		struct pen pen = first;

		pen.y += i;
		paintf(&pen, STYLE_PLAIN, "%-*s", NAME_CELLS, node_graphs[i].name);
		graph_draw(&graph, node_graphs[i].style, &pen, 1);
		paint(&pen, STYLE_FAINT, peak_label(ui, &graph, node_graphs[i].unit).text);
	}
}

static void draw_side_by_side(const struct ui *ui, struct pen first, int cells, int rows)
{
	struct pen span = pen_take(&first, SPAN_CELLS);
	struct pen below = span;

	below.y++;
	paint(&span, STYLE_FAINT, "last");
	paint(&below, STYLE_FAINT, history_span_label(ui, HISTORY_LENGTH).text);
	for (int i = 0; i < GRAPH_COUNT; i++) {
		const struct graph graph = graph_for(ui, &node_graphs[i], cells);
		struct pen title = pen_take(&first, cells);

		below = title;
		below.y++;
		paint(&title, STYLE_STRONG, node_graphs[i].name);
		paint_right(&title, STYLE_FAINT, peak_label(ui, &graph, node_graphs[i].unit).text,
			    pen_room(&title));
		graph_draw(&graph, node_graphs[i].style, &below, rows - 1);
		paint_blank(&first, GAP_CELLS);
	}
}

void node_graphs_draw(const struct ui *ui, struct region region)
{
	const struct arrangement arrangement = arrange(ui, region.rows);
	struct pen pen = screen_pen(ui, region.y);

	if (!arrangement.cells)
		return;
	pen.x = ui->width - arrangement.cells;
	for (int i = 0; i < region.rows; i++) {
		struct pen edge = pen;

		edge.y += i;
		paint(&edge, STYLE_FAINT, pen_symbol(&edge, " │", " |"));
	}
	paint_blank(&pen, EDGE_CELLS);
	if (arrangement.is_tall)
		draw_side_by_side(ui, pen, arrangement.graph_cells, region.rows);
	else
		draw_lines(ui, pen, arrangement.graph_cells);
}
