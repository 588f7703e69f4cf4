#include "proctop/model/socket.h"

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

void ports_format(int_array *ports, struct buffer *out)
{
	ARRAY_SORT(ports, array_compare_ints);
	for (size_t i = 0; i < ports->count; i++)
		if (!i || ports->items[i] != ports->items[i - 1])
			buffer_printf(out, "%s%d%s", i ? "," : "", ports->items[i] % PORT_OF_UDP,
				      ports->items[i] >= PORT_OF_UDP ? "/udp" : "");
}

bool ports_parse(struct span text, int_array *ports)
{
	while (text.length) {
		struct span digits = span_cut(&text, ',');
		const int protocol = span_strip_suffix(&digits, "/udp") ? PORT_OF_UDP : 0;
		uint64_t port;

		if (span_to_u64(digits, &port) && port < PORT_OF_UDP &&
		    !ARRAY_PUSH(ports, (int)port + protocol))
			return false;
	}
	return true;
}
