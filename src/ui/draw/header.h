/* The parts of the header. */
#pragma once

#include "draw.h"

/* Of the node that the screen is narrowed to, or else of all of them together. */
struct value header_figure(const struct ui *ui, enum figure figure);
const struct interval *header_interval(const struct ui *ui);

/* All the CPUs in the pen's room: a bar for each, or a cell for one or several. */
void cpu_strip_draw(const struct interval *interval, struct pen pen);

/* The cells on the header's right that the node's history takes; 0 where there are too few. */
int node_graphs_cells(const struct ui *ui, int rows);
void node_graphs_draw(const struct ui *ui, struct region region);
