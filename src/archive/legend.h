/* What the tables and columns of a recording are in this version's terms. */
#pragma once

#include "schema.h"
#include "wire.h"

enum {
	LEGEND_UNKNOWN = -1
};

struct legend_column {
	int16_t slot;	/* or LEGEND_UNKNOWN */
	uint8_t coding; /* its low bit alone, where the coding is not one of ours */
};

struct legend {
	struct legend_table {
		bool is_present;
		uint64_t number; /* in the recording */
		ARRAY_OF(struct legend_column) columns;
	} tables[TABLE_COUNT];
};

/* Replaces the legend with that of the schema at the start of `in`. */
int legend_read(struct legend *legend, struct input *in);
void legend_free(struct legend *legend);
