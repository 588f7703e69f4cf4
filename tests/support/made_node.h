/* Snapshots of a made-up compute node, whose true figures are known. */
#pragma once

#include "proctop/model/snapshot.h"

enum {
	MADE_CPUS = 16, /* and as many ranks of job 4711, "solver", each on a CPU of its own */
	MADE_FIRST_RANK = 1000, /* its PID, on every node; they are children of PID 2 */
	MADE_RANK_RSS = 100 << 20,
	MADE_JOB_MEMORY_GIB = 32,
};

struct made_node {
	const char *name;
	size_t processes; /* more than MADE_CPUS + 1; those that are no ranks sleep */
	int busy_percent; /* of each rank, and so of the node */
	uid_t uid;	  /* of the user mara, who owns the ranks */
	int64_t skew_ns;  /* of both its clocks */
	const char *job;  /* NULL for 4711 */
};

/* At `time_ns` after its boot. It shares the sleepers of `before`, which may be NULL. */
struct snapshot *made_node_sample(const struct made_node *node, int64_t time_ns,
				  const struct snapshot *before);
