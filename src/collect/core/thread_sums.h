/*
 * Process counters that the kernel does not keep, built from those of the threads: waiting time,
 * I/O delay, and a process's own I/O apart from that of the children that it has waited for.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"
#include "proctop/model/task.h"

struct collector;
struct proc_entry;

/* One thread's counters, when last read. */
struct thread_counts {
	pid_t tid;
	int64_t counts[IO_COUNTER_COUNT];
};

typedef ARRAY_OF(struct thread_counts) thread_counts_array;

/* CPU time and I/O of children. */
struct children_use {
	int64_t cpu_ns;
	int64_t io[IO_COUNTER_COUNT];
};

struct thread_sums {
	thread_counts_array io_threads;
	thread_counts_array wait_threads;
	thread_counts_array delay_threads;
	int64_t reaped_faults;	  /* as they were before `io` was last read */
	int64_t ended_threads_ns; /* at most this much CPU time was that of ended threads */

	int64_t reaped_io[IO_COUNTER_COUNT]; /* arrived from children, and not yet credited */
	struct children_use shown;	     /* in the rows of children that have ended */
	uint64_t shown_in;		     /* the sample in which that last grew */
};

/* NULL when memory runs out. */
struct thread_sums *thread_sums_of(struct proc_entry *proc);
void thread_sums_free(struct thread_sums *sums);

int thread_sums_read_io(struct collector *collector, struct proc_entry *proc, struct task *draft);

/* These two take a thread's draft too. */
int thread_sums_read_wait(struct collector *collector, struct proc_entry *proc, struct task *draft);
int thread_sums_read_delay(struct collector *collector, struct proc_entry *proc,
			   struct task *draft);

bool kernel_accounts_delays(int proc_fd, struct buffer *scratch);
