/* A pidfd that was opened while a process lived tells anyone its exit status, from Linux 6.15. */
#pragma once

#include "proctop/base/array.h"
#include "proctop/model/task.h"

struct pidfd {
	pid_t pid;
	int fd; /* -1 once it has been used */
	int64_t start_ns;
};

/* All zeros is an empty set. */
struct pidfds {
	ARRAY_OF(struct pidfd) all;
	bool are_useless; /* on this kernel */
};

void pidfds_free(struct pidfds *pidfds);
void pidfds_add(struct pidfds *pidfds, struct task_id process);
/* Closes the process's pidfd, and returns its wait status or a negative errno. */
int pidfds_take_status(struct pidfds *pidfds, struct task_id process);
/* Call it after adding or taking, and before taking. */
void pidfds_tidy(struct pidfds *pidfds);
/* Whether a pidfd tells the exit status of a thread that is made to try it. */
bool pidfds_work(void);
