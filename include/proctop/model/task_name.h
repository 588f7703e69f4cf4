/* The one way in which a message names a task. */
#pragma once

#include "proctop/model/task.h"

struct task_name {
	char text[256];
};

/* "solver (812)", "solver (812, rank 3)" or "solver (thread 813)". */
struct task_name task_name(const struct task *task);
