/* Which values a consumer needs, for which tasks. A source reads nothing else. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/base/dir.h"
#include "proctop/model/counters.h"
#include "proctop/model/snapshot.h"
#include "proctop/model/task.h"

enum urgency {
	URGENCY_LISTED,	 /* out of sight, but the order or a total depends on it */
	URGENCY_MEMBER,	 /* part of a total on screen: its first PSS goes before the rest */
	URGENCY_VISIBLE, /* on screen: read at every sample, PSS aside */
	URGENCY_FOCUSED, /* selected or printed: PSS too, as often as its budget allows */
};

struct want {
	pid_t pid;
	pid_t tid; /* 0 for the process */
	proc_file_set proc_files;
	enum urgency urgency;
	unsigned host; /* its place in a snapshot's hosts; 0 where there are none */
};

/* Whether they differ in nothing but the PID. */
static inline bool wants_are_alike(const struct want *a, const struct want *b)
{
	return a->host == b->host && a->tid == b->tid && a->urgency == b->urgency &&
	       a->proc_files == b->proc_files;
}

/* All zeros asks for the least. */
struct demand {
	proc_file_set of_all;
	proc_file_set of_threads;    /* of all that FROM_THREADS lists */
	ARRAY_OF(struct want) wants; /* after demand_seal(), in the order of a task_list */
	unsigned lists;		     /* a bit for each enum list_id beyond the header's */
	struct task_id detail;	     /* whose mappings or files */
	unsigned detail_host;
	int64_t delay_ns; /* between samples */

	struct event_list *events;
	ARRAY_OF(struct counted) counted; /* the most important first */
	int_array counted_cpus;		  /* count only while on these; empty for all */

	struct profile_demand profile;
};

void demand_free(struct demand *demand);
/* Empties it for reuse, and keeps the memory. */
void demand_clear(struct demand *demand);
int demand_copy(struct demand *to, const struct demand *from);
bool demand_equal(const struct demand *a, const struct demand *b);

int demand_add_counted(struct demand *demand, struct counted what);
/* Sorts the wants, and merges those for one task. */
void demand_seal(struct demand *demand);
const struct want *demand_find(const struct demand *demand, pid_t pid, pid_t tid);
