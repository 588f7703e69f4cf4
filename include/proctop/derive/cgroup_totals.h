/* Allocations are jobs, steps and limited cgroups. This adds up the processes in each. */
#pragma once

#include "proctop/derive/growth.h"
#include "proctop/derive/process_index.h"
#include "proctop/model/job.h"

/* A process's allocations, from the innermost out. */
struct allocations {
	size_t count;
	const struct entity *items[8];
};

/* One process of an allocation, and a link to its next. */
struct cgroup_member {
	const struct task *process;
	size_t next; /* index plus one; 0 after the last */
};

struct cgroup_totals {
	struct member allocation;   /* its entity, now and before; none for the node */
	size_t first_member;	    /* like `next` */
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
	double kills_below;	   /* new OOM kills that an allocation inside it accounts for */
};

/* All zeros is an empty one. It points into the snapshot. */
struct totals_list {
	ARRAY_OF(struct cgroup_totals) all; /* those of LIST_JOBS, then those of LIST_CGROUPS */
	ARRAY_OF(struct cgroup_member) members;
	struct cgroup_totals host;
};

struct allocations allocations_of(const struct snapshot *snapshot, const struct task *process);
/* An order of processes in which those with the same allocations are equal. */
int allocations_compare(const struct task *a, const struct task *b);

/* When memory runs out, only the host's totals are left. */
void totals_list_count(struct totals_list *totals_list, const struct interval *interval,
		       const struct process_index *processes, const struct growths *growths);
/* NULL for NULL, and where memory ran out. */
struct cgroup_totals *cgroup_totals_of(const struct totals_list *totals_list,
				       const struct snapshot *snapshot,
				       const struct entity *allocation);
/* Its living processes, one by one, and then NULL. *cursor starts at `first_member`. */
const struct task *totals_list_next(const struct totals_list *totals_list, size_t *cursor);
/* False for proctop's own container, and for a job or step that inherits this figure. */
bool cgroup_totals_has_own(const struct cgroup_totals *totals, const struct snapshot *snapshot,
			   enum alloc_field field);
