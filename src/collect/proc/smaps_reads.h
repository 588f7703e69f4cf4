/*
 * Walks of page tables, for PSS. One costs about 8 ms per GiB and holds up the target's own mmap
 * calls meanwhile, so they live on a budget.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/model/snapshot.h"

struct collector;
struct proc_entry;

enum walk_rank {
	WALK_AGAIN,
	WALK_FIRST,
	WALK_FIRST_VISIBLE,
};

struct walk_candidate {
	struct proc_entry *proc;
	enum walk_rank rank;
	int64_t need; /* orders those of one rank */
};

struct smaps_reads {
	int64_t credit_ns; /* CPU time left to spend; one long walk overdraws it */
	unsigned waiting;
	uint64_t surveyed_in; /* the last sample in which every process was considered */
	ARRAY_OF(struct walk_candidate) candidates;
};

void smaps_reads_earn(struct smaps_reads *smaps_reads, int64_t elapsed_ns);
void smaps_reads_dispatch(struct collector *collector);
void smaps_reads_publish(const struct smaps_reads *smaps_reads, struct snapshot *snapshot);
void smaps_reads_free(struct smaps_reads *smaps_reads);

/* Whether enough time has passed for the process to bear another walk of that cost. */
bool walk_is_allowed(int64_t walked_ns, int64_t cost_ns, int64_t now_ns);
