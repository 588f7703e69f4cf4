/* What the details page calls each column, and in which section it stands. */
#pragma once

#include "proctop/query/column.h"

struct detail_label {
	size_t section;
	size_t place;	   /* within the section */
	const char *words; /* NULL for a column that has only its title */
};

struct detail_label detail_label_of(enum subject subject, const struct column *column);
/* NULL past the last. */
const char *detail_section_title(size_t section);
