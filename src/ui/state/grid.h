/* The cells of the rows in sight, with the table's columns fitted to the width. */
#pragma once

#include "proctop/query/cell.h"

enum {
	GRID_MARGIN = 1, /* for a row's mark */
	GRID_SCROLL_CELLS = 8,
};

struct grid_column {
	const struct column *column;
	int rank;
	int width;	 /* only ever grows, so that columns do not jitter */
	int whole_width; /* the same, if no text were cut */
	int shown;	 /* its cells on screen; 0 where it was dropped */
};

struct grid_line {
	const struct row *row;
	bool is_total;
};

struct grid {
	const struct table *table;
	size_t column_count;
	struct grid_column columns[TABLE_COLUMN_LIMIT];
	int text_scroll;		/* cells by which the wide column is moved left */
	const struct column *chosen[8]; /* by the user, the latest first; only ever compared */
	ARRAY_OF(struct grid_line) lines;
	ARRAY_OF(struct cell) cells; /* for each line, of every column */
	struct buffer scratch;
	bool has_failed; /* for lack of memory: the last lines are missing, or those of the tree */
};

void grid_begin(struct grid *grid, const struct table *table);
void grid_add(struct grid *grid, const struct query *query, const struct row *row, bool is_total);
void grid_fit(struct grid *grid, enum charset charset, int width);
/* Where width is short, the column now outlasts all others. */
void grid_choose(struct grid *grid, const struct column *column);
void grid_free(struct grid *grid);

proc_file_set grid_proc_files(const struct grid *grid);
/* The place of the column that carries the sort mark; column_count if none does. */
size_t grid_sort_place(const struct grid *grid);
/* The same for the column that takes the spare width. */
size_t grid_wide_place(const struct grid *grid);
