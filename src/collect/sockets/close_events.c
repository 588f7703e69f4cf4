#include "close_events.h"

#include <errno.h>
#include <linux/netlink.h>
#include <sys/socket.h>

#include "proctop/base/file.h"

enum {
	/* SKNLGRP_INET_TCP_DESTROY and SKNLGRP_INET6_TCP_DESTROY, since Linux 4.2. */
	TCP_DESTROY_GROUPS = 1 << 0 | 1 << 2,
	/* Holds about 6,000 events, unless net.core.rmem_max is less. */
	BUFFER_BYTES = 4 << 20,
	/* Events may come as fast as they are read. */
	EVENT_LIMIT = 8192,
};

int close_events_open(void)
{
	const struct sockaddr_nl groups = { .nl_family = AF_NETLINK,
					    .nl_groups = TCP_DESTROY_GROUPS };
	const int fd =
		socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);

	if (fd < 0)
		return -errno;
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){ BUFFER_BYTES }, sizeof(int)) == 0 &&
	    bind(fd, (const struct sockaddr *)&groups, sizeof groups) == 0)
		return fd;

	const int result = -errno;
	file_close(fd);
	return result;
}

void close_events_read(int fd, struct close_events *events)
{
	events->all.count = 0;
	events->has_overflowed = false;
	if (fd < 0)
		return;
	for (size_t i = 0; i < EVENT_LIMIT; i++) {
		char bytes[2048];
		const ssize_t length = recv(fd, bytes, sizeof bytes, 0);
		struct span datagram = { bytes, (size_t)MAX(length, 0) };
		struct socket_info socket;

		if (length < 0 && errno == EAGAIN)
			return;
		/* ENOBUFS stands for the events that did not fit, and the others still follow. */
		if (sock_diag_next(&datagram, PROTOCOL_TCP, &socket) != DIAG_SOCKET ||
		    !ARRAY_PUSH(&events->all, socket))
			events->has_overflowed = true;
	}
	events->has_overflowed = true;
}
