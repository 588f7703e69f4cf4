/* The header's parts for several hosts. */
#include "draw.h"

static void draw_state_count(const struct host_list *list, enum host_state state, enum style style,
			     struct pen *pen)
{
	const size_t count = host_list_count(list, state);

	if (count)
		paintf(pen, style, ", %zu %s", count, host_state_name(state));
}

void hosts_draw_count(const struct ui *ui, struct pen *pen)
{
	const struct host_list *list = ui->query->interval.now->hosts;

	paintf(pen, STYLE_STRONG, "%zu %s", list->count, list->count == 1 ? "node" : "nodes");
	draw_state_count(list, HOST_DOWN, STYLE_BAD, pen);
	draw_state_count(list, HOST_SLOW, STYLE_WARNING, pen);
	draw_state_count(list, HOST_CONNECTING, STYLE_FAINT, pen);
}

/* A cell for several nodes shows their mean, unless one of them is down. */
static void draw_cell(const struct query_host *nodes, size_t count, int cells, struct pen *pen)
{
	double sum = 0;
	size_t known = 0;
	bool is_down = false;

	for (size_t i = 0; i < count; i++) {
		const struct value busy = nodes[i].summary.figures[FIGURE_CPU];

		is_down |= nodes[i].interval.host->state == HOST_DOWN;
		known += value_is_known(busy);
		sum += busy.number / 100;
	}
	if (is_down)
		paint_repeat(pen, STYLE_BAD, "x", cells);
	else if (!known)
		paint_repeat(pen, STYLE_FAINT, ".", cells);
	else if (cells == 1)
		paint_level(pen, STYLE_GRAPH, sum / (double)known);
	else
		paint_bar(pen, STYLE_GRAPH, sum / (double)known, 0, cells);
}

void hosts_draw_strip(const struct ui *ui, struct pen pen)
{
	const size_t count = ui->query->hosts.count;
	const int cells = (pen_room(&pen) + 1) / (int)MAX(count, 1);
	const size_t per_cell = (MAX(count, 1) - 1) / (size_t)MAX(pen_room(&pen), 1) + 1;
	const bool has_bars = cells >= LEAST_CELLS_PER_BAR;

	for (size_t first = 0; first < count; first += per_cell) {
		draw_cell(&ui->query->hosts.items[first], MIN(per_cell, count - first),
			  has_bars ? cells - 1 : 1, &pen);
		paint_blank(&pen, has_bars);
	}
}
