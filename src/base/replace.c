#include "proctop/base/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/base/file.h"

/* A failure shows when the file itself is created. */
static void make_folders(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
}

static int fill(int fd, struct span bytes, const struct stat *old, bool is_public)
{
	const int result = file_write(fd, bytes);

	if (result < 0)
		return result;
	/* Root, under sudo, must not take the file from its owner. */
	if (old && geteuid() == 0 && fchown(fd, old->st_uid, old->st_gid))
		return -errno;
	return (old && fchmod(fd, old->st_mode & 0777)) || (!is_public && fsync(fd)) ? -errno : 0;
}

/* Not mkstemp(), whose file only its owner can read whatever the umask. */
static int open_draft(const char *target, mode_t mode, char *draft, size_t size)
{
	int fd;

	do {
		string_printf(draft, size, "%s.%d-%llx", target, getpid(),
			      (unsigned long long)clock_now_ns());
		fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	} while (fd < 0 && errno == EEXIST);
	return fd < 0 ? -errno : fd;
}

static int replace(const char *path, struct span bytes, bool is_public)
{
	char target[PATH_MAX];
	char draft[PATH_MAX + 32];
	struct stat old;

	if (!realpath(path, target) && !span_copy(span_of(path), target, sizeof target))
		return -ENAMETOOLONG;

	const bool exists = stat(target, &old) == 0;
	if (exists && !S_ISREG(old.st_mode)) /* such as /dev/null */
		return -EINVAL;
	if (!is_public)
		make_folders(target);

	const int fd = open_draft(target, is_public && !exists ? 0666 : 0600, draft, sizeof draft);
	if (fd < 0)
		return fd;

	int result = fill(fd, bytes, exists ? &old : NULL, is_public);
	if ((close(fd) || (result == 0 && rename(draft, target))) && result == 0)
		result = -errno;
	if (result < 0)
		unlink(draft);
	return result;
}

int file_replace(const char *path, struct span bytes)
{
	return replace(path, bytes, false);
}

int file_publish(const char *path, struct span bytes)
{
	return replace(path, bytes, true);
}
