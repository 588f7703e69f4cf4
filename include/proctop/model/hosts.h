/* Several nodes at one moment, each with its own samples, clock and state. */
#pragma once

#include <stddef.h>

#include "proctop/model/snapshot.h"

/* The process name of what serves a viewer on another node. It is no part of any job. */
#define AGENT_NAME "proctop-agent"

enum host_state {
	HOST_UP,
	HOST_SLOW,	 /* it has missed this sample: `now` is an earlier one */
	HOST_CONNECTING, /* in this state and the next, `now` is NULL */
	HOST_DOWN,
};

struct host {
	struct text *name; /* unique in its list, and the same from sample to sample */
	enum host_state state;
	struct text *cause; /* of a state other than HOST_UP, for the user; may be NULL */
	struct snapshot *now;
	struct snapshot *before; /* of the same boot and clock; NULL where there is none */
	bool has_clock_offset;
	int64_t clock_offset_ns; /* by which its wall clock is ahead of the viewer's */
};

/* Immutable once it is in a snapshot. */
struct host_list {
	size_t count;
	struct host hosts[];
};

/*
 * A snapshot that stands for `capacity` nodes, none of them added yet. Its own lists of processes
 * and users are empty; the source gives it a sample number and times. NULL when memory runs out.
 */
struct snapshot *snapshot_of_hosts(size_t capacity);
/* Takes references of its own to all that `host` points to. */
void snapshot_add_host(struct snapshot *snapshot, const struct host *host);
/* Of all its hosts, where it has any. */
size_t snapshot_process_count(const struct snapshot *snapshot);

/* With room for `capacity` hosts and none in it; NULL when memory runs out. */
struct host_list *host_list_new(size_t capacity);
void host_list_free(struct host_list *list);
size_t host_list_count(const struct host_list *list, enum host_state state);
/* All zeros if `list`, which may be NULL, lacks the name. The search starts at index `hint`. */
struct host host_list_find(const struct host_list *list, const struct text *name, size_t hint);

const char *host_state_name(enum host_state state);
