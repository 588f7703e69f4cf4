/* A program that runs out of the terminal's reach, with pipes for its three streams. */
#pragma once

#include <poll.h>
#include <sys/types.h>

#include "proctop/base/span.h"

enum child_fd {
	CHILD_INPUT,
	CHILD_OUTPUT,
	CHILD_ERRORS,
	CHILD_FD_COUNT,
};

enum {
	CHILD_CANNOT_RUN = 125,
	CHILD_READ_SIZE = 65536, /* all that a pipe holds */
};

struct child {
	pid_t pid;		 /* 0 once it has been reaped */
	int fds[CHILD_FD_COUNT]; /* they never block; -1 once closed */
	int wait_status;
};

#define NO_CHILD ((struct child){ .fds = { -1, -1, -1 } })

/*
 * Looks for argv[0] on the PATH; where that fails, the child says so and exits with
 * CHILD_CANNOT_RUN. It gets SIGTERM when the calling thread ends.
 */
int child_start(struct child *child, const char *const *argv, const char *const *environment);
/* Fills an entry for each of its streams. */
void child_watch(const struct child *child, bool has_input, struct pollfd *fds);
/* One read of a stream, into `room`; empty if nothing is there. Closes the stream at its end. */
struct span child_read(struct child *child, enum child_fd stream, char room[CHILD_READ_SIZE]);
/* Whether it has ended; never waits. */
bool child_reap(struct child *child);
/* Closes the pipes, and signals it and all that it has started. */
void child_stop(struct child *child, int signal_number);
