/* The nodes to reach: from a host list, a file of them, or Slurm. */
#pragma once

#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/base/error.h"

enum {
	TARGET_LIMIT = 4096,
	TARGET_NAME_SIZE = 256,
};

struct target {
	/* It never looks like an option, and holds nothing of a shell's. */
	char name[TARGET_NAME_SIZE];
	uint64_t job; /* the Slurm job through which it is reached; 0 for ssh */
};

/* Each name once, in the order in which they were given. */
typedef ARRAY_OF(struct target) target_array;

/* All of these add to `targets`, and fail with a message. */

/* "n[01-16],gpu3", as Slurm writes it. */
int targets_add_list(target_array *targets, struct span list, uint64_t job, struct error *error);
/* The bytes of a file of such lists. `path` is for messages. */
int targets_add_file(target_array *targets, struct span bytes, const char *path,
		     struct error *error);
/* Asks squeue for the nodes of these jobs ("42,43_7"), and waits for it. */
int targets_add_jobs(target_array *targets, const char *jobs, int64_t timeout_ns,
		     struct error *error);
