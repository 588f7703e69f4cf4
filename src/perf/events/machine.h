/* The inside of a perf_host: what is known of the machine, and the way to its files. */
#pragma once

#include <limits.h>
#include <stdatomic.h>

#include "proctop/base/dir.h"
#include "proctop/base/number_list.h"
#include "proctop/model/counters.h"
#include "proctop/perf/host.h"
#include "proctop/perf/system.h"

#include "pmu.h"

enum support {
	SUPPORT_UNKNOWN,
	SUPPORT_PRESENT,
	SUPPORT_ABSENT,
};

/* Constant once made, but for the answers of probes, which are the same whoever asks first. */
struct perf_host {
	struct perf_system *system;
	struct perf_system real_system;
	char root[256];
	int highest_cpu; /* that could ever be online */
	size_t core_count;
	struct pmu cores[EVENT_CODE_LIMIT];
	_Atomic enum support cloexec_flag;
	_Atomic enum support thread_inheritance;
};

struct path {
	char text[PATH_MAX];
};

/* The place of an absolute path on this host; empty, and so missing, where it is too long. */
__attribute__((format(printf, 2, 3))) struct path host_path(const struct perf_host *host,
							    const char *format, ...);

/* Opens an event and closes it again. Returns 0 or the negative errno. */
int host_try_open(const struct perf_host *host, const struct perf_event_attr *attr,
		  struct perf_call call);
void host_close(const struct perf_host *host, int fd);

/* Replaces `cpus` with the CPUs that are "online" or "possible". */
int host_list_cpus(const struct perf_host *host, const char *state, int_array *cpus);

/* Replaces `threads` with those of a process; -ESRCH if it has gone. */
int host_list_threads(const struct perf_host *host, pid_t pid, int_array *threads);
