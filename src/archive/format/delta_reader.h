/* Follows the changes to one table, row by row. */
#pragma once

#include "schema_map.h"

struct delta_reader {
	const struct shape *shape;
	const struct schema_map_table *schema_map; /* NULL for this version's own columns */
	struct bytes steps;
	struct bytes values;
	size_t *rows_allowed; /* to be added, among all tables */

	size_t old_count;
	size_t old_next;
	size_t keeping;
	uint64_t last_moment;
};

/* Where the next row of the new table comes from. */
struct move {
	enum step step; /* never STEP_DROP */
	size_t old;	/* the row to keep or to edit */
};

/* 1 and the next move, 0 at the end, or -EBADMSG. `old_count` must have been set. */
int delta_reader_next(struct delta_reader *reader, struct move *move);
/* After a move that keeps a row: takes the further rows that are kept, and says how many. */
size_t delta_reader_keep_rest(struct delta_reader *reader);
/* Follows each move but STEP_KEEP: changes the copy of the old row, or of the last new one. */
int delta_reader_change(struct delta_reader *reader, char *row);

/* Rows that hold their texts. */
struct built_rows {
	const struct shape *shape;
	char *first;
	size_t count;
	size_t capacity;
};

/* Applies all the table's changes. The rows are the caller's to free, on failure too. */
int delta_reader_build(struct delta_reader *reader, struct rows old, struct built_rows *built);
const char *built_row(const struct built_rows *built, size_t index);
void built_rows_free(struct built_rows *built);
