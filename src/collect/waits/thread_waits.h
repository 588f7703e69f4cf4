/* One reading of where each of a process's threads is. It is made on the pool. */
#pragma once

#include <stdatomic.h>

#include "proctop/model/task.h"
#include "wait_sampler.h"

/* What `syscall`, and the memory that it points to, add to `wchan`. */
struct wait_call {
	enum call_kind kind; /* CALL_UNKNOWN where it is refused */
	int fd;		     /* -1 for none */
	bool writes;
	bool is_timer;	 /* a poll or select of no descriptor */
	bool is_endless; /* a futex with no timeout, which only a thread of the process wakes */
	bool is_join;	 /* `awaited` is to end, and not to unlock */
	pid_t awaited;	 /* the owner of a mutex, or a child; 0 where that is not known */
};

struct thread_wait {
	pid_t tid;
	enum wait_cause cause;
	enum wait_cause cause_before; /* at the reading before */
	enum wait_cause last_sleep;   /* the last cause that was seen, other than CAUSE_NONE */
	struct wait_call call;
	bool is_still;	    /* it has been in this very wait since the reading before */
	bool is_deadlocked; /* the owners of mutexes lead back to it */
	int64_t since_ns;   /* when it was first seen in this wait */
	int64_t active_ns;  /* when it was last seen to have run; 0 for never */
	int64_t run_ns;	    /* these two are schedstat's */
	int64_t runnable_ns;
	int64_t ran_ns; /* and these, their growth since the reading before */
	int64_t queued_ns;
	char wchan[WCHAN_SIZE];

	/* What the last description made of a cause that `wchan` leaves open. */
	enum wait_cause described_cause;
	enum wait_kind described_kind;
};

/* In rising order of tid. */
typedef ARRAY_OF(struct thread_wait) thread_wait_array;

struct wait_reading {
	thread_wait_array threads;
	int64_t read_ns;
	int64_t wall_ns;  /* since the reading before; 0 for the first */
	bool has_times;	  /* the kernel has schedstat */
	bool is_thorough; /* the caller's: read `syscall` even where no deadlock is likely */
	bool was_inspected;
	bool is_denied;
	bool is_call_refused;
	bool is_suspended; /* stopped as a job of an interactive shell */
};

/* Whether `syscall` may be read. The pool's workers share it; it starts as zeros. */
struct call_policy {
	atomic_bool is_known;
	atomic_int refusals_left;
};

/* Replaces the reading with the next one, made at `now_ns`. It can hang. */
int wait_reading_renew(struct wait_reading *reading, int proc_fd, pid_t pid,
		       struct call_policy *policy, int64_t now_ns);
/* The same for a process that has not run, with no read. */
void wait_reading_repeat(struct wait_reading *reading, int64_t now_ns);
/* For a first reading, of a process whose CPU clock has stood at `cpu_ns` since `since_ns`. */
void wait_reading_backdate(struct wait_reading *reading, int64_t cpu_ns, int64_t since_ns);
/* Whether it holds for as long as the process does not run. */
bool wait_reading_is_settled(const struct wait_reading *reading);

/* NULL where there is none. */
struct thread_wait *wait_reading_find(const struct wait_reading *reading, pid_t tid);
