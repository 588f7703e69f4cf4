/* One process of a Python profile, and a visit to it. A visit can hang. */
#pragma once

#include <time.h>

#include "proctop/model/profile.h"
#include "proctop/profile/python.h"

/* All zeros but for the pid is a new one. */
struct python_target {
	pid_t pid;
	struct python_process *process; /* NULL where it runs no Python that can be read */
	struct text *name;
	bool has_ended;

	clockid_t clock;
	int64_t seen_ns; /* the last visit; 0 before the first */
	int64_t cpu_ns;
	int64_t ran_ns;	      /* when that was last seen to have grown */
	uint64_t thread_time; /* of its Python threads together, in ticks */

	/* A process can become Python at any time, so it is examined again, ever more seldom. */
	int64_t examined_ns;
	int64_t examined_cpu_ns;
	int64_t patience_ns;

	/* As they were when its children were last listed. */
	int64_t listed_cpu_ns;
	uint64_t listed_last_pid;
};

/* Embed it in the caller's own data. */
struct target_visit {
	int proc_fd;
	int64_t now_ns;
	bool spares_sleepers; /* they are not examined until they run */
	uint64_t last_pid;    /* that the kernel has handed out; 0 where children are not wanted */
	/* Asked of each thread that runs. */
	bool (*wants)(struct target_visit *visit, pid_t tid, int cpu);
	/* `stack` is NULL where it was torn. */
	void (*take)(struct target_visit *visit, struct profile_thread thread,
		     const struct python_stack *stack);

	/* What it found. These start as zeros, and the caller frees `children`. */
	int64_t cpu_ns;	       /* since the last visit */
	int64_t python_cpu_ns; /* that of the threads that run Python */
	int_array children;
	struct error refusal;
	bool was_short; /* of memory or descriptors */
};

bool python_target_is_due(const struct python_target *target, int64_t now_ns);
void python_target_visit(struct python_target *target, struct target_visit *visit);
void python_target_clear(struct python_target *target);
