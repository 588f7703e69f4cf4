/* Where the samples fell: stacks of functions, and how often each thread was seen in each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/base/error.h"
#include "proctop/model/counters.h"

enum {
	/* The empty stack, which is the first call of every profile that has samples. */
	PROFILE_ROOT = 0,
	/* No stack has more frames. */
	PROFILE_DEPTH_LIMIT = 2048,
	/* Of one node, over the wire. */
	PROFILE_SENT_LINE_LIMIT = 20000,
};

/* The name of the frame that stands in a stack for callers that could not be found. */
#define PROFILE_MISSING_CALLERS "[missing callers]"
/* A warning. */
#define PROFILE_LACKS_LINES "too many addresses: source lines lack some of their samples"

struct profile_function {
	struct text *name; /* binary+offset where there is no symbol */
	struct text *binary;
	struct text *path;
};

/* A stack: the one that it extends, which comes earlier in the list, and its innermost function. */
struct profile_call {
	uint32_t caller;
	uint32_t function;
};

/* A thread that changes its name is listed once under each, the latest last. */
struct profile_thread {
	pid_t pid;
	pid_t tid;
	struct text *name;
	struct text *process_name;
	struct text *host; /* NULL except in a profile of several nodes */
};

struct profile_count {
	uint32_t event;
	uint32_t thread;
	uint32_t call;
	uint64_t samples;
	uint64_t weight; /* the sum of their periods, of which shares are taken */
};

/* The samples of one thread on a source line of the innermost function. Entries may repeat. */
struct profile_line {
	struct profile_count count; /* its `call` is not used */
	uint32_t function;
	struct text *place; /* "solver.c:120" */
};

struct profile_event {
	struct text *name;
	uint64_t samples;
	bool has_stacks;
	bool is_python; /* its frames are Python's functions */
};

/*
 * Immutable once it is in a snapshot. The cumulative profiles of one run only grow: all but the
 * lines and the warnings keep their places.
 */
struct profile {
	struct refcount refs;
	uint64_t run; /* of the demand that it answers */
	ARRAY_OF(struct profile_event) events;
	ARRAY_OF(struct profile_function) functions;
	ARRAY_OF(struct profile_call) calls;
	ARRAY_OF(struct profile_thread) threads;
	ARRAY_OF(struct profile_count) counts;
	ARRAY_OF(struct profile_line) lines; /* of native code, only those that the demand names */
	ARRAY_OF(struct text *) warnings;

	int64_t duration_ns;
	uint64_t lost;	      /* records for which the kernel had no room */
	uint64_t shortened;   /* samples whose callers did not fit in memory */
	enum refusal refusal; /* why nothing is sampled */
	refusal_set gaps;     /* why not everything is */

	/* Of a file. */
	bool is_loading;
	uint64_t bytes_read;
	uint64_t bytes_in_all; /* 0 for a pipe */
	struct error damage;   /* that it is cut short or unfinished, if it has any text */
	struct error failure;  /* what ended the reading early, if it has any text */
};

/* A task of another node. A PID of 0 only says that the node takes part. */
struct profile_remote_task {
	struct task_id id;
	unsigned host; /* its place in a snapshot's hosts */
};

/* What to sample: the first of all tasks, the cgroup and the listed tasks that is allowed. */
struct profile_demand {
	uint64_t run;	    /* 0 for no profile; a new number starts afresh */
	bool is_cumulative; /* or else each sample of the source has its own interval's */
	bool is_owed; /* the last report went without one, so a late one is kept for the next */
	uint64_t lines_of; /* profile_function_hash() of the one whose lines are wanted, or 0 */
	bool wants_python; /* Python's functions, where the tasks run any */
	bool insists_on_python; /* even if other code takes most of the time, or none is found yet
				 */
	bool takes_all_tasks;
	struct text *cgroup;
	ARRAY_OF(struct task_id) tasks; /* those that join later are added */
	bool takes_children;		/* that the tasks start */
	int_array cpus;			/* only while on these; empty for all */
	/* With several nodes, in place of `cgroup` and `tasks`; in rising order of host. */
	ARRAY_OF(struct profile_remote_task) remote_tasks;
};

struct profile *profile_new(void);
/* These two take NULL too. */
struct profile *profile_hold(struct profile *profile);
void profile_drop(struct profile *profile);
/* Of the samples and warnings; the state of the source is left blank. NULL without memory. */
struct profile *profile_copy(const struct profile *model);
/* What tells a function from the others, in any profile. */
uint64_t profile_function_hash(const struct profile_function *function);
/* For each call, whether its stack lacks callers. The caller frees it; NULL without memory. */
bool *profile_cut_calls(const struct profile *profile);
/* Whether so much weight in such stacks can make any total too low by a point. */
static inline bool profile_cut_matters(uint64_t cut, uint64_t whole)
{
	return cut > whole / 100;
}
/* How much of a file has been read, from 0 to 1. */
double profile_progress(const struct profile *profile);
/* Says each thing once. A warning for which there is no memory is left out. */
void profile_warn(struct profile *profile, const char *text);

/* Keeps the memory. */
void profile_demand_clear(struct profile_demand *demand);
void profile_demand_free(struct profile_demand *demand);
int profile_demand_copy(struct profile_demand *to, const struct profile_demand *from);
bool profile_demand_equal(const struct profile_demand *a, const struct profile_demand *b);
