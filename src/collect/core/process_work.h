/* A slow read of one process, which has at most one at a time. */
#pragma once

#include "collector.h"

/* The first member of the read's own data. */
struct process_work {
	struct work work;
	int proc_fd;
	struct task_id id;
	pid_t live_tid;
	int result;
	int64_t read_ns;
	int64_t (*now_ns)(void);
};

/* Allocates `size` zeroed bytes and takes the process's slot; NULL when memory runs out. */
struct process_work *process_work_new(struct collector *collector, struct proc_entry *proc,
				      const struct work_ops *ops, size_t size);

struct process_work *process_work_of(struct work *work);
struct proc_path process_work_path(const struct process_work *work, const char *name);
/* For the end of run(). */
void process_work_done(struct process_work *work, int result);

/* For the start of finish(): frees the slot. NULL where the process has ended meanwhile. */
struct proc_entry *process_work_claim(struct process_work *work, struct collector *collector);
