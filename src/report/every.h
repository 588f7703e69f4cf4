/* --every: a replay gives one report for each period. */
#pragma once

#include "proctop/report/batch_loop.h"

/* As batch_loop_run(), but the sink takes a table for each period, and the last may be shorter. */
int every_run(struct query *query, struct source *source, const struct report_options *options,
	      struct sink *sink, struct error *error);
