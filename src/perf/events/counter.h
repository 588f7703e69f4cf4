/* Opens one event, as fully as the kernel allows. */
#pragma once

#include "proctop/model/counters.h"
#include "proctop/perf/target.h"

#include "diagnosis.h"

/* How the counters of one counter set are opened, and how many more may be. */
struct opener {
	struct perf_host *host;
	bool follows_threads; /* new threads inherit the counters, and forked children do not */
	bool avoids_groups;   /* each event leads a group of its own */
	bool is_command;      /* it starts at the exec, and threads and children both inherit */
	size_t descriptor_limit;
	size_t descriptors;
	struct diagnosis diagnosis;
};

struct counter {
	int fd; /* or a negative errno */
	/* Why it is not open; or, if it is, why it leaves out kernel mode. */
	enum refusal refusal;
};

/* With `leader_fd` -1 it leads a new group, which starts disabled. */
struct counter counter_open(struct opener *opener, struct target target, const struct event *event,
			    const struct event_code *code, int leader_fd);
void counter_close(struct opener *opener, int fd);

/* An event that every kernel has, every user may open, and that costs nothing to count. */
extern const struct event counter_idle_event;

/* Opens and closes an event; REFUSAL_NONE if any of its codes works. */
enum refusal counter_try_on(struct perf_host *host, struct target target,
			    const struct event *event);
/* The same on the calling thread, or on a CPU for an event that needs one. */
enum refusal counter_try(struct perf_host *host, const struct event *event);

/* For perf_event_open: close-on-exec, where the kernel knows that flag. */
unsigned long counter_open_flags(struct perf_host *host);

/* Whether `follows_threads` works here. */
bool counter_can_follow_threads(struct perf_host *host);
