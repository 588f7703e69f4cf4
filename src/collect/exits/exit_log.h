/* What the kernel has told of ended processes, until a sample takes it. Times are since boot. */
#pragma once

#include "proctop/perf/task_events.h"
#include "proctop/procfs/taskstats.h"

struct process_exit {
	pid_t pid; /* 0 once several have been summed */
	pid_t ppid;
	pid_t ancestor; /* the nearest that a sample may have seen */
	unsigned count;
	char name[16];
	int64_t end_ns;
	int64_t elapsed_ns;
	int64_t cpu_ns;
	int64_t group_cpu_ns; /* a second count of that, where it had several threads */

	/* From taskstats. */
	bool has_status; /* and the user */
	bool may_be_thread;
	bool lacks_threads; /* some may have ended before we listened */
	uid_t uid;
	int wait_status;
	int64_t user_ns;
	int64_t system_ns;
	int64_t rss_peak; /* 0 where neither this nor I/O is known */
	int64_t io[IO_COUNTER_COUNT];

	/* While it runs. */
	int threads;	    /* that perf follows */
	uint64_t forked_ns; /* on perf's clock; 0 if it was there before */
	bool is_missed;	    /* the last sweep did not find it */
};

typedef ARRAY_OF(struct process_exit) exit_array;

/* All zeros is an empty one. */
struct exit_log {
	exit_array running; /* by PID: those of which something has been heard */
	exit_array ended;
	size_t lost;
	int64_t since_ns;
	/* No sample has seen what has started since then. INT64_MAX while one is being taken. */
	int64_t unseen_ns;
	size_t condensed; /* how many were left by the last exit_log_bound() */
};

void exit_log_free(struct exit_log *log);

void exit_log_add_thread(struct exit_log *log, const struct thread_exit *thread, int64_t now_ns);
void exit_log_add_event(struct exit_log *log, const struct task_event *event, int64_t now_ns);
/* The entry of a process that runs, which is made if there is none. NULL when memory runs out. */
struct process_exit *exit_log_running(struct exit_log *log, pid_t pid);

/* Keeps `ended` small however long the next sample takes to come. */
void exit_log_bound(struct exit_log *log);
/* Forgets the running processes whose end we have missed. */
void exit_log_sweep(struct exit_log *log, const struct task_list *living);

/* exit_sums.c. These two take processes that no sample has seen, and change their order. */

/* Passes each one's `ancestor` on to the first that is not among them. */
void exits_skip_unseen(struct process_exit *exits, size_t count);
/* Sums them by name if they are too many to list, and returns how many are left. */
size_t exits_condense(struct process_exit *exits, size_t count);
/* Adds the time, I/O and peak of `more`. */
void exit_add_use(struct process_exit *sum, const struct process_exit *more);
