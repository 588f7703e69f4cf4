/* A query and a writer, set up from options as the program does it. */
#pragma once

#include "app/setup/settings.h"

struct reporting {
	struct settings *settings;
	struct query query;
};

/* Options for each view, grouping and format of a recording; NULL past the last. */
const char *reporting_way(size_t index);
size_t reporting_way_count(void);

/*
 * `options` are words between blanks, and must be right; `events` may be NULL. It fails only for
 * lack of memory, and is to be closed even then.
 */
int reporting_open(struct reporting *reporting, const char *options, struct event_list *events);
void reporting_close(struct reporting *reporting);
