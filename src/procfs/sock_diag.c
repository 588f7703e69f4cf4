#include "proctop/procfs/sock_diag.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"
#include "proctop/base/bytes.h"

/* Old headers lack these. struct tcp_info only ever grows, so its length says what it has. */
enum {
	TCP_INFO_LAST_DATA_SENT = 44, /* last_ack_sent and last_data_recv follow */
	TCP_INFO_RTT = 68,
	TCP_INFO_TOTAL_RETRANS = 100,
	TCP_INFO_BYTES_ACKED = 120, /* bytes_received follows */
	TCP_INFO_RWND_LIMITED = 176,
	MEMINFO_DROPS = 8 * sizeof(uint32_t),
	ATTRIBUTE_UNIX_UID = 7,
};

/* Messages and attributes begin with their own length, and are padded to four bytes. */
static struct span take_body(struct bytes *bytes, size_t length, size_t header_size)
{
	const struct span body =
		bytes_take(bytes, length < header_size ? UINT64_MAX : length - header_size);

	bytes_take(bytes, MIN(NLMSG_ALIGN(length) - length, bytes->rest.length));
	return body;
}

static bool next_attribute(struct bytes *attributes, unsigned *type, struct span *value)
{
	struct nlattr header = { 0 };

	bytes_copy(attributes, &header, sizeof header);
	*type = header.nla_type;
	*value = take_body(attributes, header.nla_len, sizeof header);
	return !attributes->overran;
}

static bool copy_at(struct span value, size_t offset, void *out, size_t size)
{
	struct bytes bytes = { value, false };

	bytes_take(&bytes, offset);
	bytes_copy(&bytes, out, size);
	return !bytes.overran;
}

static void store_tcp_info(struct span info, struct socket_info *socket)
{
	uint32_t retransmits = 0;
	uint32_t ago_ms[3] = { 0 };
	uint64_t bytes[2] = { 0 };

	copy_at(info, TCP_INFO_LAST_DATA_SENT, ago_ms, sizeof ago_ms);
	socket->idle_ms = MIN(ago_ms[0], ago_ms[2]);
	socket->has_rtt = copy_at(info, TCP_INFO_RTT, &socket->rtt_us, sizeof socket->rtt_us);
	copy_at(info, TCP_INFO_TOTAL_RETRANS, &retransmits, sizeof retransmits);
	socket->has_counters = copy_at(info, TCP_INFO_BYTES_ACKED, bytes, sizeof bytes);
	socket->counters = (struct tcp_counters){ bytes[1], bytes[0], retransmits };
	socket->has_window_limited =
		copy_at(info, TCP_INFO_RWND_LIMITED, &socket->window_limited_us,
			sizeof socket->window_limited_us);
}

/* Fills an endpoint that is all zeros. */
static void set_endpoint(struct endpoint *endpoint, unsigned family, const uint32_t address[4],
			 uint16_t port)
{
	endpoint->port = ntohs(port);
	if (family == AF_INET) {
		endpoint->address.s6_addr32[2] = htonl(0xffff);
		endpoint->address.s6_addr32[3] = address[0];
	} else {
		memcpy(&endpoint->address, address, sizeof endpoint->address);
	}
}

/* A connection to one of the node's own addresses goes over the loopback interface too. */
static bool has_loopback_peer(const struct socket_info *socket)
{
	const struct in6_addr *peer = &socket->peer.address;

	return socket->peer.port &&
	       (IN6_IS_ADDR_LOOPBACK(peer) || IN6_ARE_ADDR_EQUAL(peer, &socket->local.address) ||
		(IN6_IS_ADDR_V4MAPPED(peer) && peer->s6_addr[12] == IN_LOOPBACKNET));
}

static uint64_t cookie_of(const uint32_t halves[2])
{
	return (uint64_t)halves[1] << 32 | halves[0];
}

static int parse_inet(struct bytes body, enum socket_protocol protocol, struct socket_info *socket)
{
	struct inet_diag_msg message = { 0 };
	struct span value;

	bytes_copy(&body, &message, sizeof message);
	if (body.overran)
		return -EBADMSG;
	*socket = (struct socket_info){
		.cookie = cookie_of(message.id.idiag_cookie),
		.inode = message.idiag_inode,
		.uid = message.idiag_uid,
		.has_uid = message.idiag_inode != 0,
		.protocol = protocol,
		.state = message.idiag_state,
		.receive_queue = message.idiag_rqueue,
		.send_queue = message.idiag_wqueue,
	};
	set_endpoint(&socket->local, message.idiag_family, message.id.idiag_src,
		     message.id.idiag_sport);
	set_endpoint(&socket->peer, message.idiag_family, message.id.idiag_dst,
		     message.id.idiag_dport);
	socket->is_loopback = has_loopback_peer(socket);
	for (unsigned type; next_attribute(&body, &type, &value);)
		if (type == INET_DIAG_INFO && protocol == PROTOCOL_TCP)
			store_tcp_info(value, socket);
		else if (type == INET_DIAG_SKMEMINFO)
			socket->has_drops =
				copy_at(value, MEMINFO_DROPS, &socket->drops, sizeof socket->drops);
	return DIAG_SOCKET;
}

static void store_unix_attribute(unsigned type, struct span value, struct socket_info *socket)
{
	struct bytes bytes = { value, false };

	if (type == UNIX_DIAG_NAME) {
		socket->path = value;
	} else if (type == UNIX_DIAG_PEER) {
		socket->peer_inode = bytes_u32(&bytes);
	} else if (type == UNIX_DIAG_RQLEN) {
		socket->receive_queue = bytes_u32(&bytes);
		socket->send_queue = bytes_u32(&bytes);
	} else if (type == UNIX_DIAG_MEMINFO) {
		copy_at(value, SK_MEMINFO_SNDBUF * sizeof(uint32_t), &socket->send_buffer,
			sizeof socket->send_buffer);
	} else if (type == ATTRIBUTE_UNIX_UID) {
		socket->uid = bytes_u32(&bytes);
		socket->has_uid = !bytes.overran;
	}
}

static int parse_unix(struct bytes body, struct socket_info *socket)
{
	struct unix_diag_msg message = { 0 };
	struct span value;

	bytes_copy(&body, &message, sizeof message);
	if (body.overran)
		return -EBADMSG;
	*socket = (struct socket_info){ .cookie = cookie_of(message.udiag_cookie),
					.inode = message.udiag_ino,
					.protocol = PROTOCOL_UNIX,
					.state = message.udiag_state };
	for (unsigned type; next_attribute(&body, &type, &value);)
		store_unix_attribute(type, value, socket);
	return DIAG_SOCKET;
}

/* Both the end of a dump and a refusal carry an errno. */
static int parse_end(struct bytes body)
{
	const int32_t error = (int32_t)bytes_u32(&body);

	return error < 0 && error > -4096 ? error : DIAG_DONE;
}

int sock_diag_next(struct span *datagram, enum socket_protocol protocol, struct socket_info *socket)
{
	struct bytes bytes = { *datagram, false };
	struct nlmsghdr header = { 0 };

	if (!datagram->length)
		return DIAG_EMPTY;
	bytes_copy(&bytes, &header, sizeof header);

	const struct bytes body = { take_body(&bytes, header.nlmsg_len, sizeof header), false };
	*datagram = bytes.rest;
	if (bytes.overran)
		return -EBADMSG;
	if (header.nlmsg_type == NLMSG_DONE || header.nlmsg_type == NLMSG_ERROR)
		return parse_end(body);
	if (header.nlmsg_type != SOCK_DIAG_BY_FAMILY && header.nlmsg_type != TCPDIAG_GETSOCK)
		return -EBADMSG;
	return protocol == PROTOCOL_UNIX ? parse_unix(body, socket)
					 : parse_inet(body, protocol, socket);
}

const char *endpoint_format(const struct endpoint *endpoint, char out[SOCKET_ADDRESS_SIZE])
{
	const uint8_t *bytes = endpoint->address.s6_addr;
	char address[INET6_ADDRSTRLEN];

	if (IN6_IS_ADDR_V4MAPPED(&endpoint->address))
		return string_printf(out, SOCKET_ADDRESS_SIZE, "%u.%u.%u.%u:%u", bytes[12],
				     bytes[13], bytes[14], bytes[15], endpoint->port);
	return string_printf(out, SOCKET_ADDRESS_SIZE, "[%s]:%u",
			     inet_ntop(AF_INET6, bytes, address, sizeof address), endpoint->port);
}

const char *socket_address(const struct socket_info *socket, char out[SOCKET_ADDRESS_SIZE])
{
	if (socket->protocol != PROTOCOL_UNIX)
		return endpoint_format(&socket->local, out);

	const size_t length = MIN(socket->path.length, SOCKET_ADDRESS_SIZE - 1);
	const bool is_abstract = length && !socket->path.at[0];

	for (size_t i = 0; i < length; i++)
		out[i] = (char)(is_abstract && !socket->path.at[i] ? '@' : socket->path.at[i]);
	out[length] = '\0';
	return out;
}
