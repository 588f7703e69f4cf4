/* Batch output: the query's table in one of several formats. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proctop/base/buffer.h"
#include "proctop/base/error.h"
#include "proctop/query/query.h"

enum format {
	FORMAT_TEXT,
	FORMAT_CSV,
	FORMAT_JSON,
	FORMAT_FOLDED,
	FORMAT_PROMETHEUS,
	FORMAT_TOP,
};

struct sink;

struct report_options {
	enum format format;
	size_t row_limit;    /* SIZE_MAX for all */
	int width;	     /* of text; 0 for no limit */
	uint64_t iterations; /* 0 for no end */
	int64_t timeout_ns;  /* for slow reads, in each report */
	int64_t every_ns;    /* the period of a replay's reports; 0 for each sample */
	int stop_fd;	     /* the run ends once this is readable; -1 for none */
	/*
	 * Takes every sample, the first too, and late additions; may be NULL. The run ends once its
	 * descriptor is readable.
	 */
	struct sink *recorder;
	int64_t first_delay_ns; /* the most before the first report; 0 for the delay */
	proc_file_set of_all;	/* what the format needs beyond its columns */
	/* Where each report replaces the last, in place of the descriptor; NULL for none. */
	const char *replaced_path;
	/* With a recorder, a FIFO in place of the descriptor: to open it waits for its reader. */
	const char *fifo_path;
	/* The top format has one memory unit for its summary and one for its rows. */
	enum memory_unit summary_unit;
	enum memory_unit row_unit;
};

int format_parse(struct span name, enum format *format, struct error *error);

/* Adds one report to `out`. */
void report_write(const struct query *query, const struct report_options *options, bool is_first,
		  struct buffer *out);

/* Adds the findings to `out` as a JSON array. */
void report_findings_json(const finding_array *findings, struct buffer *out);

/*
 * Takes a profile's file into the query, for report_run() to write as its one report, with a
 * progress bar on a terminal. -ENOENT if it lacks the event that was asked for.
 */
int report_read_file(struct query *query, struct source *source, struct error *error);

/* Samples and writes until the count is reached or the reader has gone. */
int report_run(struct query *query, struct source *source, const struct report_options *options,
	       int fd, struct error *error);
