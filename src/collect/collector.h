/* What the scanner knows, and the passes that turn it into snapshots. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "census.h"
#include "jobs.h"
#include "ledger.h"
#include "listings.h"
#include "meters.h"
#include "node.h"
#include "pool.h"
#include "proctop/collect/live.h"
#include "proctop/model/demand.h"
#include "proctop/model/snapshot.h"
#include "proctop/procfs/task_files.h"
#include "profiling.h"
#include "reader.h"
#include "roster.h"
#include "users.h"
#include "walks.h"

enum pass_kind {
	PASS_SAMPLE, /* reads what has changed */
	PASS_AMEND,  /* adds what is newly wanted to the last sample */
};

enum pass_stage {
	STAGE_START,
	STAGE_NODE,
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
	origin_set given_to_all;
	origin_set given_to_threads;
	int_array exited;  /* PIDs whose children may have a new parent */
	int_array reapers; /* PIDs that have waited for a child */
	struct task process;
	struct task thread;
	ARRAY_OF(struct task *) threads;
	int_array tids;
	tally_array tally;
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

	struct roster roster;
	struct census census;
	struct text *last_name; /* that was read */
	struct node node;
	struct listings listings;
	struct jobs jobs;
	struct users users;
	struct walks walks;
	struct meters meters;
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
typedef void want_handler(struct collector *collector, struct watched *watched, struct want want);
/* Calls `handle` for each process of which one of `origins` is asked. */
void collector_each_wanted(struct collector *collector, origin_set origins, want_handler *handle);
/* The same, for only those that the demand names. */
void collector_each_named(struct collector *collector, origin_set origins, want_handler *handle);
/* Stores a draft that began as a copy of the process's record, and clears it. */
void collector_commit(struct collector *collector, struct watched *watched, struct task *draft);
