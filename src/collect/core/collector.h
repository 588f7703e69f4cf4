/* The scanner's state, and the passes that turn it into snapshots. It is private to this folder. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "pid_scan.h"
#include "provider.h"
#include "reader.h"
#include "thread_sums.h"

enum pass_kind {
	PASS_SAMPLE, /* reads what has changed */
	PASS_AMEND,  /* adds what is newly wanted to the last sample */
};

enum pass_stage {
	STAGE_PROVIDERS,
	STAGE_PROCESSES,
	STAGE_ORPHANS,
	STAGE_DONE,
};

struct queued_read {
	struct provider_context *owner;
	struct quick_read read;
};

/* Kept here so that a new scanner can carry on where a stuck one stopped. */
struct pass {
	enum pass_kind kind;
	enum pass_stage stage;
	size_t cursor;
	ARRAY_OF(struct queued_read) reads;
	size_t reads_done;
	/* What the last pass that read every process was asked for. */
	proc_file_set given_to_all;
	proc_file_set given_to_threads;
	bool asks_for_more; /* than that */
	int_array exited;   /* PIDs whose children may have a new parent */
	int_array reapers;  /* PIDs that have waited for a child */
	bool is_updated;    /* the providers have seen every process since all were last read */
	int_array freed;    /* PIDs whose slow read has ended since the providers' last update */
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
	struct perf_host *perf;
	struct reader *reader; /* of the thread that owns the collector */

	struct demand demand;
	uint64_t sample;
	int64_t sample_ns;
	struct pass pass;
	int failure; /* of something in this pass that leaves its snapshot untrue */

	struct proc_table proc_table;
	struct task_list *published; /* the processes of this sample's last snapshot; may be NULL */
	struct task_list *settled;   /* and of the sample before */
	struct pid_scan pid_scan;
	struct text *last_texts[TEXT_COUNT]; /* of the tasks that were read last */
	struct scan_hints hints;
	bool accounts_delays;
	uint64_t delays_asked_in; /* the sample */
	proc_file_set stuck;	  /* not 0 while the read of that switch hangs */
	ARRAY_OF(struct provider_context *) contexts; /* one for each provider */
};

int collector_open(struct collector *collector, const struct live_options *options,
		   struct pool *pool, struct error *error);
void collector_close(struct collector *collector);

void collector_begin(struct collector *collector, enum pass_kind kind);
/* Runs the pass to its end; also after a takeover. */
void collector_scan(struct collector *collector);
/* Lets the providers start the reads that are due. */
void collector_update(struct collector *collector);
int collector_snapshot(struct collector *collector, struct snapshot **snapshot);

/* Notes a failure that costs this refresh, and passes `result` on. */
int collector_check(struct collector *collector, int result);
/* What is asked of a task, `of_all` included. */
struct want collector_want(const struct collector *collector, pid_t pid, pid_t tid);
void collector_show_process(struct collector *collector, const struct task *process);
/* Stores a draft that began as a copy of the process's record, and clears it. */
void collector_commit(struct collector *collector, struct proc_entry *proc, struct task *draft);
