/* The contents of /proc/PID/cgroup, each parsed once for all the processes that share it. */
#pragma once

#include "collect/cgroup/cgroups.h"
#include "job_table.h"

struct jobs;

struct cgroup_set {
	uint64_t hash;		 /* of the file */
	struct known_step *step; /* NULL outside jobs */
	bool holds_supervisor;	 /* the scheduler or the runtime keeps its own process here */
	/* Any of these may be NULL. */
	struct cgroup *leaves[HIERARCHY_COUNT];
	struct cgroup *step_cgroups[HIERARCHY_COUNT];
	struct cgroup *job_cgroups[HIERARCHY_COUNT];
	struct text *limited_by;

	int64_t needed_ns;
	unsigned population;
	unsigned population_before;
	int64_t run_ns; /* of its processes, in this sample; see proc_entry */
};

struct cgroup_sets {
	ARRAY_OF(struct cgroup_set *) all;
	void *by_hash;		/* for tsearch() */
	uint64_t limits_serial; /* that `limited_by` answers */
};

/* Finds or adds the set. NULL when memory runs out. */
struct cgroup_set *cgroup_sets_get(struct jobs *jobs, struct span cgroup_file);

/* Once each sample's processes have been counted: passes on what has been active. */
void cgroup_sets_conclude(struct jobs *jobs);
/* Brings every `limited_by` up to date. Returns whether they were due. */
bool cgroup_sets_follow_limits(struct jobs *jobs);

/* Forgets those that were last needed before then. */
void cgroup_sets_sweep(struct cgroup_sets *sets, int64_t before_ns);
void cgroup_sets_free(struct cgroup_sets *sets);
