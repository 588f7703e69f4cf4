/* The threads of the process that the pass is reading. */
#pragma once

#include "collector.h"

/* Lists their ids in pass.tids. */
int thread_list_ids(struct collector *collector, struct proc_entry *proc);

/* Brings the draft's `threads` up to date; those that did not run keep their records. */
int thread_list_refresh(struct collector *collector, struct proc_entry *proc, bool has_run);

/* Whether something is asked of all threads that these do not have. */
bool thread_list_lacks_something(const struct collector *collector, const struct task *process);

/* Drops what an unfinished refresh holds. */
void thread_list_discard(struct pass *pass);
