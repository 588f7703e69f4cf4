/*
 * Processes that have ended. Each is a task record with only a few fields, in the `ended` list of
 * one sample. Its CPU time and I/O are its own, over its whole life; derive/ended.h says how to add
 * them to those of the living.
 */
#pragma once

#include "proctop/model/snapshot.h"

/* Bits of `restrictions.exit_sources`. Recordings hold these; one of format 1 has none. */
enum exit_source {
	EXIT_SOURCE_SAMPLES = 1 << 0,	/* the last sample of a process that has gone */
	EXIT_SOURCE_PIDFD = 1 << 1,	/* the exit status of such a one */
	EXIT_SOURCE_PERF = 1 << 2,	/* name and CPU time of chosen processes' descendants */
	EXIT_SOURCE_TASKSTATS = 1 << 3, /* everything about every process */
};

enum {
	/* Past this many in one sample, those that no sample has seen are summed by name. */
	ENDED_LISTED_SINGLY = 100,
};

/* Starts the draft of a process that ended at that time, of which nothing else is known yet. */
void ended_init(struct task *draft, struct task_id id, int64_t wall_ns, int64_t elapsed_ns);
/* Gives it the user, job and cgroups of another process, where it has none yet. */
void ended_take_owner(struct task *draft, const struct task *other);
/* Starts the draft of a process that ended_each() has found between the two samples. */
void ended_from_samples(struct task *draft, const struct task *last, const struct task *zombie,
			const struct snapshot *seen, const struct snapshot *missed);

/* A process is a zombie from when its main thread exits, but ends with its last. */
static inline bool process_is_dead(const struct task *process)
{
	return process->fields[FIELD_STATE] == 'Z' && process->fields[FIELD_THREADS] <= 1;
}

typedef int ended_visitor(void *data, struct task *last, struct task *zombie);
/*
 * Calls `visit` for each process that has ended from one list of processes to the next, until that
 * fails. `last` is NULL if only its zombie was seen, and `zombie` if it has been reaped.
 */
int ended_each(const struct task_list *before, const struct task_list *now, ended_visitor *visit,
	       void *data);
/* What the two samples alone tell, for a source that tells nothing. NULL when memory runs out. */
struct task_list *ended_between(const struct snapshot *before, const struct snapshot *now);

/* How many processes the record stands for. With several, its PID is 0. */
static inline double ended_count(const struct task *ended)
{
	return (double)MAX(task_field(ended, FIELD_ENDED_COUNT), 1);
}

int64_t ended_wall_ns(const struct task *ended);
/* In seconds. Both are partial where only samples tell: it was still there at that time. */
struct value ended_time(const struct task *ended);
struct value ended_elapsed(const struct task *ended);
/* As a shell reports it: 128 plus the signal, if one ended it. */
struct value ended_exit_status(const struct task *ended);
/* STATUS_NONE where it exited. */
struct value ended_exit_signal(const struct task *ended);

/* Whether it was of a batch job that has no process left in the snapshot. */
bool ended_closes_job(const struct snapshot *snapshot, const struct task *ended);
/* Whether that is so of any process that has ended in the sample, on any of its hosts. */
bool snapshot_closes_job(const struct snapshot *snapshot);

/* "SEGV", or NULL for a signal that has only a number. */
const char *signal_name(int number);
