/* A program that runs out of the terminal's reach, with pipes for its three streams. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* All zeros but for descriptors of -1 is none. The descriptors never block. */
struct child {
	pid_t pid; /* 0 once it has been reaped */
	int input_fd;
	int output_fd;
	int errors_fd;
	int wait_status;
};

#define NO_CHILD ((struct child){ .input_fd = -1, .output_fd = -1, .errors_fd = -1 })

/*
 * Looks for argv[0] on the PATH; where that fails, the child says so and exits with
 * CHILD_CANNOT_RUN. If `dies_with_us`, it gets SIGTERM when the calling thread ends.
 */
int child_start(struct child *child, const char *const *argv, const char *const *environment,
		bool dies_with_us);
/* Whether it has ended; never waits. */
bool child_reap(struct child *child);
/* Closes the pipes, and signals it and all that it has started. */
void child_stop(struct child *child, int signal_number);

enum {
	CHILD_CANNOT_RUN = 125
};
