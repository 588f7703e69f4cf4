/* All the counter groups behind one row: a process, a thread, a CPU or a cgroup. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proctop/base/array.h"
#include "proctop/model/counters.h"
#include "proctop/perf/host.h"

struct counter_set;

struct counter_set_request {
	struct counted what;
	struct event_list *events;
	const int_array *cpus;	 /* count a task or cgroup only while on these; empty for all */
	size_t descriptor_limit; /* beyond it, what fits is counted and marked partial */
	/* The task is about to exec: count from then on, with all its descendants. */
	bool is_command;
};

/*
 * The most descriptors that a request takes for each thread of a process, for each CPU of a
 * cgroup, or for one CPU. A task's include those that its CPUs need.
 */
size_t counter_set_descriptors_each(const struct perf_host *host,
				    const struct counter_set_request *request);

/*
 * May block on the target. A refusal is no failure: it shows in the counts of every read.
 * NULL only when memory runs out.
 */
struct counter_set *counter_set_open(struct perf_host *host,
				     const struct counter_set_request *request);

/* May take milliseconds for each tracepoint. */
void counter_set_close(struct counter_set *set);

/*
 * Never blocks on the target. Gives one count for each event of the list; the sums never fall.
 * Reopens the counters of a CPU or cgroup that went away and came back.
 */
void counter_set_read(struct counter_set *set, struct event_count *counts);

/* True once the counter set no longer covers its target, and a new one would. */
bool counter_set_is_outdated(const struct counter_set *set);

size_t counter_set_descriptors(const struct counter_set *set);
