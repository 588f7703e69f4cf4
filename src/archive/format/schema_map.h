/* What the tables and columns of a recording are in this version's terms. */
#pragma once

#include "schema.h"
#include "wire.h"

enum {
	SCHEMA_MAP_UNKNOWN = -1
};

struct schema_map_column {
	int16_t slot;	/* or SCHEMA_MAP_UNKNOWN */
	uint8_t coding; /* its low bit alone, where the coding is not one of ours */
};

struct schema_map {
	struct schema_map_table {
		bool is_present;
		uint64_t number; /* in the recording */
		ARRAY_OF(struct schema_map_column) columns;
	} tables[TABLE_COUNT];
};

/* Replaces the schema map with that of the schema at the start of `in`. */
int schema_map_read(struct schema_map *map, struct bytes *in);
void schema_map_free(struct schema_map *map);
