#include "table.h"

#include <errno.h>
#include <stdlib.h>

enum {
	MOST_SYMBOLS = 8 << 20,
	MOST_NAME_BYTES = 1 << 30,
	MOST_OVERLAPS = 256,
};

void table_free(struct symbol_table *table)
{
	free(table->symbols.items);
	buffer_free(&table->names);
	*table = (struct symbol_table){ 0 };
}

int table_add_names(struct symbol_table *table, struct span names)
{
	const size_t place = table->names.length;

	if (place + names.length >= MOST_NAME_BYTES)
		return -EFBIG;
	buffer_add_span(&table->names, names);
	buffer_repeat(&table->names, '\0', 1);
	return table->names.failed ? -ENOMEM : (int)place;
}

int table_add(struct symbol_table *table, struct symbol symbol)
{
	if (table->symbols.count >= MOST_SYMBOLS)
		return -EFBIG;
	if (symbol.end <= symbol.start)
		return 0;
	symbol.reach = table->symbols.count;
	return ARRAY_PUSH(&table->symbols, symbol) ? 0 : -ENOMEM;
}

int table_add_named(struct symbol_table *table, struct symbol symbol, struct span name)
{
	const int place = table_add_names(table, name);

	if (place < 0)
		return place;
	symbol.name = (uint32_t)place;
	return table_add(table, symbol);
}

/* The best of those that start together comes last; of equals, as in perf, the first added. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left;
	const struct symbol *b = right;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(b->reach, a->reach);
}

void table_seal(struct symbol_table *table)
{
	struct symbol *symbols = table->symbols.items;
	uint64_t reach = 0;
	size_t kept = 0;

	ARRAY_SORT(&table->symbols, compare_symbols);
	for (size_t i = 0; i < table->symbols.count; i++) {
		struct symbol symbol = symbols[i];
		const bool is_label = symbol.rank < RANK_LEAST_SIZED;

		if (is_label && i + 1 < table->symbols.count)
			symbol.end = MIN(symbol.end, symbols[i + 1].start);
		/* A label within a function is no function of its own. */
		if (is_label && (symbol.start == symbol.end || symbol.start < reach))
			continue;
		symbol.reach = reach = MAX(reach, symbol.end);
		symbols[kept++] = symbol;
	}
	table->symbols.count = kept;
}

static bool starts_up_to(const void *symbol, const void *address)
{
	return ((const struct symbol *)symbol)->start <= *(const uint64_t *)address;
}

const char *table_find(const struct symbol_table *table, uint64_t address)
{
	const size_t count = ARRAY_BISECT(&table->symbols, &address, starts_up_to);
	const struct symbol *best = NULL;

	for (size_t back = 1; back <= MIN(count, MOST_OVERLAPS); back++) {
		const struct symbol *symbol = &table->symbols.items[count - back];

		if (symbol->reach <= address)
			break;
		if (address < symbol->end &&
		    (!best || (table->is_ranked_everywhere && symbol->rank > best->rank)))
			best = symbol;
	}
	return best ? table->names.bytes + best->name : NULL;
}
