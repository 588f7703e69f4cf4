/* Parsers for the small files of /proc/PID. Each gives false for bytes that it cannot use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/span.h"
#include "proctop/model/task.h"

/* Positions in `stat`, counted from 1 as proc(5) does. */
enum stat_position {
	STAT_PPID = 4,
	STAT_PGRP = 5,
	STAT_SESSION = 6,
	STAT_TTY = 7,
	STAT_FLAGS = 9,
	STAT_MINFLT = 10,
	STAT_CMINFLT = 11,
	STAT_MAJFLT = 12,
	STAT_CMAJFLT = 13,
	STAT_UTIME = 14,
	STAT_STIME = 15,
	STAT_CUTIME = 16,
	STAT_CSTIME = 17,
	STAT_PRIORITY = 18,
	STAT_NICE = 19,
	STAT_THREADS = 20,
	STAT_STARTTIME = 22,
	STAT_VSIZE = 23,
	STAT_RSS = 24,
	STAT_PROCESSOR = 39,
	STAT_BLKIO_TICKS = 42,
};

struct task_stat {
	struct span name;
	char state;
	int last; /* position of the last number present; at least STAT_RSS */
	int64_t at[STAT_BLKIO_TICKS + 1];
};

/* The units in which the kernel gives times and sizes. */
struct kernel_units {
	int64_t tick_ns;
	int64_t page_bytes;
};

struct kernel_units kernel_units(void);
int64_t ticks_to_ns(int64_t ticks, struct kernel_units units);

bool stat_parse(struct span text, struct task_stat *stat);
/* Of a zombie. False where the kernel does not tell it to this user, and prints 0 instead. */
bool stat_wait_status(struct span text, int *wait_status);
/* Faults of the children that were waited for: it moves whenever one is. */
int64_t stat_reaped_faults(const struct task_stat *stat);
/* Sets the draft's numbers; its name is the caller's to keep. */
void stat_store(const struct task_stat *stat, struct kernel_units units, struct task *draft);

bool statm_store(struct span text, struct kernel_units units, struct task *draft);

/* The value of a "Key:  value" line, as in status, meminfo and fdinfo. */
bool keyed_find(struct span text, const char *key, struct span *value);
/* A number, in bytes where it ends in "kB". */
bool keyed_number(struct span value, int64_t *number);

bool status_effective_uid(struct span text, int64_t *uid);
/* These two store what is there; a limit that is not set is not. */
void status_store_sizes(struct span text, struct task *draft);
void limits_store(struct span text, struct task *draft);
/* The soft limit "Max resident set"; false where there is none. */
bool limits_resident_set(struct span text, uint64_t *bytes);

/* Returns a bit for each enum io_counter that was present. */
unsigned io_parse(struct span text, int64_t counts[IO_COUNTER_COUNT]);

struct schedstat {
	int64_t run_ns;
	int64_t wait_ns;
};

bool schedstat_parse(struct span text, struct schedstat *schedstat);

/* The path that says most about a task: see doc/screen.md. */
bool cgroup_parse(struct span text, struct span *path);

enum {
	CGROUP_PATHS_SIZE = 8192
};

/* Joins the paths other than the root, each with a closing slash; what does not fit is left out. */
struct span cgroup_join_paths(struct span text, char *out, size_t size);

/* Joins the arguments with spaces, in place. */
struct span cmdline_join(char *bytes, size_t length);

/* A variable's value in `environ`; empty where there is none. `start` ends with "=". */
struct span environ_find(struct span environment, const char *start);
