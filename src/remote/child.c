#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proctop/base/file.h"

struct launch {
	const char *const *argv;
	const char *const *environment;
	int fds[CHILD_FD_COUNT];
	pid_t parent; /* with which it dies */
};

static void restore_signals(void)
{
	sigset_t none;

	(void)signal(SIGPIPE, SIG_DFL);
	(void)signal(SIGXFSZ, SIG_DFL);
	(void)signal(SIGTERM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

/* In a session of its own it has no /dev/tty, so no prompt or error reaches the screen. */
static void become(const struct launch *launch)
{
	char *const *argv;
	char *const *environment;

	/* exec changes neither, though its types allow that. */
	memcpy((void *)&argv, (const void *)&launch->argv, sizeof argv);
	memcpy((void *)&environment, (const void *)&launch->environment, sizeof environment);
	setsid();
	for (int fd = 0; fd < CHILD_FD_COUNT; fd++)
		dup2(launch->fds[fd], fd);
	restore_signals();
	if (prctl(PR_SET_PDEATHSIG, SIGTERM) || getppid() != launch->parent)
		return;
	execvpe(argv[0], argv, environment);
	file_write(STDERR_FILENO, span_of(launch->argv[0]));
	file_write(STDERR_FILENO,
		   span_of(errno == ENOENT ? " is not installed here\n" : " cannot be run here\n"));
}

static int open_pipes(struct child *child, int *far_ends)
{
	for (int fd = 0; fd < CHILD_FD_COUNT; fd++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC))
			return -errno;
		child->fds[fd] = ends[fd == STDIN_FILENO];
		far_ends[fd] = ends[fd != STDIN_FILENO];
		if (fcntl(child->fds[fd], F_SETFL, O_NONBLOCK))
			return -errno;
	}
	return 0;
}

int child_start(struct child *child, const char *const *argv, const char *const *environment)
{
	struct launch launch = { argv, environment, { -1, -1, -1 }, getpid() };

	*child = NO_CHILD;

	int result = open_pipes(child, launch.fds);
	const pid_t pid = result < 0 ? -1 : fork();
	if (pid == 0) {
		become(&launch);
		syscall(SYS_exit_group, CHILD_CANNOT_RUN); /* ends the copy, and not the program */
	}
	if (pid < 0 && result == 0)
		result = -errno;
	for (int fd = 0; fd < CHILD_FD_COUNT; fd++)
		file_close(launch.fds[fd]);
	if (result < 0)
		child_stop(child, 0);
	else
		child->pid = pid;
	return result;
}

void child_watch(const struct child *child, bool has_input, struct pollfd *fds)
{
	fds[CHILD_INPUT] = (struct pollfd){ has_input ? child->fds[CHILD_INPUT] : -1, POLLOUT, 0 };
	fds[CHILD_OUTPUT] = (struct pollfd){ child->fds[CHILD_OUTPUT], POLLIN, 0 };
	fds[CHILD_ERRORS] = (struct pollfd){ child->fds[CHILD_ERRORS], POLLIN, 0 };
}

static void close_stream(struct child *child, enum child_fd stream)
{
	file_close(child->fds[stream]);
	child->fds[stream] = -1;
}

struct span child_read(struct child *child, enum child_fd stream, char room[CHILD_READ_SIZE])
{
	const ssize_t length = read(child->fds[stream], room, CHILD_READ_SIZE);

	if (!length || (length < 0 && errno != EAGAIN && errno != EINTR))
		close_stream(child, stream);
	return (struct span){ room, length < 0 ? 0 : (size_t)length };
}

bool child_reap(struct child *child)
{
	if (child->pid && waitpid(child->pid, &child->wait_status, WNOHANG))
		child->pid = 0;
	return !child->pid;
}

void child_stop(struct child *child, int signal_number)
{
	for (enum child_fd stream = 0; stream < CHILD_FD_COUNT; stream++)
		close_stream(child, stream);
	/* Just after the fork it has no group of its own yet. */
	if (!child_reap(child) && kill(-child->pid, signal_number))
		kill(child->pid, signal_number);
}
