/*
 * Process counters that the kernel does not keep, built from those of the threads: waiting time,
 * I/O delay, and a process's own I/O apart from that of the children that it has waited for.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/model/task.h"

struct collector;
struct watched;

/* One thread's counters, when last read. */
struct tally {
	pid_t tid;
	int64_t counts[IO_COUNTER_COUNT];
};

typedef ARRAY_OF(struct tally) tally_array;

/* CPU time and I/O of children. */
struct children_use {
	int64_t cpu_ns;
	int64_t io[IO_COUNTER_COUNT];
};

struct ledger {
	tally_array io_tally;
	tally_array wait_tally;
	tally_array delay_tally;
	int64_t reaped_faults;	  /* as they were before `io` was last read */
	int64_t ended_threads_ns; /* at most this much CPU time was that of ended threads */

	int64_t reaped_io[IO_COUNTER_COUNT]; /* arrived from children, and not yet credited */
	struct children_use shown;	     /* in the rows of children that have ended */
	uint64_t shown_in;		     /* the sample in which that last grew */
};

/* NULL when memory runs out. */
struct ledger *ledger_of(struct watched *watched);
void ledger_free(struct ledger *ledger);

int ledger_read_io(struct collector *collector, struct watched *watched, struct task *draft);

/* These two take a thread's draft too. */
int ledger_read_wait(struct collector *collector, struct watched *watched, struct task *draft);
int ledger_read_delay(struct collector *collector, struct watched *watched, struct task *draft);
