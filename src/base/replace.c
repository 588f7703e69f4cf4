#include "proctop/base/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

static int fill(int fd, struct span bytes, const struct stat *old)
{
	const int result = file_write(fd, bytes);

	if (result < 0)
		return result;
	/* Root, under sudo, must not take the file from its owner. */
	if (old && geteuid() == 0 && fchown(fd, old->st_uid, old->st_gid))
		return -errno;
	return (old && fchmod(fd, old->st_mode & 0777)) || fsync(fd) ? -errno : 0;
}

int file_replace(const char *path, struct span bytes)
{
	char target[PATH_MAX];
	char draft[PATH_MAX + 8];
	struct stat old;

	if (!realpath(path, target) && !span_copy(span_of(path), target, sizeof target))
		return -ENAMETOOLONG;

	const bool exists = stat(target, &old) == 0;
	if (exists && !S_ISREG(old.st_mode)) /* such as /dev/null */
		return -EINVAL;
	make_folders(target);

	const int fd = mkostemp(string_printf(draft, sizeof draft, "%s.XXXXXX", target), O_CLOEXEC);
	if (fd < 0)
		return -errno;

	int result = fill(fd, bytes, exists ? &old : NULL);
	if ((close(fd) || (result == 0 && rename(draft, target))) && result == 0)
		result = -errno;
	if (result < 0)
		unlink(draft);
	return result;
}
