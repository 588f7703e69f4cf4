/* The limits that a process's memory can run into, and which of them it will reach first. */
#pragma once

#include "proctop/derive/cgroup_totals.h"

enum mem_limit_kind {
	MEM_LIMIT_HOST,
	MEM_LIMIT_COMMIT, /* under strict overcommit */
	MEM_LIMIT_ALLOCATION,
	MEM_LIMIT_ADDRESS_SPACE,
	MEM_LIMIT_DATA,
};

struct mem_limit {
	enum mem_limit_kind kind;
	const struct entity *allocation;
	enum alloc_field field; /* which of the allocation's limits */
	double limit;		/* 0 where there is none */
	double used;
	/* Only from mem_limit_nearest(). */
	double time_s;	/* until it is reached */
	double growing; /* the size of the processes that grow toward it */
};

struct mem_limit mem_limit_of_host(const struct snapshot *snapshot);
struct mem_limit mem_limit_of_commit(const struct snapshot *snapshot);
struct mem_limit mem_limit_of_allocation(const struct cgroup_totals *totals);
/* Of MEM_LIMIT_ADDRESS_SPACE or MEM_LIMIT_DATA. */
struct mem_limit mem_limit_of_process(const struct task *process, enum mem_limit_kind kind);

/* Others that grow under the same limit bring it nearer. */
struct mem_limit mem_limit_nearest(const struct interval *interval, const struct task *process,
				   struct rise rise);
/* Seconds until the process reaches its nearest limit. */
struct value mem_limit_time(const struct interval *interval, const struct task *process);
