/* Ready-made sets of events. */
#pragma once

#include "proctop/base/span.h"
#include "proctop/model/counters.h"
#include "proctop/perf/host.h"

enum {
	SET_PART_LIMIT = 10
};

/* Each list ends with NULL. */
struct event_set {
	const char *name;
	const char *description;
	const char *hardware[SET_PART_LIMIT];
	const char *software[SET_PART_LIMIT];
	const char *fallback[SET_PART_LIMIT]; /* in place of both, where no hardware event works */
};

/* The default comes first; the last has no name. */
extern const struct event_set event_sets[];

const struct event_set *event_set_find(struct span name);

struct set_choice {
	enum refusal hardware; /* why none of its hardware events works, if none does */
	size_t count;
	const char *names[2 * SET_PART_LIMIT];
};

/* The events of a set that suit this machine. Only with `may_open` does it try any. */
struct set_choice event_set_choose(struct perf_host *host, const struct event_set *set,
				   bool may_open);
