/* The kernel's answers about sockets: see sock_diag(7). */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "proctop/base/span.h"
#include "proctop/model/socket.h"

/* An IPv4 address is kept as ::ffff:A.B.C.D, so that both ends of a connection agree. */
struct endpoint {
	struct in6_addr address;
	uint16_t port;
};

/* Since the connection began. Bytes are payload, and one each for SYN and FIN. */
struct tcp_counters {
	uint64_t received;
	uint64_t acked;
	uint64_t retransmits; /* segments */
};

struct socket_info {
	uint64_t cookie; /* never reused, and the same after the socket is closed */
	uint32_t inode;	 /* 0 before accept() and after close() */
	/* Of the other end, where that is in this network namespace too; otherwise 0. */
	uint32_t peer_inode;
	uid_t uid;
	enum socket_protocol protocol;
	enum socket_state state;
	struct endpoint local;
	struct endpoint peer;
	bool is_loopback; /* of TCP and UDP: the peer is on this node */

	/* In bytes. For a listener: the connections that wait, and how many may. */
	uint32_t receive_queue;
	uint32_t send_queue;
	uint32_t send_buffer; /* of a UNIX socket; it and the queue count the kernel's overhead */

	bool has_uid;
	bool has_drops;
	bool has_rtt;
	bool has_counters;	 /* since Linux 4.1 */
	bool has_window_limited; /* since Linux 4.10 */
	uint32_t drops;
	uint32_t rtt_us;
	uint32_t idle_ms; /* since it last sent or received data */
	struct tcp_counters counters;
	uint64_t window_limited_us; /* it had data to send, and the receiver had no room */

	struct span path; /* of a UNIX socket; an abstract name begins with a NUL */
};

enum diag_reply {
	DIAG_EMPTY, /* the datagram has no more messages */
	DIAG_SOCKET,
	DIAG_DONE,
};

/*
 * Takes the next message from a datagram. Returns an enum diag_reply, the kernel's negative errno,
 * or -EBADMSG. A socket's `path` points into the datagram.
 */
int sock_diag_next(struct span *datagram, enum socket_protocol protocol,
		   struct socket_info *socket);

enum {
	/* A UNIX socket's path has up to 108 bytes. */
	SOCKET_ADDRESS_SIZE = 112
};

/* Its own address: "10.0.0.5:5432", "[::1]:80", "/run/db.sock", "@abstract", or "" for none. */
const char *socket_address(const struct socket_info *socket, char out[SOCKET_ADDRESS_SIZE]);
const char *endpoint_format(const struct endpoint *endpoint, char out[SOCKET_ADDRESS_SIZE]);
