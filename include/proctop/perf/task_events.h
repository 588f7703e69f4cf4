/* The births, names, ends and CPU times of all that descends from some threads. It needs no PMU. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "proctop/base/array.h"

enum task_event_kind {
	TASK_FORKED, /* a new thread too */
	TASK_NAMED,
	TASK_EXITED,
	TASK_TIMED, /* follows TASK_EXITED, unless that has the CPU time itself */
};

struct task_event {
	enum task_event_kind kind;
	pid_t pid;
	pid_t tid;
	pid_t parent;	  /* at a fork, the process that forked; at an exit, its parent or itself */
	uint64_t time_ns; /* on a clock of perf's own */
	int64_t cpu_ns;
	char name[16];
};

typedef ARRAY_OF(struct task_event) task_event_array;

struct task_events;

/* Covers the CPUs that are allowed to us or to the process `first`. */
int task_events_open(pid_t first, size_t descriptor_limit, struct task_events **opened);
void task_events_close(struct task_events *events);

/* Follows the thread and all that it starts from now on. May block; may run beside a drain. */
int task_events_follow(struct task_events *events, pid_t tid);

/* Readable when there is something new to drain. */
int task_events_fd(const struct task_events *events);
/* Replaces `out` with what has come, in order of time. Returns how many records were lost. */
size_t task_events_drain(struct task_events *events, task_event_array *out);
