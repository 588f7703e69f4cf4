#include "proctop/base/safe_path.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/buffer.h"
#include "proctop/base/file.h"

#define HANDLE (O_PATH | O_CLOEXEC)

enum {
	MOST_LINKS = 40
};

struct walk {
	enum safe_path_purpose purpose;
	struct location *at;
	struct error *error;
	bool is_wary;
	uid_t system_uid; /* owns "/": in a user namespace that is not 0 */
	struct stat folder;
	char rest[PATH_MAX];
	unsigned links;
	uid_t guide; /* whose link was followed; 0 while only root's were */
	char guide_link[NAME_MAX + 1];
};

static bool is_roots(const struct walk *walk, const struct stat *file)
{
	return !file->st_uid || file->st_uid == walk->system_uid;
}

static bool is_open_to_others(const struct stat *file)
{
	return file->st_mode & (S_IWGRP | S_IWOTH);
}

static bool called_sudo(uid_t uid)
{
	const char *caller = getenv("SUDO_UID");
	uint64_t number;

	return caller && span_to_u64(span_of(caller), &number) && number == uid;
}

static int refuse(const struct walk *walk, const char *name, const char *fault, uid_t uid)
{
	error_set(walk->error, "'%s' %s", name, fault);
	if (uid)
		string_append(walk->error->text, sizeof walk->error->text, " (uid %u)", uid);
	if (walk->purpose == SAFE_TO_WRITE)
		string_append(walk->error->text, sizeof walk->error->text,
			      ", which root does not trust; remove it, or choose another path");
	return -EUNTRUSTED;
}

static int refuse_guide(const struct walk *walk)
{
	return refuse(walk, walk->guide_link, "is another user's link", walk->guide);
}

/* In a sticky folder, such as /tmp, others cannot touch what is root's. */
static int judge_authority(const struct walk *walk, const char *name, const struct stat *file)
{
	const bool mode_is_harmless = S_ISDIR(file->st_mode)
					      ? file->st_mode & S_ISVTX
					      : S_ISLNK(file->st_mode) || S_ISCHR(file->st_mode);

	if (!walk->is_wary || walk->purpose == SAFE_TO_WRITE)
		return 0;
	if (!is_roots(walk, file))
		return refuse(walk, name, "is another user's", file->st_uid);
	if (is_open_to_others(file) && !mode_is_harmless)
		return refuse(walk, name, "can be changed by other users", 0);
	return 0;
}

/* Takes the descriptor, or the failure that errno has. */
static int enter(struct walk *walk, const char *name, int fd)
{
	if (fd < 0)
		return -errno;
	file_close(walk->at->folder_fd);
	walk->at->folder_fd = fd;
	if (fstat(fd, &walk->folder))
		return -errno;
	return judge_authority(walk, name, &walk->folder);
}

static int enter_start(struct walk *walk)
{
	const char *start = walk->rest[0] == '/' ? "/" : ".";

	return enter(walk, start, open(start, HANDLE | O_DIRECTORY));
}

/* Moves the next name out of `rest`, which is then empty if that was the last. */
static int take_name(struct walk *walk)
{
	const char *start = walk->rest + strspn(walk->rest, "/");
	const struct span name = { start, strcspn(start, "/") };

	if (!span_copy(name.length ? name : span_of("."), walk->at->name, sizeof walk->at->name))
		return -ENAMETOOLONG;
	memmove(walk->rest, start + name.length, strlen(start + name.length) + 1);
	return 0;
}

/* Only the kernel can follow a link there, to a pipe or into another mount namespace. */
static bool is_in_proc(const struct stat *file)
{
	struct stat proc;

	return stat("/proc/self", &proc) == 0 && proc.st_dev == file->st_dev;
}

/* What fs.protected_symlinks would keep any user from following. */
static bool is_planted(const struct walk *walk, const struct stat *link)
{
	return walk->folder.st_mode & S_ISVTX && walk->folder.st_mode & S_IWOTH &&
	       link->st_uid != geteuid() && link->st_uid != walk->folder.st_uid;
}

static int judge_link(struct walk *walk, const struct stat *link, bool is_of_proc)
{
	if (!walk->is_wary)
		return !walk->rest[0] && is_planted(walk, link) ? -EACCES : 0;
	if (!is_roots(walk, link)) {
		if (walk->guide && walk->guide != link->st_uid)
			return refuse_guide(walk);
		walk->guide = link->st_uid;
		memcpy(walk->guide_link, walk->at->name, sizeof walk->guide_link);
	}
	if (walk->guide && (is_of_proc || walk->purpose != SAFE_TO_WRITE))
		return refuse_guide(walk);
	return 0;
}

static int follow(struct walk *walk, int link_fd)
{
	struct location *at = walk->at;
	const bool is_of_proc = is_in_proc(&at->status);
	const int result = judge_link(walk, &at->status, is_of_proc);
	char target[PATH_MAX];

	if (result < 0 || ++walk->links > MOST_LINKS)
		return result < 0 ? result : -ELOOP;
	if (is_of_proc && walk->rest[0])
		return enter(walk, at->name, openat(at->folder_fd, at->name, HANDLE | O_DIRECTORY));
	if (is_of_proc) {
		at->exists = at->is_descriptor = true;
		return 1;
	}

	const ssize_t length = readlinkat(link_fd, "", target, sizeof target);
	const size_t rest_size = strlen(walk->rest) + 1;
	if (length <= 0 || (size_t)length + rest_size > sizeof walk->rest)
		return length < 0 ? -errno : -ENAMETOOLONG;
	memmove(walk->rest + length, walk->rest, rest_size);
	memcpy(walk->rest, target, (size_t)length);
	return target[0] == '/' ? enter_start(walk) : 0;
}

/* Without O_DIRECTORY an automounter would not be called. */
static int open_folder(const struct walk *walk)
{
	const struct location *at = walk->at;
	const int flags = HANDLE | O_NOFOLLOW | O_DIRECTORY;
	const int fd = openat(at->folder_fd, at->name, flags);

	if (fd >= 0 || errno != ENOENT || walk->purpose != SAFE_TO_SAVE ||
	    (mkdirat(at->folder_fd, at->name, S_IRWXU) && errno != EEXIST))
		return fd;
	return openat(at->folder_fd, at->name, flags);
}

/* 1 at the end of the path. */
static int step(struct walk *walk)
{
	struct location *at = walk->at;
	int result = take_name(walk);
	const bool is_last = !walk->rest[0];

	if (result < 0)
		return result;

	int fd = is_last ? -1 : open_folder(walk);
	if (!is_last && (fd >= 0 || errno != ENOTDIR))
		return enter(walk, at->name, fd);
	fd = openat(at->folder_fd, at->name, HANDLE | O_NOFOLLOW);
	if (fd < 0)
		return is_last && errno == ENOENT ? 1 : -errno;
	if (fstat(fd, &at->status))
		result = -errno;
	else if (S_ISLNK(at->status.st_mode))
		result = follow(walk, fd);
	else
		result = (at->exists = is_last) ? 1 : -ENOTDIR;
	close(fd);
	return result;
}

/* Whether the path ends in a folder of the user whose link it took, or is one. */
static bool ends_with_guide(const struct walk *walk)
{
	const struct location *at = walk->at;

	if (is_in_proc(&walk->folder))
		return false;
	if (at->exists && S_ISDIR(at->status.st_mode) && at->status.st_uid == walk->guide)
		return true;
	return walk->folder.st_uid == walk->guide && strcmp(at->name, "..") != 0;
}

static int judge_end(const struct walk *walk)
{
	const struct location *at = walk->at;
	const struct stat *file = &at->status;
	const struct stat *folder = &walk->folder;
	const bool is_folder = at->exists && S_ISDIR(file->st_mode);

	if (!walk->is_wary || at->is_descriptor)
		return 0;
	if (walk->guide && !ends_with_guide(walk))
		return refuse_guide(walk);
	if (!at->exists)
		return 0;
	if (!is_folder && file->st_nlink > 1 &&
	    (!is_roots(walk, folder) || is_open_to_others(folder)))
		return refuse(walk, at->name, "is a hard link in a folder of other users", 0);
	if (is_open_to_others(folder) && !is_roots(walk, file) && file->st_uid != folder->st_uid &&
	    !called_sudo(file->st_uid))
		return refuse(walk, at->name, "is another user's", file->st_uid);
	return judge_authority(walk, at->name, file);
}

static int explain(int result, struct error *error)
{
	return result < 0 && result != -EUNTRUSTED ? error_from(error, result) : result;
}

int safe_path_locate(const char *path, enum safe_path_purpose purpose, struct location *location,
		     struct error *error)
{
	struct walk walk = { purpose, location, error, .is_wary = geteuid() == 0 };
	struct stat top;

	*location = (struct location){ .folder_fd = -1 };
	if (!span_copy(span_of(path), walk.rest, sizeof walk.rest))
		return explain(-ENAMETOOLONG, error);
	walk.system_uid = stat("/", &top) ? 0 : top.st_uid;

	int result = enter_start(&walk);
	while (result == 0)
		result = step(&walk);
	if (result > 0)
		result = judge_end(&walk);
	if (result < 0) {
		file_close(location->folder_fd);
		location->folder_fd = -1;
	}
	return explain(result, error);
}

/* Nothing is cut off until the file is known to be the one that was judged. */
static int open_judged(const struct location *at, int flags)
{
	const int guards = O_NOFOLLOW | (!at->exists && flags & O_CREAT ? O_EXCL : 0);
	const int fd = openat(at->folder_fd, at->name,
			      at->is_descriptor ? flags : (flags & ~O_TRUNC) | guards, 0666);
	struct stat file;
	int result = 0;

	if (fd < 0 || at->is_descriptor || guards & O_EXCL)
		return fd < 0 ? -errno : fd;
	if (fstat(fd, &file) || !at->exists || file.st_dev != at->status.st_dev ||
	    file.st_ino != at->status.st_ino || file.st_uid != at->status.st_uid ||
	    file.st_nlink > at->status.st_nlink)
		result = -ESTALE;
	else if (flags & O_TRUNC && S_ISREG(file.st_mode) && ftruncate(fd, 0))
		result = -errno;
	if (result < 0)
		close(fd);
	return result < 0 ? result : fd;
}

int safe_path_open(const char *path, enum safe_path_purpose purpose, int flags, struct error *error)
{
	struct location at;
	int fd;

	flags |= O_CLOEXEC | O_NOCTTY;
	if (geteuid()) {
		fd = open(path, flags, 0666);
		return explain(fd < 0 ? -errno : fd, error);
	}
	if ((fd = safe_path_locate(path, purpose, &at, error)) < 0)
		return fd;
	fd = open_judged(&at, flags);
	close(at.folder_fd);
	return explain(fd, error);
}

const char *safe_path_objection(const struct stat *file, uid_t owner)
{
	if (file->st_uid && file->st_uid != geteuid() && file->st_uid != owner)
		return "it belongs to another user";
	return file->st_mode & S_IWOTH ? "anyone may write to it" : NULL;
}
