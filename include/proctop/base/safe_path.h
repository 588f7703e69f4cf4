/*
 * Paths that root is given, in which another user may have a hand. They are followed one name at
 * a time through descriptors, so that what was judged is what is opened. Other users get
 * what the kernel would give them.
 */
#pragma once

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "proctop/base/error.h"

/* The failure, negated, of a path that is refused. No system call on a path gives it. */
#define EUNTRUSTED EKEYREJECTED

enum safe_path_purpose {
	/* A user's link may lead only into that user's own folders; nothing may be planted. */
	SAFE_TO_WRITE,
	/* Only root can change the file, or any folder or link on the way. */
	SAFE_TO_OBEY,
	/* The same, and missing folders are made. */
	SAFE_TO_SAVE,
};

/* Where a path ends, once every link is followed. */
struct location {
	int folder_fd; /* O_PATH; the caller closes it */
	char name[NAME_MAX + 1];
	bool exists;
	bool is_descriptor; /* such as /dev/stdout: the name is a link of /proc */
	struct stat status;
};

/* These two return a negative errno, with the cause and any remedy in `error`. */
int safe_path_locate(const char *path, enum safe_path_purpose purpose, struct location *location,
		     struct error *error);
/* A descriptor, as open() would give with these flags. */
int safe_path_open(const char *path, enum safe_path_purpose purpose, int flags,
		   struct error *error);

/* For a file that tells of what `owner` owns: why it cannot be believed, or NULL. For any user. */
const char *safe_path_objection(const struct stat *file, uid_t owner);
