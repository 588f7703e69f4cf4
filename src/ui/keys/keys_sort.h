/* Keys that choose the order of the rows, and the columns. */
#pragma once

struct ui;

enum sort_key {
	SORT_BY_CPU,
	SORT_BY_MEMORY,
	SORT_BY_TIME,
	SORT_BY_ID,
};

void sort_by_key(struct ui *ui, int sort_key);
/* By a column of the grid; reverses if that is the order already. */
void sort_by_place(struct ui *ui, int place);
void sort_by_neighbour(struct ui *ui, int direction);
void sort_reverse(struct ui *ui, int unused);
void sort_pick_column(struct ui *ui, int unused);
void sort_pick_columns(struct ui *ui, int unused);
void sort_toggle_command(struct ui *ui, int unused);
