/* The nodes to reach: from a host list, a file of them, or Slurm. */
#pragma once

#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/base/error.h"

enum {
	TARGET_LIMIT = 4096,
	TARGET_NAME_SIZE = 256,
};

struct remote_target {
	/* It never looks like an option, and holds nothing of a shell's. */
	char name[TARGET_NAME_SIZE];
	uint64_t job; /* the Slurm job through which it is reached; 0 for ssh */
	/* srun knows a component of a heterogeneous job only by these. */
	uint64_t leader; /* 0 for another job */
	unsigned het_group;
};

/* Each name once, in the order in which they were given. */
typedef ARRAY_OF(struct remote_target) target_array;

/* Jobs to ask squeue about. It lists more than is meant by a range or a component. */
struct job_query {
	const char *ids; /* between commas */
	/* Takes a job's id as squeue's %i and %A print it. */
	bool (*is_meant)(const void *context, const char *name, const char *id);
	const void *context;
	int64_t timeout_ns;
};

/* All of these add to `targets`, and fail with a message. */

/* "n[01-16],gpu3", as Slurm writes it. */
int targets_add_list(target_array *targets, struct span list, uint64_t job, struct error *error);
/* The bytes of a file of such lists, or of an MPI's or a scheduler's host file. `path` is for
 * messages. */
int targets_add_file(target_array *targets, struct span bytes, const char *path,
		     struct error *error);
/* Asks squeue for the nodes of these jobs, and waits for it. */
int targets_add_jobs(target_array *targets, const struct job_query *query, struct error *error);
