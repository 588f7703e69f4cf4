/* From the few errors of perf_event_open to their many causes. */
#pragma once

#include "proctop/base/error.h"
#include "proctop/model/counters.h"
#include "proctop/perf/target.h"

/* What decides whether the kernel lets this process count. */
struct perf_privileges {
	bool has_paranoid;
	int paranoid;
	int64_t uid;
	bool has_perfmon;
	bool needs_admin;     /* CAP_PERFMON is unknown to the kernel, or not enough for it */
	bool is_privileged;   /* by whichever of the two counts */
	bool may_trace_all;   /* by CAP_SYS_PTRACE */
	enum refusal barrier; /* what keeps every call from reaching perf, if anything */
};

struct perf_privileges privileges_read(const struct perf_host *host);
enum refusal refusal_for_other_user(const struct perf_privileges *privileges);

/* Reads each fact once, however many events of one task are refused. All zeros is a new one. */
struct diagnosis {
	bool has_privileges;
	struct perf_privileges privileges;
	bool has_owner;
	enum refusal owner; /* what the task's owner is to us, if an obstacle */
};

/* For an error of perf_event_open, or of a file on the way to it. */
enum refusal diagnose(struct diagnosis *diagnosis, const struct perf_host *host,
		      struct target target, bool wants_kernel, int error);
