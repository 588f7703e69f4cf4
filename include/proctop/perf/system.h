/* The system calls behind counting, as a table, so that tests can play the kernel. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#ifndef PERF_FLAG_FD_CLOEXEC
#define PERF_FLAG_FD_CLOEXEC (1UL << 3)
#endif

/* The arguments of perf_event_open after the first. */
struct perf_call {
	pid_t pid;
	int cpu;
	int leader_fd;
	unsigned long flags;
};

/* Failures are negative errnos. Embed the table in whatever state its operations need. */
struct perf_system {
	/* The descriptor is close-on-exec, with or without the flag for it. */
	int (*open)(struct perf_system *system, const struct perf_event_attr *attr,
		    struct perf_call call);
	int (*enable)(struct perf_system *system, int fd);
	/* Returns the number of words read. */
	int (*read)(struct perf_system *system, int fd, uint64_t *words, size_t most);
	void (*close)(struct perf_system *system, int fd);
	bool (*has_task)(struct perf_system *system, pid_t tid);
	bool (*is_cgroup)(struct perf_system *system, int fd);
	/* Of a thread, or with `tid` 0 of a process. Never waits for the task. */
	int64_t (*cpu_time_ns)(struct perf_system *system, pid_t pid, pid_t tid);
};

struct perf_system perf_system_real(void);

/* The inherit_thread bit of Linux 5.13, whatever the age of the headers. */
void perf_attr_set_inherit_thread(struct perf_event_attr *attr);
