/* OOM kills in the cgroups below one, for kernels that do not pass the count up. */
#pragma once

#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"
#include "proctop/procfs/cgroup_files.h"

struct kill_count {
	uint64_t cgroup_id;
	uint64_t kills;
};

typedef ARRAY_OF(struct kill_count) kill_counts;

/* Adds those that have had a kill, whether or not a process is left there. */
int oom_kills_search(int dir_fd, enum hierarchy hierarchy, struct buffer *scratch,
		     kill_counts *found);
/* The kills between two searches. A cgroup that has been removed takes none back. */
uint64_t oom_kills_since(const kill_counts *before, const kill_counts *now);
