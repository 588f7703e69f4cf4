/* The open files of one process, and how fast it moves through them. */
#pragma once

#include "proctop/derive/interval.h"

/* One process's part of LIST_FILES. */
struct file_span {
	enum status status;
	const struct entity *files; /* in rising order of descriptor */
	size_t count;
	int64_t read_ns;
};

struct file_run {
	enum status status; /* pending or unrecorded where the process is not in the list */
	size_t count;
	struct member process;
	struct file_span now;
	struct file_span before;
};

/* The interval is that of the process's own node. */
struct file_run file_run_of(const struct interval *interval, const struct member *process);
/* Its `task` and `process` are the holder. */
struct member file_run_member(const struct file_run *run, size_t index);
/* Stale where the budget has not allowed a new walk. */
enum status file_status(const struct member *file);

/* How fast its offset rises. */
struct value file_rate(const struct member *file);
/* Of a file that is being read in order; none for any other. */
struct value file_time_left(const struct member *file);
