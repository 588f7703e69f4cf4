/* What a run has made of one node's GPUs, and how many it would need. */
#pragma once

#include "proctop/derive/interval.h"

/* GPUs that are busy, in their number, and their memory, at one sample. */
struct gpu_load {
	struct value busy;
	struct value mem;
	struct value allocated;
};

/* All zeros is that of no sample. */
struct gpu_usage {
	struct gpu_load last;
	double allocated;
	double mem_peak;
	double busy_s;	   /* summed over the GPUs */
	double measured_s; /* for which that is known */
	double sure_s;	   /* in which no other GPU can have worked for it */
	double elapsed_s;
	size_t count;
	struct used_gpu {
		uint64_t name_hash;
		bool has_worked; /* or else it only held much memory */
	} needed[GPU_LIMIT];
};

struct gpu_verdict {
	bool is_relevant; /* it had GPUs, or used some */
	struct value allocated;
	struct value used; /* at any time */
	struct value busy; /* on average */
	struct value mem_peak;
	struct value to_ask_for; /* on each node; unknown where a GPU may have been missed */
};

/* Of all processes together. None where the node has no GPUs. */
struct gpu_load gpu_load_of_node(const struct interval *interval);
void gpu_usage_observe(struct gpu_usage *usage, const struct interval *interval,
		       const member_array *processes);
struct gpu_verdict gpu_usage_judge(const struct gpu_usage *usage);
/* Takes in another node. */
void gpu_verdict_add(struct gpu_verdict *all, struct gpu_verdict node);
