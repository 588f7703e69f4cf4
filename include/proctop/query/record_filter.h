/* What a recording takes of a query's snapshots, so that every view can be shown from it later. */
#pragma once

#include "proctop/query/query.h"

/* From now on, the query's demand covers all that. Returns the files that it leaves out. */
proc_file_set record_filter_begin(struct query *query);

/* A host's snapshot with only the selected processes; NULL when memory runs out. */
struct snapshot *record_filter_take(const struct query *query, const struct query_host *host);
