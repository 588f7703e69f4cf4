/* What the collector remembers about the job of one process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros for a process that has not been looked at. */
struct affiliation {
	struct place *place; /* NULL where its cgroups are not known */
	/* For slurmstepd, the step that it keeps; for others, the one from which they descend. */
	struct known_step *lineage;
	struct known_step *declared; /* in its environment */
	struct known_step *step;     /* the verdict */
	int64_t placed_ns;
	uint32_t name_hash; /* as it was then */
	bool is_placed;
	bool is_overhead; /* by its name or cgroup, slurmstepd, conmon or our own: part of no job */
	bool is_supervisor; /* likewise, by where it stands in the job */
	bool is_keeper;	    /* slurmstepd */
	bool is_daemon;	    /* shows that this is a batch node */
	bool is_probed;
	bool found_nothing; /* in that probe, as happens in mid-exec */
	bool is_judged;
};
