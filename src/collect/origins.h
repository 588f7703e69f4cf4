/* Reads the quick files of a process or thread into its draft. */
#pragma once

#include "collector.h"

/* These change only while the task runs. */
#define ORIGINS_OF_ACTIVITY \
	(ORIGIN(FROM_OWNER) | ORIGIN(FROM_IO) | ORIGIN(FROM_SCHEDSTAT) | ORIGIN(FROM_DELAYS))
/* These change while it sleeps, too: by reclaim, or by another's hand. */
#define ORIGINS_DRIFTING \
	(ORIGIN(FROM_STATM) | ORIGIN(FROM_STATUS) | ORIGIN(FROM_CGROUP) | ORIGIN(FROM_WCHAN))

/* Of the process where tid is 0. The name lasts until the next read. */
int origin_read_stat(struct collector *collector, struct watched *watched, pid_t tid,
		     struct task_stat *stat);
/* False where the name differs from the one that the draft had. */
bool origin_store_name(struct collector *collector, const struct task_stat *stat,
		       struct task *draft);
void origin_store_stat(struct collector *collector, const struct task_stat *stat,
		       struct task *draft);
/* For a `stat` that hangs: what was last known stays, as stale. */
void origin_block_stat(struct task *draft);
/* Takes the CPU time from `stat`, for want of anything finer. */
void origin_store_ticks(struct task *draft);

/*
 * The time to note for a read. Those that follow the CPU clock's at once share its time: that is
 * off by at most 0.025% of the delay, and spares a recording two bytes of noise for each.
 */
int64_t origin_time_ns(const struct collector *collector, const struct task *draft,
		       int64_t read_ns);

void origins_forget(struct task *draft, origin_set origins);
origin_set origins_missing(const struct task *task, origin_set wanted);

/* Reads those that are wanted and missing. Fails only where the task has ended, or we have. */
int origins_read(struct collector *collector, struct watched *watched, origin_set wanted,
		 struct task *draft);
