/* Makes the processes and their threads from the changes to the table of tasks. */
#pragma once

#include "delta_reader.h"

/*
 * `base` is what the delta changes. Where it is NULL, records that say the same as in `earlier`
 * are shared with that instead. Either may be NULL.
 */
int tasks_read(struct delta_reader *delta_reader, const struct snapshot *base,
	       const struct snapshot *earlier, struct snapshot *made);
/* The same for the processes that have ended. */
int ended_read(struct delta_reader *reader, const struct snapshot *base, struct snapshot *made);
