/* Holders are jobs, steps and limited cgroups. This adds up the processes in each. */
#pragma once

#include "growth.h"
#include "proctop/model/job.h"

/* From the inside out. */
struct holders {
	size_t count;
	const struct item *items[8];
};

/* One process of a holder, and a link to its next. */
struct tenant {
	const struct task *process;
	size_t next; /* index plus one; 0 after the last */
};

struct tenancy {
	struct member holder;	    /* its item, now and before; none for the node */
	size_t first_tenant;	    /* like `next` */
	const struct task *largest; /* NULL once it has no living process */
	const struct task *busiest;
	const struct task *fastest_growing;
	double rss;
	double pss; /* of those for which it is known */
	double cpu; /* in per cent of one CPU, like the next two */
	double cpu_wait;
	double most_cpu;
	double growth_per_s;
	double most_growth_per_s;
	double growing_rss;
	bool has_state_d;

	/* Left by one rule for itself or a later one. */
	bool is_held_back;	   /* a sign explains why its CPUs idle */
	const struct task *victim; /* its largest process that has just ended */
	double kills_below;	   /* new OOM kills that a holder inside it accounts for */
};

/* All zeros is an empty one. It points into the snapshot. */
struct tenancies {
	ARRAY_OF(struct tenancy) all; /* those of LIST_JOBS, then those of LIST_CGROUPS */
	ARRAY_OF(struct tenant) tenants;
	struct tenancy node;
};

struct holders holders_of(const struct snapshot *snapshot, const struct task *process);

/* When memory runs out, only the node's is left. */
void tenancies_count(struct tenancies *tenancies, const struct frame *frame,
		     const member_array *processes, const struct growths *growths);
/* NULL for NULL, and where memory ran out. */
struct tenancy *tenancy_of(const struct tenancies *tenancies, const struct snapshot *snapshot,
			   const struct item *holder);
/* Its living processes, one by one, and then NULL. *cursor starts at `first_tenant`. */
const struct task *tenancies_next(const struct tenancies *tenancies, size_t *cursor);
/* False for the header's own item, and for a job or step that inherits this figure. */
bool tenancy_has_own(const struct tenancy *tenancy, const struct snapshot *snapshot,
		     enum alloc_field field);
