/* A program that runs out of the terminal's reach, with pipes for its three streams. */
#pragma once

#include <poll.h>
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

enum child_fd {
	CHILD_INPUT,
	CHILD_OUTPUT,
	CHILD_ERRORS,
	CHILD_FD_COUNT,
};

#define NO_CHILD ((struct child){ .input_fd = -1, .output_fd = -1, .errors_fd = -1 })

/*
 * Looks for argv[0] on the PATH; where that fails, the child says so and exits with
 * CHILD_CANNOT_RUN. It gets SIGTERM when the calling thread ends.
 */
int child_start(struct child *child, const char *const *argv, const char *const *environment);
/* Fills an entry for each of its streams. */
void child_watch(const struct child *child, bool has_input, struct pollfd *fds);
/* Closes one of its descriptors. */
void child_close(int *fd);
/* Whether it has ended; never waits. */
bool child_reap(struct child *child);
/* Closes the pipes, and signals it and all that it has started. */
void child_stop(struct child *child, int signal_number);

enum {
	CHILD_CANNOT_RUN = 125
};
