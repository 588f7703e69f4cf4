/* Samples tasks, a cgroup or CPUs into a ring buffer for each CPU. For one thread at a time. */
#pragma once

#include "proctop/model/profile.h"
#include "proctop/perf/host.h"
#include "proctop/perf/record_queue.h"

struct perf_sampler;

struct sampler_state {
	char event[EVENT_NAME_SIZE]; /* "cycles" or "cpu-clock", with ":u" for user mode only */
	enum refusal refusal;	     /* why nothing is sampled */
	refusal_set gaps;	     /* why not everything is */
	int64_t drain_ns;	     /* how long the rings can be left alone */
};

/*
 * A refusal is no failure: it shows in the state. NULL only when memory runs out. Samples have a
 * copy of the stack if that is asked for, and the rings have the room.
 */
struct perf_sampler *perf_sampler_open(struct perf_host *host, const struct profile_demand *demand,
				       size_t descriptor_limit, bool copies_stacks);
void perf_sampler_close(struct perf_sampler *sampler);

/* Starts on the demand's tasks, and later on those that are new. May block on them. */
void perf_sampler_follow(struct perf_sampler *sampler, const struct profile_demand *demand);

/* These three never block. */

/* Empties the rings into a bounded backlog. */
void perf_sampler_collect(struct perf_sampler *sampler);
/* The same, and then moves the backlog to the queue, which must be empty. */
int perf_sampler_drain(struct perf_sampler *sampler, struct record_queue *queue);
/* Where more come than that, only every second, third and so on is kept, and weighs for all. */
void perf_sampler_limit(struct perf_sampler *sampler, unsigned samples_per_s);

struct sampler_state perf_sampler_state(const struct perf_sampler *sampler);
