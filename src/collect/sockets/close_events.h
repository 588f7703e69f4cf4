/*
 * The final counters of TCP sockets, which the kernel announces as it frees them. While anyone
 * listens, each close in the network namespace passes through a kernel work queue.
 */
#pragma once

#include "proctop/base/array.h"
#include "proctop/procfs/sock_diag.h"

struct close_events {
	ARRAY_OF(struct socket_info) all;
	bool has_overflowed; /* more came than could be kept */
};

/* A descriptor, or a negative errno. The kernel may load a module first. */
int close_events_open(void);
/* Replaces the events with those that have come since the last call. `fd` may be negative. */
void close_events_read(int fd, struct close_events *events);
