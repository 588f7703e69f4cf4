#include "schema_map.h"

#include <errno.h>
#include <stdlib.h>

enum {
	COLUMN_LIMIT = 4096
};

/* With another unit or coding it is not the column that we know. */
static struct schema_map_column read_column(const struct shape *shape, size_t place,
					    struct bytes *in)
{
	const struct span name = wire_take_bytes(in);
	const struct span unit = wire_take_bytes(in);
	const uint64_t coding = wire_take_number(in);
	struct schema_map_column column = {
		SCHEMA_MAP_UNKNOWN, (uint8_t)(coding <= CODING_REAL ? coding : coding & 1)
	};

	for (size_t tried = 0; shape && tried < shape->slot_count && column.slot < 0; tried++) {
		const size_t i = (place + tried) % shape->slot_count;

		if (span_is(name, shape->slots[i].name) && span_is(unit, shape->slots[i].unit) &&
		    coding == slot_coding(&shape->slots[i]))
			column.slot = (int16_t)i;
	}
	return column;
}

static int read_table(struct schema_map *map, uint64_t number, struct bytes *in)
{
	const struct span name = wire_take_bytes(in);
	const uint64_t count = wire_take_number(in);
	enum table_id id = 0;

	while (id < TABLE_COUNT && !span_is(name, schema_shape(id)->name))
		id++;

	struct schema_map_table *table = id < TABLE_COUNT ? &map->tables[id] : NULL;
	if (count > COLUMN_LIMIT || (table && table->is_present))
		return -EBADMSG;
	if (table)
		*table = (struct schema_map_table){ .is_present = true, .number = number };
	for (size_t i = 0; i < count && !in->overran; i++) {
		const struct schema_map_column column =
			read_column(table ? schema_shape(id) : NULL, i, in);

		if (table && !ARRAY_PUSH(&table->columns, column))
			return -ENOMEM;
	}
	return in->overran ? -EBADMSG : 0;
}

int schema_map_read(struct schema_map *map, struct bytes *in)
{
	const uint64_t count = wire_take_number(in);
	int result = in->overran ? -EBADMSG : 0;

	schema_map_free(map);
	for (uint64_t number = 0; number < count && result == 0; number++)
		result = read_table(map, number, in);
	return result;
}

void schema_map_free(struct schema_map *map)
{
	for (size_t i = 0; i < TABLE_COUNT; i++) {
		free(map->tables[i].columns.items);
		map->tables[i] = (struct schema_map_table){ .is_present = false };
	}
}
