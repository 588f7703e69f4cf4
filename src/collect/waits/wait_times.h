/* From a reading of a process's threads to the one that speaks for it, and to where time went. */
#pragma once

#include "thread_waits.h"

/* The wall time since the reading before, by enum wait_kind. */
struct time_split {
	int64_t ns[WAIT_KIND_COUNT];
};

/* The thread whose wait is the process's. The reading has at least one. */
struct thread_wait *wait_reading_lead(const struct wait_reading *reading, pid_t pid);

/* `counts` are the sampler's for the thread. */
struct time_split thread_time_split(const struct wait_reading *reading,
				    const struct thread_wait *thread,
				    const uint32_t counts[CAUSE_COUNT]);

/* Adds up the threads of one process. Idle ones add only what little they ran. */
struct process_split {
	struct time_split sum;
	int64_t least_work_ns; /* of a thread that counts */
	const struct thread_wait *lead;
	int64_t counted;
};

struct process_split process_split_begin(const struct wait_reading *reading, pid_t pid);
void process_split_add(struct process_split *split, const struct thread_wait *thread,
		       const struct time_split *times);
/* The mean of the working threads. `cpu_ns` is the growth of the process's own clock. */
struct time_split process_split_end(const struct process_split *split, int64_t wall_ns,
				    int64_t cpu_ns);
