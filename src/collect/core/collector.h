/* What the scanner knows, and the passes that turn it into snapshots. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "collect/host/host.h"
#include "collect/job/jobs.h"
#include "collect/perf/counter_sets.h"
#include "collect/perf/profiling.h"
#include "collect/pool/pool.h"
#include "collect/proc/detail_lists.h"
#include "collect/proc/smaps_reads.h"
#include "collect/proc/users.h"
#include "pid_scan.h"
#include "proc_table.h"
#include "proctop/collect/live.h"
#include "proctop/model/demand.h"
#include "proctop/model/snapshot.h"
#include "proctop/procfs/task_files.h"
#include "reader.h"
#include "thread_sums.h"

enum pass_kind {
	PASS_SAMPLE, /* reads what has changed */
	PASS_AMEND,  /* adds what is newly wanted to the last sample */
};

enum pass_stage {
	STAGE_START,
	STAGE_HOST,
	STAGE_PROCESSES,
	STAGE_ORPHANS,
	STAGE_JOBS,
};

/* Kept here so that a new scanner can carry on where a stuck one stopped. */
struct pass {
	enum pass_kind kind;
	enum pass_stage stage;
	size_t cursor;
	/* What the last pass that visited everyone was asked for. */
	proc_file_set given_to_all;
	proc_file_set given_to_threads;
	int_array exited;  /* PIDs whose children may have a new parent */
	int_array reapers; /* PIDs that have waited for a child */
	struct task process;
	struct task thread;
	ARRAY_OF(struct task *) threads;
	int_array tids;
	thread_counts_array thread_counts;
};

struct collector {
	int root_fd;
	int proc_fd;
	bool is_local; /* the PIDs are ours to ask the kernel about */
	struct kernel_units units;
	int64_t (*now_ns)(void);
	struct pool *pool;
	struct reader *reader; /* of the thread that owns the collector */

	struct demand demand;
	uint64_t sample;
	int64_t sample_ns;
	struct pass pass;
	int failure; /* of something in this pass that leaves its snapshot untrue */

	struct proc_table proc_table;
	struct pid_scan pid_scan;
	struct text *last_name; /* that was read */
	struct host_reader host;
	struct detail_lists detail_lists;
	struct jobs jobs;
	struct users users;
	struct smaps_reads smaps_reads;
	struct counter_sets counter_sets;
	struct profiling profiling;
};

int collector_open(struct collector *collector, const struct live_options *options,
		   struct pool *pool, struct error *error);
void collector_close(struct collector *collector);

void collector_begin(struct collector *collector, enum pass_kind kind);
/* Runs the pass to its end; also after a takeover. */
void collector_scan(struct collector *collector);
/* Hands the pool the slow reads that are due. */
void collector_dispatch(struct collector *collector);
int collector_snapshot(struct collector *collector, struct snapshot **snapshot);

/* Notes a failure that costs this refresh, and passes `result` on. */
int collector_check(struct collector *collector, int result);
/* What is asked of a task, `of_all` included. */
struct want collector_want(const struct collector *collector, pid_t pid, pid_t tid);
typedef void want_handler(struct collector *collector, struct proc_entry *proc, struct want want);
/* Calls `handle` for each process of which one of `proc_files` is asked. */
void collector_each_wanted(struct collector *collector, proc_file_set proc_files,
			   want_handler *handle);
/* The same, for only those that the demand names. */
void collector_each_named(struct collector *collector, proc_file_set proc_files,
			  want_handler *handle);
/* Stores a draft that began as a copy of the process's record, and clears it. */
void collector_commit(struct collector *collector, struct proc_entry *proc, struct task *draft);
