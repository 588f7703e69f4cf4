#include "proctop/model/socket.h"

#include <stddef.h>

const char *socket_protocol_name(uint64_t protocol)
{
	static const char *const names[PROTOCOL_COUNT] = { "tcp", "udp", "unix" };

	return protocol < PROTOCOL_COUNT ? names[protocol] : NULL;
}

const char *socket_state_name(uint64_t state)
{
	static const char *const names[SOCKET_STATE_COUNT] = {
		[SOCKET_ESTABLISHED] = "connected",   [SOCKET_SYN_SENT] = "syn-sent",
		[SOCKET_SYN_RECEIVED] = "syn-recv",   [SOCKET_FIN_WAIT_1] = "fin-wait-1",
		[SOCKET_FIN_WAIT_2] = "fin-wait-2",   [SOCKET_TIME_WAIT] = "time-wait",
		[SOCKET_UNCONNECTED] = "unconnected", [SOCKET_CLOSE_WAIT] = "close-wait",
		[SOCKET_LAST_ACK] = "last-ack",	      [SOCKET_LISTENING] = "listen",
		[SOCKET_CLOSING] = "closing",
	};

	return state < SOCKET_STATE_COUNT ? names[state] : NULL;
}
