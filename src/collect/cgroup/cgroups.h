/* The cgroups that hold the processes, and their limits and use. They are read on the pool. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "collect/host/host.h"
#include "oom_kills.h"
#include "proctop/procfs/cgroup_files.h"

struct cgroup {
	enum hierarchy hierarchy;
	uint64_t hash; /* of its path */
	struct cgroup *parent;
	struct text *path;
	char *directory; /* below the root; NULL where no mount shows it */

	bool is_in_job;	  /* a job's, or below that */
	bool is_measured; /* its use is wanted even if it has no limit */
	bool is_hung;	  /* a read of its files has been left behind */
	bool is_flat;	  /* use_hierarchy is 0: its limit and its use leave out those below */
	int64_t found_ns;
	int64_t needed_ns;  /* when a process was last in it or below it */
	int64_t run_ns;	    /* of those, since it was last active */
	uint64_t active_in; /* the last sample in which that reached BRIEF_RUN_NS, or one came or
			       went */
	int64_t limits_ns;  /* when they were last read; 0 makes all its files due */
	int64_t memory_limits_ns; /* the same, for those on memory alone */
	int64_t usage_ns;	  /* likewise */
	struct entity figures;	  /* of its own files */
	uint64_t kills_below;	/* where the kernel counts a kill only in the victim's own cgroup */
	kill_counts kills_seen; /* what the last search below it found */
	struct value host_kills; /* the node's count at that search */
};

struct cgroups {
	struct provider_context *context;
	const struct host_reader *host;
	ARRAY_OF(struct cgroup *) all;
	void *tree;		      /* the same, for tsearch() */
	struct cgroups_work *reading; /* the one under way */
	size_t hung_count;
	uint64_t asked_in; /* the sample */
	bool asked_details;
	int64_t read_ns;
	bool has_news;		/* for the lists, which clear it */
	uint64_t limits_serial; /* steps when a cgroup gains or loses its limits */
};

/* Finds or adds it and those above it. Needs the node's mounts. NULL when memory runs out. */
struct cgroup *cgroups_get(struct cgroups *cgroups, enum hierarchy hierarchy,
			   struct cgroup_line line);
/* The one at or above `cgroup` whose path has this many names. */
struct cgroup *cgroup_at_depth(struct cgroup *cgroup, size_t depth);
size_t path_depth(struct span path);

/* The next cgroup whose limits bind this one too, or NULL. */
const struct cgroup *cgroup_above(const struct cgroup *cgroup);
/*
 * Of the cgroups at or above these, the one whose memory limit has the least room left. NULL where
 * none has a limit that fits in the node.
 */
const struct cgroup *cgroups_binding_memory(struct cgroup *const leaves[HIERARCHY_COUNT],
					    struct value host_memory);
/* Whether a cgroup's figures have a memory limit or a CPU quota. */
bool cgroup_has_limit(const struct entity *figures);
/* Whether a read hangs in this cgroup, which may be NULL, or in one above it. */
bool cgroup_is_blocked(const struct cgroup *cgroup);
/* Keeps the cgroup, and those above it, alive. Its processes have run for `run_ns`. */
void cgroup_mark(struct cgroup *cgroup, const struct provider_context *context, int64_t run_ns);

/* Starts the reads that are due, once for each sample. */
void cgroups_update(struct cgroups *cgroups, bool wants_details);
/* Forgets those that were last needed before then. */
void cgroups_sweep(struct cgroups *cgroups, int64_t before_ns);
void cgroups_free(struct cgroups *cgroups);
