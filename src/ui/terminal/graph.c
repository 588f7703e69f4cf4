#include "graph.h"

#include <math.h>

#include "proctop/base/array.h"

enum {
	LEAST_GRAPH_CELLS = 5,
	LEVELS_PER_ROW = 8,
	LEVEL_UNKNOWN = -1,
};

void paint_fill(struct pen *pen, enum fill fill, int cells)
{
	static const struct {
		enum style style;
		const char *unicode;
		const char *ascii;
	} looks[FILL_COUNT] = {
		[FILL_FIRST] = { STYLE_GRAPH, "■", "#" },
		[FILL_SECOND] = { STYLE_GRAPH_SECOND, "▣", "+" },
		[FILL_HOLLOW] = { STYLE_FAINT, "□", "=" },
	};

	paint_repeat(pen, looks[fill].style,
		     pen_symbol(pen, looks[fill].unicode, looks[fill].ascii), cells);
}

static void paint_track(struct pen *pen, int cells)
{
	paint_repeat(pen, STYLE_FAINT, pen_symbol(pen, "·", "."), cells);
}

void paint_stack(struct pen *pen, const double shares[FILL_COUNT])
{
	const int cells = pen_room(pen);
	int counts[FILL_COUNT];
	enum fill largest = FILL_FIRST;
	double sum = 0;
	int filled = 0;

	for (enum fill fill = 0; fill < FILL_COUNT; fill++) {
		sum = fmin(sum + fmax(shares[fill], 0), 1);
		counts[fill] = (int)lround(sum * cells) - filled;
		filled += counts[fill];
		if (shares[fill] > shares[largest])
			largest = fill;
	}
	counts[largest] += !filled && sum > 0.005; /* a little is not nothing */
	for (enum fill fill = 0; fill < FILL_COUNT; fill++)
		paint_fill(pen, fill, counts[fill]);
	paint_track(pen, pen_room(pen));
}

int graph_cells_within(int room, size_t sample_count)
{
	int cells = MIN(room, GRAPH_CELL_LIMIT);

	while (cells >= LEAST_GRAPH_CELLS && sample_count % (size_t)cells)
		cells--;
	return cells >= LEAST_GRAPH_CELLS ? cells : 0;
}

/*
 * A sample's number decides its cell. So a graph moves left only when its last cell is full, which
 * spares the terminal, and no cell changes as it moves.
 */
struct graph graph_of(const float *samples, size_t count, uint64_t newest, int cells,
		      double least_top)
{
	const size_t per_cell = count / (size_t)cells;
	const size_t unfilled = per_cell - 1 - newest % per_cell;
	struct graph graph = { .cells = cells, .peak = NAN };
	float lowest = NAN;

	for (size_t cell = 0; cell < (size_t)cells; cell++) {
		const size_t first = cell * per_cell + unfilled;
		float highest = NAN;

		for (size_t i = first; i < MIN(first + per_cell, count); i++)
			highest = fmaxf(highest, samples[i]);
		graph.values[cell] = highest;
		graph.peak = fmaxf(graph.peak, highest);
		lowest = fminf(lowest, highest);
	}
	/* Without a natural top, a steady value is half high: full would read as a limit. */
	graph.top =
		graph.peak <= (float)least_top ? (float)least_top : fmaxf(graph.peak, 2 * lowest);
	return graph;
}

/* Zero is the thinnest line, and anything more is thicker. */
static int level_of(const struct graph *graph, int cell, int levels)
{
	const float value = graph->values[cell];

	if (isnan(value))
		return LEVEL_UNKNOWN;
	return value > 0 ? (int)lroundf(fmaxf(fminf(value / graph->top, 1) * (float)levels, 2)) : 1;
}

static void draw_run(struct pen *pen, enum style style, int level, int row_from_bottom, int cells)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const marks[] = { "_", ".", ":", "-", "=", "*", "#", "#" };
	const int height = MIN(level - row_from_bottom * LEVELS_PER_ROW, LEVELS_PER_ROW);

	if (height > 0)
		paint_repeat(pen, level > 1 ? style : STYLE_FAINT,
			     pen_symbol(pen, blocks[height - 1], marks[height - 1]), cells);
	else if (!row_from_bottom && pen->palette->charset != CHARSET_ASCII)
		paint_track(pen, cells);
	else
		paint_blank(pen, cells);
}

void graph_draw(const struct graph *graph, enum style style, struct pen *pen, int rows)
{
	/* The top level is left out: graphs on neighbouring lines would run together. */
	const int levels = rows * LEVELS_PER_ROW - 1;
	const struct pen area = pen_take(pen, graph->cells);

	for (int cell = 0, run; cell < graph->cells; cell += run) {
		const int level = level_of(graph, cell, levels);

		for (run = 1; cell + run < graph->cells; run++)
			if (level_of(graph, cell + run, levels) != level)
				break;
		for (int row = 0; row < rows; row++) {
			struct pen line = area;

			line.x += cell;
			line.y += row;
			draw_run(&line, style, level, rows - 1 - row, run);
		}
	}
}
