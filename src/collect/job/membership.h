/* What is remembered about the job of one process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros for a process that has not been looked at. */
struct job_membership {
	struct cgroup_set *cgroup_set; /* NULL where its cgroups are not known */
	/* For slurmstepd, the step that it keeps; for others, the one from which they descend. */
	struct known_step *inherited;
	struct known_step *declared; /* in its environment */
	struct known_step *step;     /* the verdict */
	int64_t cgroups_read_ns;
	uint32_t name_hash; /* as it was then */
	bool has_cgroup_set;
	bool is_overhead; /* by its name or cgroup, slurmstepd, conmon or our own: part of no job */
	bool is_supervisor; /* likewise, by where it stands in the job */
	bool is_stepd;	    /* slurmstepd */
	bool is_daemon;	    /* shows that this is a batch node */
	bool has_read_env;
	bool found_nothing; /* in that probe, as happens in mid-exec */
	bool is_assigned;
};
