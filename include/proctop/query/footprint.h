/* The most memory that a command has held, by each measure that a site may enforce. */
#pragma once

#include "proctop/derive/pss_bounds.h"
#include "proctop/model/kernel_memory.h"
#include "proctop/query/query.h"

/* In bytes. Each is an upper bound. */
struct footprint {
	double charged; /* what a cgroup would be charged and could not reclaim, less `tmpfs` */
	double tmpfs;	/* files that no process maps; other tasks on the node may see the same */
	double rss;	/* these three are summed over processes */
	double noshare;
	double vsize;
	/* proctop, and what stands between it and slurmstepd. */
	double own_rss;
	double own_vsize;
};

struct charge_peak {
	double without_tmpfs;
	double with_tmpfs;
};

/* All zeros, and then footprint_start(). */
struct footprint_tracker {
	pid_t watcher; /* 0 where proctop is no part of what it watches */
	struct pss_bounds bounds;
	struct pss_peak pss_peak;
	double highest_pss;	   /* at any sample */
	double largest_rss;	   /* of any one process in a sample */
	struct footprint summed;   /* the peaks that need no estimate */
	struct charge_peak bound;  /* by the processes' own figures */
	struct charge_peak capped; /* the same, but no more than the kernel's figure has grown */
	double headroom;	   /* below that peak, at the last sample */

	struct kernel_memory at_start;
	struct kernel_memory previous;
	struct kernel_memory newest;
	double others_mapped; /* the least part of the kernel's figure that is not the command's */
	double others_rss;    /* of the other processes when that was measured */
	double tmpfs;
	double shmem_at_sample;
	double shmem_risen; /* since then, with no fall taken off */
	double hugetlb_peak;

	bool shares_cgroup; /* with more than a shell or two */
	double cgroup_used_peak;
	double cgroup_cache_peak;
};

/* What the kernel has counted for the command's processes once they were reaped. */
struct reaped_use {
	double largest_rss;
	double written; /* by system calls and through page faults */
	double system_s;
};

void footprint_start(struct footprint_tracker *tracker, struct kernel_memory kernel);
/* Takes in a reading. There must be one just before each sample, and one just after. */
void footprint_poll(struct footprint_tracker *tracker, struct kernel_memory kernel);
/* Then takes in the listed processes, but for `waiting`. */
int footprint_observe(struct footprint_tracker *tracker, const struct query *query, pid_t waiting);
void footprint_free(struct footprint_tracker *tracker);

struct footprint footprint_result(const struct footprint_tracker *tracker,
				  struct reaped_use reaped);
struct value footprint_pss_peak(const struct footprint_tracker *tracker, double largest_rss);
double footprint_pss_bound(const struct footprint_tracker *tracker, double largest_rss);
bool footprint_saw_oom_kill(const struct footprint_tracker *tracker);
