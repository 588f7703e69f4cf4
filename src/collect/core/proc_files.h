/* Reads the quick files of a process or thread into its draft. */
#pragma once

#include "collector.h"

/* Of the process where tid is 0. The name lasts until the next read. */
int proc_file_read_stat(struct collector *collector, struct proc_entry *proc, pid_t tid,
			struct task_stat *stat);
void proc_file_store_stat(struct collector *collector, const struct task_stat *stat,
			  struct task *draft);
/* For a `stat` that hangs: what was last known stays, as stale. */
void proc_file_block_stat(struct task *draft);
/* Takes the CPU time from `stat`, for want of anything finer. */
void proc_file_store_ticks(struct task *draft);

/*
 * The time to note for a read. A read right after that of the CPU clock shares its time: that is
 * off by at most 0.025% of the delay, and spares a recording two bytes of noise for each.
 */
int64_t proc_file_time_ns(const struct collector *collector, const struct task *draft,
			  int64_t read_ns);

void proc_files_forget(struct task *draft, proc_file_set files);
proc_file_set proc_files_missing(const struct task *task, proc_file_set wanted);

/* Reads those that are wanted and missing. Fails only where the task has ended. */
int proc_files_read(struct collector *collector, struct proc_entry *proc, proc_file_set wanted,
		    struct task *draft);
