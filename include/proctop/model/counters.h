/* Perf events, and what they have counted for a process, thread, CPU or cgroup. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/base/refcount.h"
#include "proctop/base/text.h"
#include "proctop/model/task.h"
#include "proctop/model/value.h"

enum {
	EVENT_LIMIT = 32,
	EVENT_NAME_SIZE = 96,
	/* Hybrid processors have a PMU for each kind of core. */
	EVENT_CODE_LIMIT = 4,
	EVENT_CPUS_SIZE = 1024,
};

/* Why something is not counted, or not in full. */
enum refusal {
	REFUSAL_NONE,
	REFUSAL_TURNED_OFF,
	REFUSAL_NO_PERF,
	REFUSAL_SECCOMP,
	REFUSAL_NO_PMU,
	REFUSAL_NO_EVENT,
	REFUSAL_CPU_ONLY,
	REFUSAL_PARANOID_TASK,
	REFUSAL_PARANOID_KERNEL,
	REFUSAL_PARANOID_CPU,
	REFUSAL_OTHER_USER,
	REFUSAL_POLICY,
	REFUSAL_DESCRIPTORS,
	REFUSAL_PMU_BUSY,
	REFUSAL_CHURN,
	REFUSAL_NO_CGROUP,
	REFUSAL_GONE,
	REFUSAL_NOT_LOCAL,
	REFUSAL_PROTECTED,
	REFUSAL_OTHER_CPU,
	REFUSAL_KERNEL_ONLY,
	REFUSAL_NO_TRACEFS,
	REFUSAL_TRACEFS_DENIED,
	REFUSAL_DETACHED,
	REFUSAL_NEW_THREADS,
	REFUSAL_REOPENED,
	REFUSAL_NO_MEMORY,
	REFUSAL_NOT_CHOSEN,
	REFUSAL_COUNT,
};

typedef uint64_t refusal_set;
#define REFUSAL_BIT(refusal) ((refusal_set)1 << (refusal))

enum event_mode {
	EVENT_MODE_USER = 1,
	EVENT_MODE_KERNEL = 2,
	EVENT_MODE_HYPERVISOR = 4,
};

/* What does the counting. */
enum event_source {
	EVENT_SOURCE_KERNEL, /* software events and tracepoints, which never wait for a counter */
	EVENT_SOURCE_CORE,
	EVENT_SOURCE_UNCORE, /* shared by several CPUs, and blind to tasks */
	EVENT_SOURCE_OTHER,
};

/* What is left of an event when kernel mode is excluded. */
enum event_user_share {
	EVENT_USER_SOME,
	EVENT_USER_ALL,	 /* clocks, system calls and uprobes */
	EVENT_USER_NONE, /* it would read a false 0 */
};

/* What to hand to perf_event_open. */
struct event_code {
	uint32_t type;
	uint32_t pmu; /* the type of the PMU behind it: a group cannot span two */
	uint64_t config[3];
};

struct event {
	char name[EVENT_NAME_SIZE]; /* as typed */
	char base[EVENT_NAME_SIZE]; /* the usual name, without modifiers: what ratios look for */
	char unit[16];		    /* of a scaled count; "" for plain events */
	double scale;
	unsigned modes;	 /* of enum event_mode; 0 for all that are allowed */
	unsigned group;	 /* events with one number are counted together where they fit */
	unsigned bundle; /* and those that share this, if not 0, always: a ratio needs them */
	enum event_source source;
	enum event_user_share user_share;
	enum refusal refusal; /* why it has no codes, if it has none */
	/* Where its PMU serves only some CPUs, or some stand for it: their list. */
	char cpus[EVENT_CPUS_SIZE];
	size_t code_count;
	struct event_code codes[EVENT_CODE_LIMIT];
};

/* Immutable once it is shared. */
struct event_list {
	struct refcount refs;
	enum refusal hardware; /* why the default events are software ones, if they are */
	size_t count;
	struct event events[EVENT_LIMIT];
};

enum counted_kind {
	COUNTED_TASK,
	COUNTED_CPU,
	COUNTED_CGROUP,
};

/* What a set of counters watches. */
struct counted {
	enum counted_kind kind;
	struct task_id task;
	int cpu;
	struct text *cgroup;
};

/* Sums since the counters were opened. */
struct event_count {
	double count; /* each interval scaled up by its own enabled and running time */
	uint64_t enabled_ns;
	uint64_t running_ns;
	enum status status;
	enum refusal refusal;
};

struct counter_reading {
	struct counted what;
	int64_t opened_ns;
	int64_t read_ns;
	const struct event_count *counts; /* one for each event of the list */
};

/* Immutable once it is in a snapshot; in the order of counted_compare(). */
struct counter_readings {
	struct refcount refs;
	struct event_list *events;
	struct event_count *counts;
	size_t count;
	struct counter_reading readings[];
};

/* The cause and its cure, in one sentence that leaves room for a prefix in 80 columns. */
const char *refusal_text(enum refusal refusal);
/* The cause alone, in a few words. */
const char *refusal_summary(enum refusal refusal);
enum status refusal_status(enum refusal refusal);

struct event_list *event_list_new(void);
struct event_list *event_list_hold(struct event_list *list);
void event_list_drop(struct event_list *list);

int counted_compare(const struct counted *a, const struct counted *b);

struct counter_readings *counter_readings_new(struct event_list *events, size_t capacity);
/* Returns the counts of the new reading, for the caller to fill. */
struct event_count *counter_readings_add(struct counter_readings *all, struct counted what,
					 int64_t opened_ns, int64_t read_ns);
void counter_readings_drop(struct counter_readings *all);
/* Takes NULL too. */
const struct counter_reading *counter_readings_find(const struct counter_readings *all,
						    const struct counted *what);
