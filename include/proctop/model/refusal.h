/* Why something is not counted, or not in full. */
#pragma once

#include <stdint.h>

#include "proctop/model/value.h"

#define REFUSALS(X)                                       \
	X(NONE, "none")                                   \
	X(TURNED_OFF, "turned_off")                       \
	X(NO_PERF, "no_perf")                             \
	X(SECCOMP, "seccomp")                             \
	X(NO_PMU, "no_pmu")                               \
	X(NO_EVENT, "no_event")                           \
	X(CPU_ONLY, "cpu_only")                           \
	X(PARANOID_TASK, "paranoid_task")                 \
	X(PARANOID_KERNEL, "paranoid_kernel")             \
	X(PARANOID_CPU, "paranoid_cpu")                   \
	X(OTHER_USER, "other_user")                       \
	X(POLICY, "policy")                               \
	X(DESCRIPTORS, "descriptors")                     \
	X(PMU_BUSY, "pmu_busy")                           \
	X(CHURN, "churn")                                 \
	X(NO_CGROUP, "no_cgroup")                         \
	X(GONE, "gone")                                   \
	X(NOT_LOCAL, "not_local")                         \
	X(PROTECTED, "protected")                         \
	X(OTHER_CPU, "other_cpu")                         \
	X(KERNEL_ONLY, "kernel_only")                     \
	X(NO_TRACEFS, "no_tracefs")                       \
	X(TRACEFS_DENIED, "tracefs_denied")               \
	X(DETACHED, "detached")                           \
	X(NEW_THREADS, "new_threads")                     \
	X(REOPENED, "reopened")                           \
	X(NO_MEMORY, "no_memory")                         \
	X(NOT_CHOSEN, "not_chosen")                       \
	X(LOCKED_MEMORY, "locked_memory")                 \
	X(THREAD_ENDED, "thread_ended")                   \
	/* Where CAP_PERFMON is no cure. */               \
	X(PARANOID_KERNEL_ADMIN, "paranoid_kernel_admin") \
	X(PARANOID_CPU_ADMIN, "paranoid_cpu_admin")       \
	X(OTHER_USER_ADMIN, "other_user_admin")

enum refusal {
#define AS_ENUM(id, ...) REFUSAL_##id,
	REFUSALS(AS_ENUM)
#undef AS_ENUM
	REFUSAL_COUNT,
};

typedef uint64_t refusal_set;
#define REFUSAL_BIT(refusal) ((refusal_set)1 << (refusal))

/* The cause and its cure, in one sentence that leaves room for a prefix in 80 columns. */
const char *refusal_text(enum refusal refusal);
/* The cause alone, in a few words. */
const char *refusal_summary(enum refusal refusal);
enum status refusal_status(enum refusal refusal);
/* Whether it withholds a user's own task, so that a count from /proc should stand in. */
bool refusal_yields_to_proc(enum refusal refusal);
