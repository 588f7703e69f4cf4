/* Values as people read them, on screen and in text. */
#pragma once

#include "proctop/base/buffer.h"
#include "proctop/base/units.h"
#include "proctop/query/query.h"

struct cell {
	struct value value;
	const char *text; /* of a text column; otherwise NULL, and `label` has it */
	struct label label;
};

/* A number with its mark ("+" partial, "u" user mode only), or the reason that there is none. */
struct label value_label(struct value value, enum unit unit, const struct spec *spec);
/* The same with "/s" or "%", for where no title gives the unit. */
struct label value_label_with_unit(struct value value, enum unit unit, const struct spec *spec);

/* A container's long id as its own tools print it. */
struct label job_short_id(const char *id);
struct cell cell_of(const struct query *query, const struct column *column, const struct row *row);
struct span cell_span(const struct cell *cell);

/* The branches that lead to a row of a tree, in at most `cells`. */
void cell_tree_prefix(const struct row *row, enum charset charset, int cells, struct buffer *out);

/* "total", "socket 1". */
struct label total_label(const struct row *row);
/* The column in which a total's label stands, having no total itself; column_count if none. */
size_t total_label_place(const struct table *table);

/* Where a table is a tree, the column that carries the branches; otherwise NULL. */
const struct column *table_tree_column(const struct table *table);
