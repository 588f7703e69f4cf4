/* Sockets, and the TCP traffic that is summed from them. The numbers appear in recordings. */
#pragma once

#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"

enum socket_protocol {
	PROTOCOL_TCP,
	PROTOCOL_UDP,
	PROTOCOL_UNIX,
	PROTOCOL_COUNT,
};

/* The kernel's numbers for TCP. Other sockets are connected, unconnected or listening. */
enum socket_state {
	SOCKET_ESTABLISHED = 1,
	SOCKET_SYN_SENT,
	SOCKET_SYN_RECEIVED,
	SOCKET_FIN_WAIT_1,
	SOCKET_FIN_WAIT_2,
	SOCKET_TIME_WAIT,
	SOCKET_UNCONNECTED,
	SOCKET_CLOSE_WAIT,
	SOCKET_LAST_ACK,
	SOCKET_LISTENING,
	SOCKET_CLOSING,
	SOCKET_STATE_COUNT,
};

/* Both give NULL for a number that they do not know. */
const char *socket_protocol_name(uint64_t protocol);
const char *socket_state_name(uint64_t state);

/*
 * Of LIST_SOCKETS, which is in rising order of cookie. An entity's name is the socket's address,
 * and its note the peer's. A socket that several processes hold has an entity for each, and the
 * first is that of its owner: the process that is charged with it.
 */
#define SOCKET_FIELDS(X)                          \
	X(COOKIE, "cookie", "")                   \
	X(PID, "pid", "")                         \
	X(FD, "fd", "")                           \
	X(GAP, "gap", "")                         \
	X(UID, "uid", "")                         \
	X(INODE, "inode", "")                     \
	X(PROTOCOL, "protocol", "")               \
	X(STATE, "state", "")                     \
	X(LOOPBACK, "loopback", "")               \
	X(PEER_PID, "peer_pid", "")               \
	X(RECEIVE_QUEUE, "receive_queue", "")     \
	X(SEND_QUEUE, "send_queue", "")           \
	X(SEND_BUFFER, "send_buffer", "bytes")    \
	X(IN, "in", "bytes")                      \
	X(OUT, "out", "bytes")                    \
	X(RETRANSMITS, "retransmits", "")         \
	X(RTT, "rtt", "us")                       \
	X(WINDOW_LIMITED, "window_limited", "us") \
	X(DROPS, "drops", "")

enum socket_field {
#define AS_ENUM(id, ...) SOCKET_##id,
	SOCKET_FIELDS(AS_ENUM)
#undef AS_ENUM
};

/* Why no process is known to hold a socket, or its other end. */
enum socket_gap {
	SOCKET_GAP_NONE, /* it is the kernel's, or closed, or not yet accepted */
	SOCKET_GAP_DENIED,
	SOCKET_GAP_PENDING,
};

/*
 * Of LIST_TRAFFIC. The first six are also a process's, from FIELD_TCP_IN on, and those hold at the
 * time of this list. The counters start with the collector; IN and OUT include loopback.
 */
#define TRAFFIC_FIELDS(X)                        \
	X(IN, "in", "bytes")                     \
	X(OUT, "out", "bytes")                   \
	X(LOOPBACK_IN, "loopback_in", "bytes")   \
	X(LOOPBACK_OUT, "loopback_out", "bytes") \
	X(RETRANSMITS, "retransmits", "")        \
	X(CONNECTIONS, "connections", "")        \
	X(GAPS, "gaps", "")

enum traffic_field {
#define AS_ENUM(id, ...) TRAFFIC_##id,
	TRAFFIC_FIELDS(AS_ENUM)
#undef AS_ENUM
	TRAFFIC_COUNTER_COUNT = TRAFFIC_CONNECTIONS,
	TRAFFIC_FIGURE_COUNT = TRAFFIC_GAPS,
};

/* The names of its entities. */
#define TRAFFIC_ALL "all"
#define TRAFFIC_CLOSED "closed" /* connections that closed before their process was found */
#define TRAFFIC_HIDDEN "hidden" /* of no visible process: one for each uid, which is its number */

/* In a list of ports, this is added to those of UDP. */
enum {
	PORT_OF_UDP = 1 << 16
};

/* Sorts the ports, and writes each once: "22,8080,53/udp". */
void ports_format(int_array *ports, struct buffer *out);
/* Adds the ports of such a text. False when memory runs out. */
bool ports_parse(struct span text, int_array *ports);
