#include "proctop/base/detached_call.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/base/file.h"

enum {
	LIFETIME_S = 60
};

/* It holds on to neither the terminal nor a pipe whose reader waits for the end. */
static _Noreturn void run_detached(detached_function *function, const void *argument, int fd)
{
	struct buffer output = { 0 };

	setsid();
	for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
		dup2(fd, standard);
	(void)signal(SIGALRM, SIG_DFL);
	alarm(LIFETIME_S);

	const int result = function(argument, &output);
	file_write(fd, buffer_span(&output));
	_exit(output.failed ? ENOMEM : -result);
}

static int read_until(int fd, int64_t deadline_ns, struct buffer *output)
{
	char bytes[4096];

	for (ssize_t count = 1; count;) {
		if (file_await(fd, clock_ms_until(deadline_ns))) {
			if ((count = read(fd, bytes, sizeof bytes)) < 0)
				return -errno;
			buffer_add_span(output, (struct span){ bytes, (size_t)count });
		} else if (clock_now_ns() >= deadline_ns) {
			return -ETIME;
		}
	}
	return output->failed ? -ENOMEM : 0;
}

int detached_call(detached_function *function, const void *argument, int64_t patience_ns,
		  struct buffer *output)
{
	int ends[2];
	int status = 0;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;

	const pid_t child = fork();
	if (child == 0) {
		close(ends[0]);
		run_detached(function, argument, ends[1]);
	}

	int result = child < 0 ? -errno : 0;
	close(ends[1]);
	if (result == 0)
		result = read_until(ends[0], clock_now_ns() + patience_ns, output);
	close(ends[0]);
	if (result < 0)
		return result;
	return waitpid(child, &status, 0) == child && WIFEXITED(status) ? -WEXITSTATUS(status)
									: -ECANCELED;
}
