/* The files of a cgroup's folder, in version 1 and 2, and where that folder is. */
#pragma once

#include <stdbool.h>

#include "proctop/base/span.h"
#include "proctop/model/entity.h"

/* Version 2 has one; in version 1, these are the ones that hold limits. */
enum hierarchy {
	HIERARCHY_MEMORY,
	HIERARCHY_CPU,
	HIERARCHY_CPUSET,
	HIERARCHY_UNIFIED,
	HIERARCHY_COUNT,
};

/* What a file tells, and so when it is read. */
enum cgroup_topic {
	TOPIC_MEMORY_LIMITS = 1,
	TOPIC_CPU_LIMITS = 2,
	TOPIC_KILLS = 4,
	TOPIC_USAGE = 8,
	TOPIC_DETAILS = 16,
	TOPIC_LIMITS = TOPIC_MEMORY_LIMITS | TOPIC_CPU_LIMITS,
};

/* What a cgroup's files say. The members after `entity` are of version 1. */
struct cgroup_figures {
	struct entity entity;
	uint64_t hierarchical_limit; /* the least at or above it, seen or not; 0 for none */
	uint64_t kernel_bytes;	     /* a part of the charge that memory.stat leaves out */
	bool is_flat;		     /* use_hierarchy is 0 */
};

struct cgroup_file {
	enum hierarchy hierarchy;
	enum cgroup_topic topic;
	const char *name;
	/* Sets ALLOC_ fields; ALLOC_CPUS is the CPU set alone. Fails only for lack of memory. */
	int (*parse)(struct span text, struct cgroup_figures *figures, enum alloc_field field);
	enum alloc_field field;
};

/* In the order in which they must be read. NULL past the last. */
const struct cgroup_file *cgroup_file(size_t index);
enum cgroup_topic alloc_field_topic(enum alloc_field field);

/* The number on a "KEY NUMBER" line, as in memory.stat. False also for version 1's "no limit". */
bool cgroup_flat_key(struct span text, const char *key, uint64_t *number);
/* What the kernel can reclaim without swap, by a memory.stat of either version. */
bool memory_stat_reclaimable(struct span text, uint64_t *bytes);

/* A line of /proc/PID/cgroup. */
struct cgroup_line {
	struct span controllers;
	struct span path;
};

/* Takes the next line that has a path; false at the end. */
bool cgroup_next_line(struct span *text, struct cgroup_line *line);
bool cgroup_line_is_of(struct cgroup_line line, enum hierarchy hierarchy);

struct mount;
bool mount_is_of_hierarchy(const struct mount *mount, enum hierarchy hierarchy);
