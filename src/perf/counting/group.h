/* Events under one leader: the kernel runs all of them or none, and one read gives them all. */
#pragma once

#include "perf/events/counter.h"

enum {
	/* The index of a member that the counter set adds for itself, and no column shows. */
	NO_EVENT = EVENT_LIMIT,
	GROUP_LIMIT = EVENT_LIMIT + 1,
};

struct group_member {
	int fd;
	unsigned event; /* its index in the list */
	uint64_t count;
};

/* All zeros is an empty one. The numbers are as last read, and never fall. */
struct group {
	ARRAY_OF(struct group_member) members; /* the leader first */
	uint64_t enabled_ns;
	uint64_t running_ns;
};

struct counter group_add(struct group *group, struct opener *opener, struct target target,
			 const struct event *event, const struct event_code *code, unsigned index);

/* Closes the members after the first `kept`. With none kept, it also frees the group. */
void group_truncate(struct group *group, struct opener *opener, size_t kept);

int group_enable(const struct group *group, struct perf_system *system);

/* -ENODEV once its CPU has been offline, which breaks a group for good. */
int group_read(struct group *group, struct perf_system *system);
