/* What this user may count on this machine, and why not the rest. */
#pragma once

#include <stdbool.h>

#include "proctop/model/counters.h"
#include "proctop/perf/host.h"

enum access_subject {
	ACCESS_OWN_TASK,
	ACCESS_KERNEL_MODE,
	ACCESS_OTHER_USERS,
	ACCESS_CPU,
	ACCESS_CGROUP,
	ACCESS_HARDWARE,
	ACCESS_TRACEPOINTS,
	ACCESS_SUBJECT_COUNT,
};

struct perf_access {
	enum refusal refusals[ACCESS_SUBJECT_COUNT];
	bool has_paranoid;
	int paranoid;	      /* kernel.perf_event_paranoid */
	bool follows_threads; /* new threads are counted from their birth */
};

/* Tries each, except that it touches no other user's task. Takes tens of milliseconds. */
struct perf_access perf_access_check(struct perf_host *host);

const char *access_subject_name(enum access_subject subject);
