/*
 * Where the back ends run. NVIDIA's library can hang unkillably, crash and print, so it gets a
 * process, which holds none of our streams. sysfs only needs a thread.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"
#include "proctop/base/thread.h"
#include "proctop/collect/live.h"

int gpu_helper_start(pid_t *pid)
{
	char name[] = GPU_HELPER_NAME;
	char *const arguments[] = { name, NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	posix_spawn_file_actions_init(&actions);

	int result = posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO && result == 0; fd++)
		result = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_WRONLY, 0);
	if (result == 0)
		result = posix_spawn(pid, "/proc/self/exe", &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (result)
		close(ends[0]);
	return result ? -result : ends[0];
}

/* Ends the helper and its nvidia-smi with proctop, though the main thread be in the library. */
static void *end_with_source(void *unused)
{
	struct pollfd source = { .fd = STDIN_FILENO };

	while (poll(&source, 1, -1) < 1)
		continue;
	kill(-getpid(), SIGKILL);
	return unused;
}

/* A helper that hangs must keep no pipe of our caller's open. */
static void detach(void)
{
	int_array fds = { 0 };
	sigset_t none;

	prctl(PR_SET_NAME, GPU_HELPER_NAME);
	setsid();
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	dir_list_numbers(AT_FDCWD, "/proc/self/fd", &fds);
	for (size_t i = 0; i < fds.count; i++)
		if (fds.items[i] > STDERR_FILENO)
			close(fds.items[i]);
	free(fds.items);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

void gpu_helper_serve(void)
{
	struct gpu_reading failure = { .trouble = GPU_TROUBLE_FAILED };
	struct gpu_backend *backend = NULL;

	detach();
	if (thread_start(end_with_source, NULL) == 0)
		backend = nvml_open(&failure.trouble);
	if (!backend && failure.trouble == GPU_TROUBLE_NO_LIBRARY)
		backend = smi_open(&failure.trouble);
	if (backend)
		gpu_serve(backend, STDIN_FILENO);
	else
		gpu_answer(STDIN_FILENO, &failure);
	end_with_source(NULL);
}

struct sysfs_thread {
	struct sysfs_backend sysfs;
	int fd;
};

static void free_thread(struct sysfs_thread *self)
{
	file_close(self->fd);
	file_close(self->sysfs.root_fd);
	free(self);
}

static void *serve_sysfs(void *argument)
{
	struct sysfs_thread *self = argument;

	gpu_serve(&self->sysfs.backend, self->fd);
	free_thread(self);
	return NULL;
}

int gpu_thread_start(int root_fd, bool is_local)
{
	struct sysfs_thread *self = malloc(sizeof *self);
	int ends[2];

	if (!self || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
		free(self);
		return -ENOMEM;
	}
	*self = (struct sysfs_thread){ { { sysfs_poll },
					 file_open_dir(root_fd, "."),
					 !is_local || is_in_host_pid_namespace(root_fd) },
				       ends[1] };

	const int result =
		self->sysfs.root_fd < 0 ? self->sysfs.root_fd : thread_start(serve_sysfs, self);
	if (result == 0)
		return ends[0];
	close(ends[0]);
	free_thread(self);
	return result;
}
