/* The processes that /proc lists, and what the collector remembers about each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "fd_cache.h"
#include "proctop/base/array.h"
#include "proctop/model/task.h"

/* In less CPU time than this, a process cannot have changed much. */
#define BRIEF_RUN_NS 1000000

/* Each provider's own state of the process follows it in memory. */
struct proc_entry {
	pid_t pid;
	bool is_parent; /* a process with this PID has had a child */

	/* From here on, all is zeroed when the process ends. */
	bool is_at_rest; /* while its clock says `cpu_ns`, it needs nothing until it is due or named
			  */
	bool has_threads; /* its record lists them */
	bool lacks_clock; /* its CPU clock did not answer */
	/* Where the main thread has exited: a live one, whose files still describe the process. */
	pid_t live_tid;
	/* In the last interval, up to BRIEF_RUN_NS; that too if it is unknown or reaped a child. */
	int32_t run_ns;
	int64_t cpu_ns;
	struct task *task;     /* NULL until its stat has been read, and after it has ended */
	proc_file_set stuck;   /* files in which an abandoned scanner still hangs */
	struct work *work;     /* its one slow read */
	uint64_t stat_sample;  /* the sample in which stat was last read */
	int64_t due_ns;	       /* when to read stat again, even if it has not run */
	int64_t seldom_due_ns; /* the same for the files with REFRESH_SELDOM */
	uint64_t failed_in; /* the last sample in which a slow read failed for a passing reason */
	struct thread_sums *thread_sums;
	char *rare_states; /* of providers; NULL until one is asked for */

	int64_t credited_reaped_ns; /* how much of FIELD_REAPED_TIME is accounted for */
	bool is_charged;	    /* its parent already knows what was shown of it */
	bool is_newcomer;	    /* it was not there at the first report */

	bool owner_is_due; /* it has run since its owner was read */
	uint32_t memory_mark;
	int64_t steady_from_ns; /* by then, that mark has stood for OLDEST_VALUE_NS */
	int64_t unread_run_ns;	/* its CPU time since `stat` was read */
	struct cached_fds cached;
};

static inline bool proc_can_take_work(const struct proc_entry *proc, uint64_t sample)
{
	return !proc->work && proc->failed_in != sample;
}

typedef ARRAY_OF(struct proc_entry *) proc_array;

/* What is kept of a process that has ended, until its parent has been told. */
struct exited_proc {
	struct task *task;
	struct thread_sums *thread_sums;
	bool is_parent;
};

struct proc_table {
	size_t entry_size;
	size_t rare_size;
	proc_array all; /* in rising order of pid */
	proc_array spare;
	int_array listing;
	struct fd_cache fd_cache;
	ARRAY_OF(struct exited_proc) exited;
};

/* Brings `all` in line with `listing`. When memory runs out, some new PIDs are missing. */
int proc_table_update(struct proc_table *table);
struct proc_entry *proc_table_find(const struct proc_table *table, pid_t pid);
/* NULL also where the PID has passed to another process. */
struct proc_entry *proc_table_find_task(const struct proc_table *table, struct task_id id);
/* Forgets the process, and keeps the entry for whatever has its PID next. */
void proc_table_remove(struct proc_table *table, struct proc_entry *proc);
void proc_table_forget_exited(struct proc_table *table);
void proc_table_free(struct proc_table *table);

struct proc_path {
	char text[64];
	pid_t pid;
	pid_t tid;
};

/* "PID/name", or "PID/task/TID/name" where tid is not 0. */
struct proc_path proc_path(pid_t pid, pid_t tid, const char *name);

/* Whether the directory of a process, or of its thread, is gone. */
bool proc_has_ended(int proc_fd, pid_t pid, pid_t tid);
