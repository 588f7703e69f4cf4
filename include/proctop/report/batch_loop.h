/* The pace of all that has no screen: sample, wait until the table is complete, hand it over. */
#pragma once

#include "proctop/report/report.h"

/* Embed it in whatever state its operation needs. */
struct sink {
	/* Takes a complete table. -ENOMEM costs this report, and any other failure the run. */
	int (*take)(struct sink *sink, const struct query *query, bool is_first);
	int fd;			/* the run ends when nobody reads this any more; -1 for none */
	bool wants_last_sample; /* when it is told to stop */
};

/* Runs until the count is reached, the reader has gone, or it is told to stop. */
int batch_loop_run(struct query *query, struct source *source, const struct report_options *options,
		   struct sink *sink, struct error *error);
