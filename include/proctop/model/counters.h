/* Perf events, and what they have counted for a process, thread, CPU or cgroup. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/base/refcount.h"
#include "proctop/base/text.h"
#include "proctop/model/refusal.h"
#include "proctop/model/task.h"
#include "proctop/model/value.h"

enum {
	EVENT_LIMIT = 32,
	EVENT_NAME_SIZE = 96,
	EVENT_SPELLING_SIZE = 4096,
	/* Hybrid processors have a PMU for each kind of core. */
	EVENT_CODE_LIMIT = 4,
	EVENT_CPUS_SIZE = 1024,
};

enum event_mode {
	EVENT_MODE_USER = 1,
	EVENT_MODE_KERNEL = 2,
	EVENT_MODE_HYPERVISOR = 4,
};

/* What does the counting. */
#define EVENT_SOURCES(X)                                                                          \
	X(KERNEL, "kernel") /* software events and tracepoints, which never wait for a counter */ \
	X(CORE, "core")                                                                           \
	X(UNCORE, "uncore") /* shared by several CPUs, and blind to tasks */                      \
	X(OTHER, "other")

enum event_source {
#define AS_ENUM(id, ...) EVENT_SOURCE_##id,
	EVENT_SOURCES(AS_ENUM)
#undef AS_ENUM
};

/* What is left of an event when kernel mode is excluded. */
#define EVENT_USER_SHARES(X)                                   \
	X(SOME, "some")                                        \
	X(ALL, "all")	/* clocks, system calls and uprobes */ \
	X(NONE, "none") /* it would read a false 0 */

enum event_user_share {
#define AS_ENUM(id, ...) EVENT_USER_##id,
	EVENT_USER_SHARES(AS_ENUM)
#undef AS_ENUM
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
	/* The text that gives the same names, modes and groups elsewhere, with sets written out. */
	char spelling[EVENT_SPELLING_SIZE];
};

#define COUNTED_KINDS(X) \
	X(TASK, "task")  \
	X(CPU, "cpu")    \
	X(CGROUP, "cgroup")

enum counted_kind {
#define AS_ENUM(id, ...) COUNTED_##id,
	COUNTED_KINDS(AS_ENUM)
#undef AS_ENUM
};

/* What a set of counters watches. */
struct counted {
	enum counted_kind kind;
	struct task_id task;
	int cpu;
	struct text *cgroup;
	unsigned host; /* in a demand only, as in struct want */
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

struct event_list *event_list_new(void);
struct event_list *event_list_hold(struct event_list *list);
void event_list_drop(struct event_list *list);

int counted_compare(const struct counted *a, const struct counted *b);

struct counter_readings *counter_readings_new(struct event_list *events, size_t capacity);
/* Returns the counts of the new reading, for the caller to fill. */
struct event_count *counter_readings_add(struct counter_readings *all, struct counted what,
					 int64_t opened_ns, int64_t read_ns);
struct counter_readings *counter_readings_hold(struct counter_readings *all);
void counter_readings_drop(struct counter_readings *all);
/* Takes NULL too. */
const struct counter_reading *counter_readings_find(const struct counter_readings *all,
						    const struct counted *what);
