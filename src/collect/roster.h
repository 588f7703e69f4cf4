/* The processes that /proc lists, and what the collector remembers about each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "affiliation.h"
#include "kept_files.h"
#include "proctop/base/array.h"
#include "proctop/model/task.h"

struct watched {
	pid_t pid;
	/* Where the main thread has exited: a live one, whose files still describe the process. */
	pid_t live_tid;
	struct task *task;  /* NULL until its stat has been read, and after it has ended */
	origin_set stuck;   /* origins in which an abandoned scanner still hangs */
	uint64_t looked_at; /* the sample in which stat was last read */
	int64_t due_ns;	    /* when to read stat again, even if it has not run */
	struct job *job;    /* its one slow read */
	uint64_t failed_in; /* the last sample in which one failed for a passing reason */
	struct ledger *ledger;

	int64_t credited_reaped_ns; /* how much of FIELD_REAPED_TIME is accounted for */
	bool is_charged;	    /* its parent already knows what was shown of it */
	bool is_newcomer;	    /* it was not there at the first report */

	bool lacks_clock;  /* its CPU clock did not answer */
	bool owner_is_due; /* it has run since its owner was read */
	uint32_t memory_mark;
	struct kept_files kept;
	struct affiliation affiliation;
	/* Of the last walk of its page tables. */
	int64_t walked_ns;
	int64_t walk_cost_ns;
	int64_t walked_rss;
	int64_t walked_faults;
};

static inline bool watched_can_take_job(const struct watched *watched, uint64_t sample)
{
	return !watched->job && watched->failed_in != sample;
}

typedef ARRAY_OF(struct watched *) watched_array;

/* What is kept of a process that has ended, until its parent has been told. */
struct departure {
	struct task *task;
	struct ledger *ledger;
};

struct roster {
	watched_array all; /* in rising order of pid */
	watched_array spare;
	int_array listing;
	struct keeper keeper;
	ARRAY_OF(struct departure) departed;
};

/* Brings `all` in line with `listing`. On failure nothing has changed. */
int roster_update(struct roster *roster);
struct watched *roster_find(const struct roster *roster, pid_t pid);
/* NULL also where the PID has passed to another process. */
struct watched *roster_find_task(const struct roster *roster, struct task_id id);
/* Forgets the process, and keeps the entry for whatever has its PID next. */
void roster_depart(struct roster *roster, struct watched *watched);
void roster_forget_departed(struct roster *roster);
void roster_free(struct roster *roster);
