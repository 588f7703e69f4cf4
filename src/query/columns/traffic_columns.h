/* The traffic and ports of groups and totals, where adding up their members will not do. */
#pragma once

#include "columns.h"

/* What a row has beyond the values of its members. */
struct row_network {
	bool has_figures;
	struct value figures[TRAFFIC_FIGURE_COUNT];
	struct text *ports;	 /* of all its members; NULL for none */
	const char *explanation; /* of a remainder */
};

/* For a row that has `network`. False where its members give the value, as usual. */
bool network_row_value(const struct column *column, const struct row *row, struct value *value);
