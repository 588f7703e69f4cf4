/* Runs a profiler for as long as the demand asks for one, and reads it at each sample. */
#pragma once

#include "proctop/model/snapshot.h"

struct collector;

/* All zeros is at rest. */
struct profiling {
	uint64_t run;
	struct profiler *profiler;
	struct profile *profile;
	const struct work *reading; /* the one under way */
	uint64_t asked_in;	    /* the sample */
	uint64_t reads;		    /* begun in this run */
	uint64_t borrowed_in; /* the sample in which the counters were asked for descriptors */
	const struct work *stopping; /* that of the last profiler, until it has ended */
};

void profiling_dispatch(struct collector *collector);
void profiling_publish(const struct profiling *profiling, struct snapshot *snapshot);
/* Before the perf host is freed. */
void profiling_free(struct profiling *profiling);
