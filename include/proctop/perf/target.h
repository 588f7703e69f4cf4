/* What one perf event watches. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "proctop/perf/host.h"
#include "proctop/perf/system.h"

enum {
	TARGET_ANY_CPU = -1
};

enum target_kind {
	TARGET_SELF,   /* the calling thread */
	TARGET_THREAD, /* that thread alone, even where its id is a process's */
	TARGET_CPU,
	TARGET_CGROUP, /* and the cgroups below it */
};

struct target {
	enum target_kind kind;
	pid_t tid;
	int cgroup_fd;
	int cpu; /* TARGET_ANY_CPU will do for a task only */
};

static inline struct target target_self(int cpu)
{
	return (struct target){ .kind = TARGET_SELF, .cpu = cpu };
}

static inline struct target target_thread(pid_t tid, int cpu)
{
	return (struct target){ .kind = TARGET_THREAD, .tid = tid, .cpu = cpu };
}

static inline struct target target_cpu(int cpu)
{
	return (struct target){ .kind = TARGET_CPU, .cpu = cpu };
}

static inline struct target target_cgroup(int cgroup_fd, int cpu)
{
	return (struct target){ .kind = TARGET_CGROUP, .cgroup_fd = cgroup_fd, .cpu = cpu };
}

static inline bool target_is_task(struct target target)
{
	return target.kind == TARGET_SELF || target.kind == TARGET_THREAD;
}

/* The arguments for an event that leads its own group. */
struct perf_call target_call(struct target target, unsigned long flags);

/*
 * 0, or the error that perf_event_open has for this target and these PERF_FLAG_* bits, where
 * several apply the one that it finds first. Opens nothing, so it knows nothing of permissions,
 * and takes a zombie for alive.
 */
int target_check(const struct perf_host *host, struct target target, unsigned long flags);
