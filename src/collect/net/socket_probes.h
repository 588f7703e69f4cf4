/*
 * Spares a server with thousands of connections a walk for each new one. A new descriptor takes the
 * lowest free number, so it is enough to read those whose socket has gone, and the first free ones.
 */
#pragma once

#include "collect/fds/fds.h"
#include "socket_tracker.h"

/* All zeros is an empty one. */
struct socket_probes {
	ARRAY_OF(struct fd_table *) tables; /* without names; at most one for each process */
	uint64_t generation;		    /* steps as each comes */
};

/* The newer of the walk's table and the last probe's. */
const struct fd_table *socket_probes_table(const struct socket_probes *probes,
					   const struct fd_table *walked);
/* Starts to bring that table up to date. False where it cannot, as during another slow read. */
bool socket_probes_start(struct socket_probes *probes, struct provider_context *context,
			 const struct socket_tracker *tracker, struct proc_entry *proc,
			 const struct fd_table *table);
/* Drops the tables that were read before that time. */
void socket_probes_forget(struct socket_probes *probes, int64_t before_ns);
