/* Named ranges of addresses: filled, sealed, and then searched. */
#pragma once

#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"

struct symbol {
	uint64_t start;
	uint64_t end;
	uint32_t name; /* its place in the table's names */
	uint32_t rank; /* of two that start together, the higher is shown */
	/* The table's own: its number, and once sealed the highest end up to here. */
	uint64_t reach;
};

/* All zeros is an empty one. */
struct symbol_table {
	ARRAY_OF(struct symbol) symbols;
	struct buffer names;
	bool is_ranked_everywhere; /* the rank decides any overlap; otherwise the innermost wins */
};

/* A symbol of a lower rank has no size: it ends at the next one, if that comes before its end. */
enum {
	RANK_LEAST_SIZED = 1U << 30
};

void table_free(struct symbol_table *table);

/* Takes one name, or many between NULs. Returns its place, or a negative errno. */
int table_add_names(struct symbol_table *table, struct span names);
int table_add(struct symbol_table *table, struct symbol symbol);
int table_add_named(struct symbol_table *table, struct symbol symbol, struct span name);

/* More may be added afterwards, and then it must be sealed again. */
void table_seal(struct symbol_table *table);

/* NULL for an address in no symbol. */
const char *table_find(const struct symbol_table *table, uint64_t address);
