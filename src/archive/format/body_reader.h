/* Makes a snapshot from the changes in a frame's body. */
#pragma once

#include "schema_map.h"

struct body_source {
	const struct schema_map *schema_map; /* NULL for this version's own tables */
	const struct snapshot *base;	     /* what is changed; NULL for nothing */
	const struct snapshot *earlier;	     /* to share records with, where there is no base */
	size_t rows_allowed;		     /* to be added; it is counted down */
};

/* Fails with -EBADMSG or -ENOMEM. */
int body_read(struct body_source *source, struct span changes, struct snapshot **snapshot);
