#include "socket_tracker.h"

#include <stdlib.h>

#include "proctop/base/clock.h"

/* The kernel's tick, in which it tells how long a socket has been idle. */
#define TICK_NS (10 * NS_PER_MS)

enum {
	/*
	 * A table can miss a connection, and its final counters can come late. After this many,
	 * it has been idle too long to pass for a new one.
	 */
	ABSENCE_LIMIT = 4
};

/* What stands in for a closed connection in FIN_WAIT2: it has the cookie, and no counters. */
static bool is_remnant(const struct socket_info *info)
{
	return info->protocol == PROTOCOL_TCP && !info->inode && !info->has_rtt;
}

/* The counters start again where a socket is disconnected and reused. */
static void advance_counter(uint64_t *counter, uint64_t *growth, uint64_t now)
{
	*growth += now - MIN(*counter, now);
	*counter = now;
}

static void advance_counters(struct tracked_socket *socket, struct tcp_counters now)
{
	advance_counter(&socket->counters.received, &socket->growth.received, now.received);
	advance_counter(&socket->counters.acked, &socket->growth.acked, now.acked);
	advance_counter(&socket->counters.retransmits, &socket->growth.retransmits,
			now.retransmits);
}

static void observe(struct tracked_socket *socket, const struct socket_info *info)
{
	socket->info = info;
	socket->absences = 0;
	socket->has_inode = info->inode != 0;
	socket->uid = info->has_uid ? info->uid : socket->uid;
	socket->is_connection = info->protocol == PROTOCOL_TCP && info->state != SOCKET_LISTENING;
	socket->is_loopback |= info->is_loopback;
	advance_counters(socket, info->counters);
}

/* All that it has counted is new, unless it has been idle since before the last table. */
static struct tracked_socket meet(const struct socket_info *info, int64_t interval_ns)
{
	const bool is_new = interval_ns && info->idle_ms * NS_PER_MS <= interval_ns + TICK_NS;
	struct tracked_socket socket = { .cookie = info->cookie, .uid = UNKNOWN_UID };

	if (!is_new)
		socket.counters = info->counters;
	observe(&socket, info);
	return socket;
}

static void carry_over(struct socket_tracker *tracker)
{
	const struct socket_table *table = tracker->table;
	size_t kept = 0;

	for (size_t i = 0; i < tracker->all.count; i++) {
		struct tracked_socket socket = tracker->all.items[i];
		const struct socket_info *info = socket_table_find_cookie(table, socket.cookie);

		if (info)
			tracker->places.items[info - table->all.items] = 1;
		if (socket.age < UINT8_MAX && !socket_was_never_open(&socket))
			socket.age++;
		socket.info = NULL;
		socket.growth = (struct tcp_counters){ 0 };
		socket.owner_before = socket.owner;
		socket.absences++;
		if (info && !is_remnant(info))
			observe(&socket, info);
		if (!socket.is_closed &&
		    socket.absences <= (socket.is_connection ? ABSENCE_LIMIT : 0))
			tracker->all.items[kept++] = socket;
	}
	tracker->all.count = kept;
}

static int compare_cookies(const void *left, const void *right)
{
	return COMPARE(((const struct tracked_socket *)left)->cookie,
		       ((const struct tracked_socket *)right)->cookie);
}

/* carry_over() has marked the places of the sockets that are known. */
static void add_new(struct socket_tracker *tracker, int64_t interval_ns)
{
	const struct socket_table *table = tracker->table;

	for (size_t i = 0; i < table->all.count; i++) {
		const struct socket_info *info = &table->all.items[i];

		if (!tracker->places.items[i] && !is_remnant(info))
			tracker->all.items[tracker->all.count++] = meet(info, interval_ns);
		tracker->places.items[i] = 0;
		tracker->lacks_counters |= info->has_rtt && !info->has_counters;
	}
	ARRAY_SORT(&tracker->all, compare_cookies);
	for (uint32_t i = 0; i < tracker->all.count; i++)
		if (tracker->all.items[i].info)
			tracker->places.items[tracker->all.items[i].info - table->all.items] =
				i + 1;
}

static void take_close(struct socket_tracker *tracker, const struct socket_info *last,
		       int64_t interval_ns)
{
	const struct tracked_socket unseen = meet(last, interval_ns);
	struct tracked_socket *known = ARRAY_FIND(&tracker->all, &unseen, compare_cookies);

	if (!known) {
		traffic_add(&tracker->unseen, &unseen);
		return;
	}
	known->is_closed = true;
	advance_counters(known, last->counters);
}

bool socket_tracker_advance(struct socket_tracker *tracker, const struct socket_table *table,
			    const struct close_events *closed, int64_t read_ns)
{
	const int64_t interval_ns = tracker->table ? read_ns - tracker->read_ns : 0;

	if (!ARRAY_RESERVE(&tracker->all, tracker->all.count + table->all.count) ||
	    !ARRAY_RESERVE(&tracker->places, table->all.count))
		return false;
	tracker->table = table;
	tracker->read_ns = read_ns;
	tracker->unseen = (struct tcp_traffic){ 0 };
	for (size_t i = 0; i < table->all.count; i++)
		tracker->places.items[i] = 0;
	carry_over(tracker);
	add_new(tracker, interval_ns);
	for (size_t i = 0; i < closed->all.count; i++)
		take_close(tracker, &closed->all.items[i], interval_ns);
	return true;
}

void socket_tracker_free(struct socket_tracker *tracker)
{
	free(tracker->all.items);
	free(tracker->places.items);
	*tracker = (struct socket_tracker){ 0 };
}

struct tracked_socket *socket_tracker_find(const struct socket_tracker *tracker, uint64_t inode)
{
	const struct socket_info *info = socket_table_find(tracker->table, inode);
	const uint32_t place = info ? tracker->places.items[info - tracker->table->all.items] : 0;

	return place ? &tracker->all.items[place - 1] : NULL;
}

void traffic_add(struct tcp_traffic *traffic, const struct tracked_socket *socket)
{
	uint64_t *figures = traffic->figures;

	figures[TRAFFIC_IN] += socket->growth.received;
	figures[TRAFFIC_OUT] += socket->growth.acked;
	figures[TRAFFIC_RETRANSMITS] += socket->growth.retransmits;
	figures[TRAFFIC_CONNECTIONS] += socket->is_connection && socket_is_open(socket);
	if (socket->is_loopback) {
		figures[TRAFFIC_LOOPBACK_IN] += socket->growth.received;
		figures[TRAFFIC_LOOPBACK_OUT] += socket->growth.acked;
	}
}
