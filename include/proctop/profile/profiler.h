/* A live profile: a thread that empties the rings, reads maps and symbols, and keeps the count. */
#pragma once

#include "proctop/model/profile.h"
#include "proctop/perf/host.h"

struct profiler;

/* These four never block. */

/* NULL where there is no memory, or no thread. Without a `host` it has only Python's functions. */
struct profiler *profiler_start(struct perf_host *host, const struct profile_demand *demand,
				size_t descriptor_limit);
/* Of a later demand only the tasks and `lines_of` count. */
int profiler_follow(struct profiler *profiler, const struct profile_demand *demand);
struct profiler *profiler_hold(struct profiler *profiler);
void profiler_drop(struct profiler *profiler);

/* All up to now; it waits for the symbols. NULL once stopped, and when memory runs out. */
struct profile *profiler_read(struct profiler *profiler);
/* Closes the events, even while symbols hang, and lets go of the host. It must be called. */
void profiler_stop(struct profiler *profiler);
