/*
 * The selection stays on its row when the order changes, and the page stays where the user put it.
 * A selected row that has left the page is docked at the page's edge.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proctop/query/row.h"

/* All zeros is at the top, and follows the first row. */
struct cursor {
	struct row_id id;
	bool has_id;
	bool is_pinned; /* the user has chosen the row */
	/* The chosen row while it is not listed; it is selected again as soon as it is. */
	struct row_id absent;
	bool has_absent;
	size_t index;
	size_t top;
	size_t page_rows;
	size_t row_count;
	uint64_t first_sample; /* at which it had a row */
	struct row_id leader;
	uint64_t leads_since;
};

/* After the rows or the page have changed. */
void cursor_follow(struct cursor *cursor, const row_array *rows, size_t row_limit, size_t page_rows,
		   uint64_t sample);
/* Selects a row, and scrolls to it. */
void cursor_select(struct cursor *cursor, const row_array *rows, size_t index);
/* Makes the selected row the user's choice. */
void cursor_pin(struct cursor *cursor);
void cursor_move(struct cursor *cursor, const row_array *rows, long step);
/* Moves the page, and the selection with it. */
void cursor_scroll(struct cursor *cursor, const row_array *rows, long step);

/* For a new order: back to the first page, with the row that the user has chosen, if any. */
void cursor_rewind(struct cursor *cursor);

size_t cursor_lines(const struct cursor *cursor);
/* The row on a line of the page. */
size_t cursor_row_on(const struct cursor *cursor, size_t line);
bool cursor_is_docked(const struct cursor *cursor);
