/*
 * Follows sockets from one table to the next. A closed socket takes its counters along, so traffic
 * is summed from the growth of each.
 */
#pragma once

#include "collect/sockets/close_events.h"
#include "collect/sockets/socket_table.h"
#include "proctop/model/task.h"

#define UNKNOWN_UID ((uid_t)-1)

enum {
	/* A server accepts a connection, and only then forks the process that keeps it. */
	SETTLED_AGE = 2
};

struct tcp_traffic {
	uint64_t figures[TRAFFIC_FIGURE_COUNT];
};

struct tracked_socket {
	uint64_t cookie;
	const struct socket_info *info; /* NULL where the last table lacks it */
	struct tcp_counters counters;
	struct tcp_counters growth; /* since the table before */
	uid_t uid;
	uint8_t age;	  /* tables since the first in which it had an inode; it stops rising */
	uint8_t absences; /* tables in a row that lacked it */
	bool has_inode;	  /* in the last table */
	bool is_connection;
	bool is_loopback;
	bool is_closed; /* its final counters have come */

	/* These are for socket_owners.c. A PID of 0 stands for nobody. */
	struct task_id owner;
	struct task_id owner_before;
	uint32_t holdings; /* the place of the first, plus one */
};

/* All zeros is an empty one. */
struct socket_tracker {
	const struct socket_table *table;
	int64_t read_ns;
	ARRAY_OF(struct tracked_socket) all; /* in rising order of cookie */
	ARRAY_OF(uint32_t) places; /* for each socket of the table: its place in `all`, plus one */
	struct tcp_traffic unseen; /* of connections that opened and closed between two tables */
	bool lacks_counters;	   /* the kernel is older than 4.1 */
};

/*
 * Moves on to a table, which must last until the next; `closed` was read after it. The first table
 * only starts the counters. False, with nothing changed, when memory runs out.
 */
bool socket_tracker_advance(struct socket_tracker *tracker, const struct socket_table *table,
			    const struct close_events *closed, int64_t read_ns);
void socket_tracker_free(struct socket_tracker *tracker);
/* NULL where the table has no such socket. */
struct tracked_socket *socket_tracker_find(const struct socket_tracker *tracker, uint64_t inode);

static inline bool socket_has_moved(const struct tracked_socket *socket)
{
	return socket->growth.received || socket->growth.acked;
}

/* Some process may have it open. */
static inline bool socket_is_open(const struct tracked_socket *socket)
{
	return socket->info && socket->has_inode && !socket->is_closed;
}

/* No table had it with an inode: it is not yet accepted, or was closed before the first. */
static inline bool socket_was_never_open(const struct tracked_socket *socket)
{
	return socket->is_connection && socket->uid == UNKNOWN_UID;
}

/* It has gone without its final counters, so its last bytes are not counted. */
static inline bool socket_is_cut_short(const struct tracked_socket *socket)
{
	return socket->is_connection && socket->absences == 1 && !socket->is_closed;
}

/* Adds the socket's growth, and the socket itself if it is an open connection. */
void traffic_add(struct tcp_traffic *traffic, const struct tracked_socket *socket);
