/* A slow read of one process, which has at most one at a time. */
#pragma once

#include "collector.h"

/* The first member of the read's own data. */
struct process_job {
	struct job job;
	int proc_fd;
	struct task_id id;
	pid_t live_tid;
	int result;
	int64_t read_ns;
	int64_t (*now_ns)(void);
};

/* Allocates `size` zeroed bytes and takes the process's slot; NULL when memory runs out. */
struct process_job *process_job_new(struct collector *collector, struct watched *watched,
				    const struct job_ops *ops, size_t size);

struct process_job *process_job_of(struct job *job);
struct proc_path process_job_path(const struct process_job *job, const char *name);
/* For the end of run(). */
void process_job_done(struct process_job *job, int result);

/* For the start of finish(): frees the slot. NULL where the process has ended meanwhile. */
struct watched *process_job_claim(struct process_job *job, struct collector *collector);
