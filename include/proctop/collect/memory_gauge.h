/* Reads the memory figures of our own cgroup, or of the node, cheaply enough to do so often. */
#pragma once

#include "proctop/base/buffer.h"
#include "proctop/model/kernel_memory.h"
#include "proctop/procfs/cgroup_files.h"

struct memory_gauge {
	int root_fd;
	int cgroup_fd; /* negative where there is no memory cgroup */
	enum hierarchy hierarchy;
	struct buffer text;
};

/* These may block on the kernel's cgroup locks. `root_fd` is "/", and stays the caller's. */
void memory_gauge_open(struct memory_gauge *gauge, int root_fd);
struct kernel_memory memory_gauge_read(struct memory_gauge *gauge);
