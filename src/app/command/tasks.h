/* srun and mpirun start a proctop for each task: how those share files and add up their needs. */
#pragma once

#include "proctop/base/error.h"
#include "proctop/query/advice.h"

struct task_step {
	struct task_place place;
	uint64_t hash; /* the same for the step's tasks on this node, and for no others */
};

/* From the launcher's variables. */
struct task_step step_of_environment(void);
bool allocation_has_other_nodes(void);

/*
 * Leaves this task's need for the others on the node. True for the last of them, which gets the
 * sum in *all.
 */
bool step_add_need(const struct task_step *step, const struct need *need, struct need *all);

/* Opens the file to which every task appends its summary; an earlier run's is emptied. */
int step_open_summary(const struct task_step *step, const char *path, struct error *error);
int step_append_summary(int fd, struct span line);
/* Adds the rank to `path` if another task writes there. */
void step_claim_output(const struct task_step *step, char *path, size_t size);
