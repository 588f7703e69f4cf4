/* Each CPU's load, split into user and system time, in the fullest form that there is room for. */
#include <math.h>

#include "header.h"
#include "proctop/query/cell.h"
#include "ui/terminal/graph.h"

enum {
	NUMBER_CELLS = 4, /* with the blank after */
	PERCENT_CELLS = 5,
	SPLIT_CELLS = 18, /* "  user 100 sys 100" */
	NARROW_METER_CELLS = 10,
	METER_CELLS = 20,
	ROOMY_METER_CELLS = 40,
	FEW_ROWS = 2, /* the most that roomy meters may take */
	CPUS_IN_A_CLUSTER = 16,
	CLUSTER_CELLS = NUMBER_CELLS + CPUS_IN_A_CLUSTER,
};

enum meter_form {
	FORM_BARS,
	FORM_TWO_LEVELS, /* a cell for each CPU's user time, above one for its system time */
	FORM_LEVELS,	 /* a cell for one or several */
};

struct meter_layout {
	enum meter_form form;
	int rows;
	int columns; /* of bars or clusters */
	int per_cell;
};

static void draw_bar(struct cpu_load load, struct pen pen)
{
	paint_stack(&pen,
		    (const double[FILL_COUNT]){ load.user.number / 100, load.system.number / 100 });
}

/* A cell for several CPUs shows their mean, but is never flat while one of them is full. */
static void draw_level(const struct interval *interval, size_t first, size_t count, struct pen *pen)
{
	const size_t end = MIN(first + count, summary_cpu_count(interval));
	double busy = 0;
	double system = 0;
	double most = 0;

	for (size_t i = first; i < end; i++) {
		const struct cpu_load load = summary_cpu_load(interval, i);

		busy += load.busy.number / 100;
		system += load.system.number / 100;
		most = fmax(most, load.busy.number / 100);
	}
	paint_level(pen, system > busy / 2 ? STYLE_GRAPH_SECOND : STYLE_GRAPH,
		    fmax(busy / (double)(end - first), most / 6));
}

void cpu_strip_draw(const struct interval *interval, struct pen pen)
{
	const size_t count = summary_cpu_count(interval);
	const int cells = count ? (pen_room(&pen) + 1) / (int)count : 0;
	const size_t per_cell = (MAX(count, 1) - 1) / (size_t)MAX(pen_room(&pen), 1) + 1;

	for (size_t i = 0; i < count; i += per_cell) {
		if (cells < LEAST_CELLS_PER_BAR) {
			draw_level(interval, i, per_cell, &pen);
			continue;
		}
		draw_bar(summary_cpu_load(interval, i), pen_take(&pen, cells - 1));
		paint_blank(&pen, 1);
	}
}

static int divided_up(int count, int by)
{
	return (count - 1) / MAX(by, 1) + 1;
}

/* `usual_rows` leaves the table and the panes their room; `most_rows` is for when nothing fits. */
static struct meter_layout layout_for(int count, int width, int usual_rows, int most_rows)
{
	static const int bar_cells[] = { ROOMY_METER_CELLS, METER_CELLS, NARROW_METER_CELLS };
	const int clusters = MAX(width / CLUSTER_CELLS, 1);
	const int strips = divided_up(count, clusters * CPUS_IN_A_CLUSTER);

	for (size_t i = 0; i < ARRAY_SIZE(bar_cells); i++) {
		const int rows = divided_up(count, width / bar_cells[i]);

		if (rows <= usual_rows && (i > 0 || rows <= FEW_ROWS))
			return (struct meter_layout){ FORM_BARS, rows, divided_up(count, rows), 1 };
	}
	if (2 * strips <= usual_rows)
		return (struct meter_layout){ FORM_TWO_LEVELS, 2 * strips, clusters, 1 };

	const int per_cell = divided_up(strips, most_rows);
	return (struct meter_layout){ FORM_LEVELS,
				      divided_up(count, clusters * CPUS_IN_A_CLUSTER * per_cell),
				      clusters, per_cell };
}

static struct meter_layout layout_within(const struct ui *ui, int most_rows)
{
	return layout_for((int)summary_cpu_count(header_interval(ui)), ui->width,
			  MIN(LINES / 4, most_rows), most_rows);
}

int each_cpu_rows(const struct ui *ui, int most)
{
	if (!ui->spec->shows_each_cpu || most < 1)
		return 0;
	if (ui_has_several_hosts(ui) && !ui_chosen_host(ui))
		return 1;
	return summary_cpu_count(header_interval(ui)) ? layout_within(ui, most).rows : 0;
}

static void put_percent(const struct ui *ui, struct pen *pen, const char *word, enum style style,
			struct value percent)
{
	paint(pen, style, word);
	paintf(pen, STYLE_PLAIN, "%-3s", value_label(percent, UNIT_INTEGER, ui->spec).text);
}

static void draw_meter(const struct ui *ui, struct cpu_load load, struct pen pen)
{
	const int room = pen_room(&pen);
	const bool has_percent = room >= METER_CELLS - NUMBER_CELLS;
	const bool has_split = room >= ROOMY_METER_CELLS + SPLIT_CELLS;

	paintf(&pen, STYLE_FAINT, "%*d ", NUMBER_CELLS - 1, load.number);
	if (!value_is_known(load.busy)) {
		paint(&pen, STYLE_FAINT, value_label(load.busy, UNIT_INTEGER, ui->spec).text);
		return;
	}
	draw_bar(load, pen_take(&pen, pen_room(&pen) - has_percent * PERCENT_CELLS -
					      has_split * SPLIT_CELLS));
	if (has_percent)
		paint_right(&pen, load.busy.number >= 0.5 ? STYLE_PLAIN : STYLE_FAINT,
			    units_fixed(load.busy.number, false, "%").text, PERCENT_CELLS);
	if (has_split) {
		put_percent(ui, &pen, "  user ", STYLE_GRAPH, load.user);
		put_percent(ui, &pen, " sys ", STYLE_GRAPH_SECOND, load.system);
	}
}

static void draw_bars(const struct ui *ui, int y, struct meter_layout layout)
{
	const struct interval *interval = header_interval(ui);
	const int cells = ui->width / layout.columns;

	for (int i = 0; i < (int)summary_cpu_count(interval); i++) {
		struct pen line = screen_pen(ui, y + i % layout.rows);

		pen_take(&line, i / layout.rows * cells);
		draw_meter(ui, summary_cpu_load(interval, (size_t)i), pen_take(&line, cells - 1));
	}
}

static void draw_cluster(const struct interval *interval, size_t first, struct meter_layout layout,
			 struct pen pen)
{
	const size_t per_cell = (size_t)layout.per_cell;
	const size_t end = MIN(first + CPUS_IN_A_CLUSTER * per_cell, summary_cpu_count(interval));
	const int number = summary_cpu_load(interval, first).number;
	struct pen below = pen;

	below.y++;
	paintf(&pen, STYLE_FAINT, number < 1000 ? "%3d " : "%d", number);
	if (layout.form == FORM_TWO_LEVELS)
		paintf(&below, STYLE_FAINT, "%-*s", NUMBER_CELLS, below.x ? "" : "sys");
	for (size_t i = first; i < end; i += per_cell) {
		const struct cpu_load load = summary_cpu_load(interval, i);

		if (!value_is_known(load.busy)) {
			paint_blank(&pen, 1);
			paint_blank(&below, 1);
		} else if (layout.form == FORM_TWO_LEVELS) {
			paint_level(&pen, STYLE_GRAPH, load.user.number / 100);
			paint_level(&below, STYLE_GRAPH_SECOND, load.system.number / 100);
		} else {
			draw_level(interval, i, per_cell, &pen);
		}
	}
}

static void draw_clusters(const struct ui *ui, int y, struct meter_layout layout)
{
	const struct interval *interval = header_interval(ui);
	const int per_cluster = CPUS_IN_A_CLUSTER * layout.per_cell;
	const int rows_each = layout.form == FORM_TWO_LEVELS ? 2 : 1;

	for (int i = 0; i * per_cluster < (int)summary_cpu_count(interval); i++) {
		struct pen line = screen_pen(ui, y + i / layout.columns * rows_each);

		pen_take(&line, i % layout.columns * (ui->width / layout.columns));
		draw_cluster(interval, (size_t)i * (size_t)per_cluster, layout, line);
	}
}

void each_cpu_draw(struct ui *ui, struct region region)
{
	struct pen pen = screen_pen(ui, region.y);

	if (!summary_cpu_count(header_interval(ui))) {
		paint(&pen, STYLE_FAINT, "For a meter for each CPU, choose a node: n, then Enter.");
		return;
	}

	const struct meter_layout layout = layout_within(ui, region.rows);
	if (layout.form == FORM_BARS)
		draw_bars(ui, region.y, layout);
	else
		draw_clusters(ui, region.y, layout);
}
