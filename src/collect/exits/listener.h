/* A thread that empties the kernel's buffers of exits between samples, however far apart they are.
 */
#pragma once

#include <pthread.h>

#include "proctop/base/refcount.h"
#include "taskstats_socket.h"

struct listener {
	struct refcount refs;
	int stop_fd;

	pthread_mutex_t lock; /* of the rest; nothing that may block is done under it */
	struct exit_log log;
	/* At most one of these two is open, and then stays so. */
	struct taskstats_socket taskstats;
	struct task_events *task_events;
	task_event_array scratch;
	int taskstats_refusal;
	bool follows_any;
};

/* A process to follow, as the last sample has it. */
struct followed {
	struct task_id id;
	pid_t ppid;
	int64_t cpu_ns;
	char name[16];
};

/* Opens nothing yet. NULL when memory runs out. */
struct listener *listener_new(void);
void listener_close(struct listener *listener);

/* These two may block, and are for one thread at a time. */
void listener_try_taskstats(struct listener *listener);
/* With perf's task events, unless taskstats tells of every process already. */
void listener_follow(struct listener *listener, const struct followed *process,
		     size_t descriptor_limit);

/* Takes the lock, and brings the log up to date. */
void listener_lock(struct listener *listener);
void listener_unlock(struct listener *listener);
/* Under the lock: bits of enum exit_source. */
unsigned listener_sources(const struct listener *listener);
