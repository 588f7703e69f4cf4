/*
 * User names for `make static`, whose linker sends the C library's look-ups here. A static program
 * would load the node's name-service modules, which are made for another C library and can crash
 * it. So this reads /etc/passwd, and leaves the rest to the node's own getent.
 */
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proctop/base/buffer.h"
#include "proctop/base/file.h"

int static_getpwuid_r(uid_t uid, struct passwd *entry, char *bytes, size_t size,
		      struct passwd **found) __asm__("__wrap_getpwuid_r");
int static_getpwnam_r(const char *name, struct passwd *entry, char *bytes, size_t size,
		      struct passwd **found) __asm__("__wrap_getpwnam_r");
void *static_dlopen(const char *name, int flags) __asm__("__wrap_dlopen");

struct name_request {
	const char *name; /* NULL to look for the uid */
	uid_t uid;
	struct passwd *entry;
	char *bytes;
	size_t size;
};

/* Closes the descriptor. Returns 0 or a positive errno, as the C library does. */
static int search(int fd, const struct name_request *request, struct passwd **found)
{
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	int result = ENOENT;

	*found = NULL;
	while (file && (result = fgetpwent_r(file, request->entry, request->bytes, request->size,
					     found)) == 0)
		if (request->name ? span_is(span_of((*found)->pw_name), request->name)
				  : (*found)->pw_uid == request->uid)
			break;
	if (file)
		(void)fclose(file);
	else
		file_close(fd);
	return result == ENOENT ? 0 : result;
}

static int start_getent(const struct name_request *request, int output_fd, pid_t *pid)
{
	char program[] = "/usr/bin/getent";
	char database[] = "passwd";
	char end_of_options[] = "--";
	char key[256];
	char *const arguments[] = { program, database, end_of_options, key, NULL };
	char *const environment[] = { NULL };
	posix_spawn_file_actions_t actions;

	if (request->name)
		span_copy(span_of(request->name), key, sizeof key);
	else
		string_printf(key, sizeof key, "%u", request->uid);
	posix_spawn_file_actions_init(&actions);
	int result = posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
	if (result == 0)
		result = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null",
							  O_WRONLY, 0);
	if (result == 0)
		result = posix_spawn(pid, program, &actions, NULL, arguments, environment);
	posix_spawn_file_actions_destroy(&actions);
	return result;
}

static int look_up(const struct name_request *request, struct passwd **found)
{
	int result = search(file_open(AT_FDCWD, "/etc/passwd"), request, found);
	int ends[2];
	pid_t pid;

	if (result || *found || pipe2(ends, O_CLOEXEC))
		return result;

	const bool has_started = start_getent(request, ends[1], &pid) == 0;

	close(ends[1]);
	result = search(ends[0], request, found);
	if (has_started)
		waitpid(pid, NULL, 0);
	return result;
}

int static_getpwuid_r(uid_t uid, struct passwd *entry, char *bytes, size_t size,
		      struct passwd **found)
{
	return look_up(&(struct name_request){ NULL, uid, entry, bytes, size }, found);
}

int static_getpwnam_r(const char *name, struct passwd *entry, char *bytes, size_t size,
		      struct passwd **found)
{
	return look_up(&(struct name_request){ name, 0, entry, bytes, size }, found);
}

/* The same holds for any other library of the node. */
void *static_dlopen(const char *name, int flags)
{
	(void)name;
	(void)flags;
	return NULL;
}
