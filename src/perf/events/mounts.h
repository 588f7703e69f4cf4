/* Where the file systems are that name perf's targets and events. */
#pragma once

#include "machine.h"

/* The directory that stands for a cgroup, given as in /proc/PID/cgroup. It may not exist. */
int mounts_find_cgroup(const struct perf_host *host, const char *cgroup, struct path *directory);

/* A descriptor for that directory, or a negative errno. */
int mounts_open_cgroup(const struct perf_host *host, const char *cgroup);
int mounts_find_tracefs(const struct perf_host *host, struct path *directory);
