/* The kernel's figures, in bytes, for the memory cgroup that holds a command, or for the node. */
#pragma once

#include <stdbool.h>

struct kernel_memory {
	bool is_known;
	double mapped; /* anonymous pages, and mapped ones of files and tmpfs */
	double shmem;

	/* A cgroup's only. */
	bool is_of_cgroup;
	double used;  /* what cannot be reclaimed, and swap; without hugetlb pages */
	double cache; /* the rest of the charge */
	double peak;  /* of the whole charge; 0 where the kernel keeps none */
	double oom_kills;
};
