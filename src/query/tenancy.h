/* Holders are jobs, steps and limited cgroups. This adds up the processes in each. */
#pragma once

#include "growth.h"
#include "proctop/model/job.h"

/* From the inside out. */
struct holders {
	size_t count;
	const struct item *items[8];
};

struct tenancy {
	struct member holder; /* its item, now and before; none for the node */
	const struct task *largest;
	const struct task *busiest;
	const struct task *fastest_growing;
	double rss;
	double pss; /* of those for which it is known */
	double cpu; /* in per cent of one CPU, like the next two */
	double cpu_wait;
	double most_cpu;
	double growth_per_s;
	double most_growth_per_s;
};

/* All zeros is an empty one. It points into the snapshot. */
struct tenancies {
	ARRAY_OF(struct tenancy) all; /* those of LIST_JOBS, then those of LIST_CGROUPS */
	struct tenancy node;
};

struct holders holders_of(const struct snapshot *snapshot, const struct task *process);
/* By kind and name, which outlast the item. */
bool holder_holds(enum item_kind kind, const struct text *name, const struct task *process);

/* When memory runs out, only the node's is left. */
void tenancies_count(struct tenancies *tenancies, const struct frame *frame,
		     const member_array *processes, const struct growths *growths);
/* NULL for NULL, and where memory ran out. */
const struct tenancy *tenancy_of(const struct tenancies *tenancies, const struct snapshot *snapshot,
				 const struct item *holder);
/* The memory that it cannot give back; the least that this can be, where no cgroup counts it. */
double tenancy_memory(const struct tenancy *tenancy);
/* False for the header's own item, and for a step that only repeats this figure of its job. */
bool tenancy_has_own(const struct tenancy *tenancy, const struct snapshot *snapshot,
		     enum alloc_field field);
