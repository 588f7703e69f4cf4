/* Bars of several parts, and graphs over time. */
#pragma once

#include <stdint.h>

#include "paint.h"

enum {
	GRAPH_CELL_LIMIT = 30
};

/* The parts of a stacked bar, from the left. They differ in shape as well as in colour. */
enum fill {
	FILL_FIRST,
	FILL_SECOND,
	FILL_HOLLOW,
	FILL_COUNT,
};

void paint_fill(struct pen *pen, enum fill fill, int cells);
/* Takes all of the pen's room. What the shares leave of 1 is a faint track. */
void paint_stack(struct pen *pen, const double shares[FILL_COUNT]);

/* Each cell has the highest of several samples, and the last cell has the newest. */
struct graph {
	int cells;
	float values[GRAPH_CELL_LIMIT]; /* NAN where there is none */
	float peak;			/* likewise */
	float top;			/* the value that fills a cell; the bottom is zero */
};

/* The most cells, within `room`, that each take the same number of samples; 0 if too few would. */
int graph_cells_within(int room, size_t sample_count);
/* `newest` is the number of the last sample. `top` is at least `least_top`. */
struct graph graph_of(const float *samples, size_t count, uint64_t newest, int cells,
		      double least_top);
/* Draws `rows` lines, from the pen's downwards. */
void graph_draw(const struct graph *graph, enum style style, struct pen *pen, int rows);
