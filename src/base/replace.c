#include "proctop/base/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/safe_path.h"

static int fill(int fd, struct span bytes, const struct stat *old, bool is_public)
{
	const int result = file_write(fd, bytes);

	if (result < 0)
		return result;
	/* Root, under sudo, must not take the file from its owner. Others keep its group if they
	 * can. */
	if (old && fchown(fd, old->st_uid, old->st_gid) && geteuid() == 0)
		return -errno;
	return (old && fchmod(fd, old->st_mode & 0777)) || (!is_public && fsync(fd)) ? -errno : 0;
}

/* Not mkstemp(), whose file only its owner can read whatever the umask. */
static int open_draft(const struct location *at, mode_t mode, char *draft, size_t size)
{
	int fd;

	do {
		string_printf(draft, size, "%.200s.%d-%llx", at->name, getpid(),
			      (unsigned long long)clock_now_ns());
		fd = openat(at->folder_fd, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	} while (fd < 0 && errno == EEXIST);
	return fd < 0 ? -errno : fd;
}

static int replace_at(const struct location *at, struct span bytes, bool is_public)
{
	char draft[NAME_MAX + 1];

	if (at->exists && !S_ISREG(at->status.st_mode)) /* such as /dev/null */
		return -EINVAL;

	const int fd = open_draft(at, is_public && !at->exists ? 0666 : 0600, draft, sizeof draft);
	if (fd < 0)
		return fd;

	int result = fill(fd, bytes, at->exists ? &at->status : NULL, is_public);
	if ((close(fd) ||
	     (result == 0 && renameat(at->folder_fd, draft, at->folder_fd, at->name))) &&
	    result == 0)
		result = -errno;
	if (result < 0)
		unlinkat(at->folder_fd, draft, 0);
	return result;
}

/* A rename asks only the folder, so it would undo all that guards the file itself. */
static const char *find_objection(const struct location *at)
{
	const struct stat *file = &at->status;

	if (at->exists && S_ISREG(file->st_mode)) {
		if (geteuid() && file->st_uid != geteuid())
			return "it belongs to another user";
		if (!(file->st_mode & S_IWUSR))
			return "it is read-only";
		if (file->st_nlink > 1)
			return "it has another hard link, which would keep the old text";
	}
	return faccessat(at->folder_fd, ".", W_OK, 0) && errno == EACCES ? "its folder is read-only"
									 : NULL;
}

static int replace(const char *path, struct span bytes, bool is_public, struct error *error)
{
	struct location at;
	int result = safe_path_locate(path, is_public ? SAFE_TO_WRITE : SAFE_TO_SAVE, &at, error);
	const char *objection = result == 0 && !is_public ? find_objection(&at) : NULL;

	if (objection) {
		error_set(error, "%s", objection);
		result = -EACCES;
	} else if (result == 0 && (result = replace_at(&at, bytes, is_public)) < 0) {
		error_from(error, result);
	}
	file_close(at.folder_fd);
	return result;
}

int file_replace(const char *path, struct span bytes, struct error *error)
{
	return replace(path, bytes, false, error);
}

int file_publish(const char *path, struct span bytes, struct error *error)
{
	return replace(path, bytes, true, error);
}
