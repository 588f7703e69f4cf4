/* Which nodes of Slurm jobs need a new step, and when. While all is well, a job has one. */
#pragma once

#include "step.h"

typedef ARRAY_OF(struct step *) step_array;

/* When the link's node should get a task in a new step; INT64_MAX if it needs none. */
int64_t steps_launch_ns(const struct link *link);
/* Starts a step for the first link, and for those among the others that can share it. */
void steps_launch(step_array *steps, struct link *links, size_t count, struct link_terms *terms,
		  int64_t now_ns);
/* `fds` has CHILD_FD_COUNT entries for each step. Those that are over leave the array. */
void steps_attend(step_array *steps, const struct link_terms *terms, const struct pollfd *fds,
		  int64_t now_ns);
void steps_free(step_array *steps);
