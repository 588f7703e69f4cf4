/* What kind of socket it is, and its state. The numbers appear in recordings. */
#pragma once

#include <stdint.h>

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
