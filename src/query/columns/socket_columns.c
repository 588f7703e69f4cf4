/* The columns of sockets. A member's `process` is the one that holds it, or NULL. */
#include "columns.h"
#include "proctop/derive/rates.h"
#include "proctop/derive/traffic.h"

static struct value text_or(const char *text, enum status missing)
{
	return text ? (struct value){ .text = text } : value_missing(missing);
}

MEASURE(number)
{
	if (!entity_has(member->entity, (unsigned)argument))
		return value_missing(STATUS_NONE);
	return value_of((double)member->entity->fields[argument]);
}

static enum status why_no_process(const struct entity *socket, enum socket_field pid)
{
	if (!entity_has(socket, pid) || socket->fields[SOCKET_GAP] == SOCKET_GAP_NONE)
		return STATUS_NONE;
	return socket->fields[SOCKET_GAP] == SOCKET_GAP_DENIED ? STATUS_DENIED : STATUS_PENDING;
}

MEASURE(pid)
{
	if (member->entity->fields[argument])
		return number(interval, member, argument);
	return value_missing(why_no_process(member->entity, (enum socket_field)argument));
}

/* The argument is the field with the PID. */
MEASURE(process_name)
{
	const struct value known = pid(interval, member, argument);
	const struct task *process = task_list_find(interval->now->processes,
						    (pid_t)member->entity->fields[argument], 0);

	if (!value_is_known(known))
		return known;
	return text_or(process ? text_chars(process->texts[TEXT_NAME]) : NULL,
		       interval->is_past ? STATUS_UNRECORDED : STATUS_NONE);
}

MEASURE(uid)
{
	return member->process ? task_gauge(member->process, FIELD_UID)
			       : number(interval, member, SOCKET_UID);
}

MEASURE(user)
{
	const struct value known = uid(interval, member, 0);
	const struct user *user =
		user_list_find(interval->now->users, (uid_t)CLAMP(known.number, 0, UINT32_MAX));

	if (!value_is_known(known))
		return known;
	return text_or(user ? text_chars(user->name) : NULL, STATUS_PENDING);
}

MEASURE(protocol)
{
	return text_or(socket_protocol_name(member->entity->fields[SOCKET_PROTOCOL]),
		       STATUS_UNSUPPORTED);
}

MEASURE(state)
{
	return text_or(socket_state_name(member->entity->fields[SOCKET_STATE]), STATUS_UNSUPPORTED);
}

MEASURE(local)
{
	return text_or(member->entity->name ? member->entity->name->chars : NULL, STATUS_NONE);
}

MEASURE(peer)
{
	return text_or(member->entity->note ? member->entity->note->chars : NULL, STATUS_NONE);
}

MEASURE(loopback)
{
	if (!entity_has(member->entity, SOCKET_LOOPBACK))
		return value_missing(STATUS_NONE);
	return (struct value){ .text = member->entity->fields[SOCKET_LOOPBACK] ? "yes" : "no" };
}

/* A listener moves no data. The kernel counts no bytes for other protocols. */
MEASURE(tcp_rate)
{
	const uint64_t *fields = member->entity->fields;

	if (fields[SOCKET_PROTOCOL] != PROTOCOL_TCP)
		return value_missing(STATUS_NONE);
	return fields[SOCKET_STATE] == SOCKET_LISTENING
		       ? value_of(0)
		       : socket_rate(member, (enum socket_field)argument);
}

MEASURE(both_ways)
{
	return value_plus(tcp_rate(interval, member, SOCKET_IN),
			  tcp_rate(interval, member, SOCKET_OUT));
}

MEASURE(drops)
{
	return member->entity->fields[SOCKET_PROTOCOL] == PROTOCOL_UDP
		       ? socket_rate(member, SOCKET_DROPS)
		       : value_missing(STATUS_NONE);
}

MEASURE(round_trip)
{
	struct value time = number(interval, member, SOCKET_RTT);

	time.number /= 1e6;
	return time;
}

MEASURE(window_limited)
{
	struct value us_per_s = tcp_rate(interval, member, SOCKET_WINDOW_LIMITED);

	us_per_s.number = MIN(us_per_s.number / 1e4, 100);
	return us_per_s;
}

MEASURE(held_by)
{
	const struct value is_held = socket_is_held_back(member);

	if (!value_is_known(is_held))
		return is_held;
	return text_or(is_held.number > 0 ? "receiver" : NULL, STATUS_NONE);
}

#define COLUMN(name, title, unit, width, flags, of, field, text)                              \
	{                                                                                     \
		name, title, unit, width, TOTAL_NONE, flags, 0, { of, field }, .help = (text) \
	}

/* clang-format off */
static const struct column columns[] = {
	HOST_COLUMN,
	COLUMN("pid", "PID", UNIT_INTEGER, 6, COLUMN_RISING, pid, SOCKET_PID,
	       "The process that holds it; of several, the one that is charged with it"),
	COLUMN("name", "NAME", UNIT_TEXT, 6, 0, process_name, SOCKET_PID,
	       "Short name of that process"),
	COLUMN("fd", "FD", UNIT_INTEGER, 4, COLUMN_RISING, number, SOCKET_FD,
	       "Its descriptor there"),
	COLUMN("uid", "UID", UNIT_INTEGER, 5, COLUMN_RISING, uid, 0,
	       "User id of the process, or else of whoever made the socket"),
	{ "user", "USER", UNIT_TEXT, 8, TOTAL_NONE, 0, PROC_FILE(FROM_USER_NAMES), { user, 0 },
	  .help = "That user's name" },
	COLUMN("protocol", "PROTO", UNIT_TEXT, 4, 0, protocol, 0, "tcp, udp or unix"),
	COLUMN("state", "STATE", UNIT_TEXT, 6, 0, state, 0,
	       "listen, connected, unconnected, or a step of TCP's opening or closing"),
	COLUMN("local", "LOCAL", UNIT_TEXT, 10, 0, local, 0, "Its own address and port, or path"),
	COLUMN("peer", "PEER", UNIT_TEXT, 10, 0, peer, 0, "Those of the other end"),
	COLUMN("peer_pid", "PEER-PID", UNIT_INTEGER, 6, COLUMN_RISING, pid, SOCKET_PEER_PID,
	       "The process at the other end, where that is on this node"),
	COLUMN("peer_name", "PEER-NAME", UNIT_TEXT, 9, 0, process_name, SOCKET_PEER_PID,
	       "Short name of that process"),
	COLUMN("loopback", "LOOP", UNIT_TEXT, 3, 0, loopback, 0,
	       "yes where the TCP or UDP peer is on this node, else no"),
	COLUMN("receive_queue", "RECV-Q", UNIT_COUNT, 5, 0, number, SOCKET_RECEIVE_QUEUE,
	       "Bytes not yet read; for a listener, connections not yet accepted"),
	COLUMN("send_queue", "SEND-Q", UNIT_COUNT, 5, 0, number, SOCKET_SEND_QUEUE,
	       "Bytes that the other end has not yet taken; for a listener, its backlog"),
	COLUMN("tcp_in", "IN/s", UNIT_BYTE_RATE, 5, 0, tcp_rate, SOCKET_IN, "Received"),
	COLUMN("tcp_out", "OUT/s", UNIT_BYTE_RATE, 5, 0, tcp_rate, SOCKET_OUT, "Sent and acknowledged"),
	COLUMN("tcp", "TCP/s", UNIT_BYTE_RATE, 5, 0, both_ways, 0, "tcp_in plus tcp_out"),
	COLUMN("tcp_retransmits", "RETR/s", UNIT_RATE, 5, 0, tcp_rate, SOCKET_RETRANSMITS,
	       "Segments sent again"),
	COLUMN("drops", "DROP/s", UNIT_RATE, 5, 0, drops, 0,
	       "UDP datagrams that were dropped, mostly because its queue was full"),
	COLUMN("rtt", "RTT", UNIT_SECONDS, 5, 0, round_trip, 0,
	       "Smoothed round-trip time, as of the last data that it sent"),
	COLUMN("receiver_limited", "HELD%", UNIT_PERCENT, 5, 0, window_limited, 0,
	       "Time in which it had data to send, and the TCP receiver had no room"),
	COLUMN("held_by", "HELD-BY", UNIT_TEXT, 7, 0, held_by, 0,
	       "Says receiver where the other end reads too slowly for this sender"),
	COLUMN("inode", "INODE", UNIT_INTEGER, 6, COLUMN_RISING, number, SOCKET_INODE,
	       "The number in its link, socket:[INODE]"),
};
/* clang-format on */

struct column_table socket_columns(void)
{
	return (struct column_table){ columns, ARRAY_SIZE(columns) };
}
