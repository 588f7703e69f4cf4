/* The lines of /proc/PID/mountinfo, by which both the collector and perf find their files. */
#pragma once

#include <limits.h>

#include "proctop/base/span.h"

/* Its paths are as the kernel wrote them: see mount_unescape(). */
struct mount {
	uint64_t id;
	struct span device; /* "MAJOR:MINOR": the same in all mounts of one superblock */
	struct span root;   /* the part of the file system that it shows */
	struct span point;
	struct span type;
	struct span options; /* the file system's own */
};

bool mountinfo_line_parse(struct span line, struct mount *mount);

/* In a path, the kernel writes white space and backslashes as a backslash and three digits. */
struct span mount_unescape(struct span path, char out[PATH_MAX]);

/*
 * Where the mount shows `inside`, a path from the root of its file system. False if it does not:
 * a container's mount may show just a subtree, and a cgroup outside our namespace starts with
 * "/..".
 */
bool mount_locate(const struct mount *mount, struct span inside, char out[PATH_MAX]);
