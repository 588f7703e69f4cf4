/*
 * A kernel to count on, with its /proc and /sys in a temporary tree. It has four CPUs and one
 * process. Every event that runs counts one for each nanosecond.
 */
#pragma once

#include "proctop/perf/host.h"
#include "proctop/perf/system.h"
#include "support/test.h"
#include "support/tree.h"

enum {
	FAKE_PID = 100,
	FAKE_CPUS = 4,
	FAKE_EVENT_LIMIT = 256,
	/* PMU types. A hybrid machine has big cores as CPUs 0 and 1, and small ones as 2 and 3. */
	FAKE_BIG = PERF_TYPE_RAW,
	FAKE_SMALL = 10,
	FAKE_POWER = 11, /* outside the cores; CPUs 0 and 2 stand for it */
	FAKE_MSR = 12,	 /* cannot tell the modes apart */
};

enum fake_cores {
	FAKE_NO_PMU,
	FAKE_ONE_PMU,
	FAKE_HYBRID,
};

struct fake_event {
	bool is_open;
	bool is_enabled;
	bool is_frozen;
	struct perf_event_attr attr;
	struct perf_call call;
	int leader; /* its own descriptor, if it leads */
	uint32_t pmu;
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

struct fake_kernel {
	struct perf_system system;
	struct tree *tree;
	struct perf_host *host;
	enum fake_cores cores;
	struct fake_event events[FAKE_EVENT_LIMIT]; /* by descriptor */
	size_t calls;				    /* of perf_event_open */
	int64_t cpu_time_ns;
	bool offline[FAKE_CPUS];
	int paranoid;
	bool is_privileged;

	/* For tests to set. */
	size_t counters;	 /* of a core PMU */
	size_t descriptor_limit; /* beyond which opening gives EMFILE */
	uint32_t lacking;	 /* a bit for each generic event that no core has */
	uint32_t small_lacking;	 /* and for each that the small cores lack */
	int barrier;		 /* the error of every call */
	int task_error;		 /* the error for any task but the caller */
	int cgroup_error;
	pid_t zombie;
	bool lacks_cloexec_flag;
	bool lacks_inherit_thread;
	bool refuses_inherited_groups;
	int failing_reads; /* so many give ECHILD */
	int births;	   /* so many enablings are each followed by a new thread */
};

/* A stretch of time for which a thread runs. */
struct fake_slice {
	pid_t tid;
	int cpu;
	uint64_t ns;
	uint64_t waiting_ns; /* the part for which others hold the PMU */
	bool in_cgroup;
};

/* As cmocka fixtures: *state is the kernel. The teardown fails if an event is still open. */
int fake_setup(void **state);
int fake_teardown(void **state);
#define FAKE_TEST(name) cmocka_unit_test_setup_teardown(name, fake_setup, fake_teardown)

/* Describes the PMUs in sysfs, and makes the host. */
struct perf_host *fake_boot(struct fake_kernel *kernel, enum fake_cores cores);

void fake_add_thread(const struct fake_kernel *kernel, pid_t tid);
/* The caller starts out privileged. */
void fake_drop_privileges(struct fake_kernel *kernel, int paranoid);
void fake_set_online(struct fake_kernel *kernel, int cpu, bool is_online);
void fake_run(struct fake_kernel *kernel, struct fake_slice slice);
/* As an exec of a setuid program does. */
void fake_detach_all(struct fake_kernel *kernel);

size_t fake_open_count(const struct fake_kernel *kernel);
size_t fake_group_count(const struct fake_kernel *kernel);
/* The first open event with this type and config. */
const struct fake_event *fake_find(const struct fake_kernel *kernel, uint32_t type,
				   uint64_t config);
