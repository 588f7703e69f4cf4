/* What --help, --list-columns, --list-events and --check print. */
#pragma once

#include "proctop/base/buffer.h"
#include "proctop/perf/host.h"
#include "proctop/query/column.h"

void list_options(struct buffer *out);
void list_columns(const struct catalog *catalog, struct buffer *out);
int list_events(struct perf_host *perf, struct buffer *out);
/* Lines of "name\tdescription", without the kinds that run to thousands. */
int list_events_briefly(struct perf_host *perf, struct buffer *out);

/* `perf` is NULL where no event may be opened. */
void check_sources(const char *root, struct perf_host *perf, struct buffer *out);
