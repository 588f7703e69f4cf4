#include "socket_table.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "proctop/base/error.h"
#include "proctop/base/file.h"

enum {
	DATAGRAM_SIZE = 32768, /* the most that the kernel puts in one */
	SLOTS_IN_A_LINE = 64 / sizeof(struct socket_slot),
	SHOW_UNIX_UID = 0x40, /* since Linux 5.3 */
	/* No process holds a socket in the other states, and a busy server has many of those. */
	HELD_STATES = ((1 << SOCKET_STATE_COUNT) - 1) &
		      ~(1 | 1 << SOCKET_SYN_RECEIVED | 1 << SOCKET_TIME_WAIT),
};

struct diag_request {
	struct nlmsghdr header;
	union {
		struct inet_diag_req tcp;
		struct inet_diag_req_v2 udp;
		struct unix_diag_req local;
	};
};

/* The kernel logs a warning for any byte beyond the body. */
#define REQUEST(type, member, ...)                                                                 \
	((struct diag_request){                                                                    \
		.header = { .nlmsg_len = NLMSG_LENGTH(sizeof(((struct diag_request *)0)->member)), \
			    .nlmsg_type = (type),                                                  \
			    .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },                           \
		.member = { __VA_ARGS__ } })

/* The older request for TCP lists both families in one walk of the kernel's large hash table. */
static struct diag_request request_for(enum socket_protocol protocol, uint8_t family)
{
	if (protocol == PROTOCOL_TCP)
		return REQUEST(TCPDIAG_GETSOCK, tcp, .idiag_family = family,
			       .idiag_ext = 1 << (INET_DIAG_INFO - 1), .idiag_states = HELD_STATES);
	if (protocol == PROTOCOL_UDP)
		return REQUEST(SOCK_DIAG_BY_FAMILY, udp, .sdiag_family = family,
			       .sdiag_protocol = IPPROTO_UDP,
			       .idiag_ext = 1 << (INET_DIAG_SKMEMINFO - 1),
			       .idiag_states = HELD_STATES);
	return REQUEST(SOCK_DIAG_BY_FAMILY, local, .sdiag_family = family,
		       .udiag_states = HELD_STATES,
		       .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN |
				     UDIAG_SHOW_MEMINFO | SHOW_UNIX_UID);
}

/* Returns DIAG_EMPTY if the dump goes on. */
static int add_datagram(struct socket_table *table, struct span datagram,
			enum socket_protocol protocol)
{
	struct socket_info socket;
	int reply;

	while ((reply = sock_diag_next(&datagram, protocol, &socket)) == DIAG_SOCKET) {
		if (socket.path.length)
			buffer_add_span(&table->paths, socket.path);
		if (table->paths.failed || !ARRAY_PUSH(&table->all, socket))
			return -ENOMEM;
	}
	return reply;
}

static int dump_family(struct socket_table *table, enum socket_protocol protocol, uint8_t family)
{
	const struct diag_request request = request_for(protocol, family);
	const int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	int reply =
		fd < 0 || send(fd, &request, request.header.nlmsg_len, 0) < 0 ? -errno : DIAG_EMPTY;
	char datagram[DATAGRAM_SIZE];

	while (reply == DIAG_EMPTY) {
		const ssize_t length = recv(fd, datagram, sizeof datagram, 0);

		reply = length < 0 ? -errno
				   : add_datagram(table, (struct span){ datagram, (size_t)length },
						  protocol);
	}
	file_close(fd);
	return MIN(reply, 0);
}

static int dump_protocol(struct socket_table *table, enum socket_protocol protocol)
{
	if (protocol != PROTOCOL_UDP)
		return dump_family(table, protocol, protocol == PROTOCOL_UNIX ? AF_UNIX : AF_INET);

	const int result = dump_family(table, protocol, AF_INET);
	const int of_ipv6 = result < 0 ? result : dump_family(table, protocol, AF_INET6);

	return of_ipv6 == -ENOENT ? result : of_ipv6; /* a kernel may lack IPv6 */
}

static uint64_t hash_endpoint(uint64_t hash, const struct endpoint *endpoint)
{
	uint64_t halves[2];

	memcpy(halves, &endpoint->address, sizeof halves);
	return hash_mix(hash_mix(hash_mix(hash, halves[0]), halves[1]), endpoint->port);
}

static uint64_t hash_endpoints(enum socket_protocol protocol, const struct endpoint *local,
			       const struct endpoint *peer)
{
	return hash_endpoint(hash_endpoint(protocol + 1, local), peer);
}

/* 0 where the socket has no such key. */
static uint64_t key_of(const struct socket_info *socket, enum socket_key by)
{
	if (by != BY_ENDPOINTS)
		return by == BY_COOKIE ? socket->cookie : socket->inode;
	return socket->peer.port ? hash_endpoints(socket->protocol, &socket->local, &socket->peer)
				 : 0;
}

/* The slot that has the key, or the empty one where it belongs. */
static struct socket_slot *slot_for(const struct socket_table *table, enum socket_key by,
				    uint64_t key)
{
	const size_t size = table->slots.count / SOCKET_KEY_COUNT;
	struct socket_slot *slots = &table->slots.items[by * size];
	/* Inodes and cookies are mostly asked for in order, so neighbours share a cache line. */
	size_t at = (hash_mix(0, key / SLOTS_IN_A_LINE) * SLOTS_IN_A_LINE + key % SLOTS_IN_A_LINE) &
		    (size - 1);

	while (slots[at].place &&
	       (slots[at].tag != (uint32_t)key ||
		(by != BY_INODE && key_of(&table->all.items[slots[at].place - 1], by) != key)))
		at = (at + 1) & (size - 1);
	return &slots[at];
}

static const struct socket_info *find(const struct socket_table *table, enum socket_key by,
				      uint64_t key)
{
	const uint32_t place = key && table->slots.count ? slot_for(table, by, key)->place : 0;

	return place ? &table->all.items[place - 1] : NULL;
}

static void add_to_index(struct socket_table *table, enum socket_key by, uint32_t index)
{
	const uint64_t key = key_of(&table->all.items[index], by);

	if (key)
		*slot_for(table, by, key) = (struct socket_slot){ (uint32_t)key, index + 1 };
}

/* A dump goes on from its place in a list that changes meanwhile, so it can repeat a socket. */
static int build_indexes(struct socket_table *table)
{
	size_t size = 1;
	size_t path_at = 0;
	uint32_t kept = 0;

	while (size <= 2 * table->all.count)
		size *= 2;
	if (!ARRAY_RESERVE(&table->slots, SOCKET_KEY_COUNT * size))
		return -ENOMEM;
	table->slots.count = SOCKET_KEY_COUNT * size;
	memset(table->slots.items, 0, table->slots.count * sizeof table->slots.items[0]);
	for (size_t i = 0; i < table->all.count; i++) {
		struct socket_info *socket = &table->all.items[i];

		if (socket->path.length)
			socket->path.at = table->paths.bytes + path_at;
		path_at += socket->path.length;
		if (find(table, BY_COOKIE, socket->cookie))
			continue;
		if (kept < i)
			table->all.items[kept] = *socket;
		add_to_index(table, BY_COOKIE, kept);
		add_to_index(table, BY_INODE, kept++);
	}
	table->all.count = kept;
	return 0;
}

/* Only then can a connection be on loopback without its addresses showing it. */
static bool uses_several_addresses(const struct socket_table *table)
{
	const struct in6_addr *first = NULL;

	for (size_t i = 0; i < table->all.count; i++) {
		const struct socket_info *socket = &table->all.items[i];

		if (!socket->peer.port || socket->is_loopback)
			continue;
		first = first ? first : &socket->local.address;
		if (!IN6_ARE_ADDR_EQUAL(first, &socket->local.address))
			return true;
	}
	return false;
}

static void pair_ends(struct socket_table *table)
{
	for (uint32_t i = 0; i < table->all.count; i++)
		add_to_index(table, BY_ENDPOINTS, i);
	for (size_t i = 0; i < table->all.count; i++) {
		struct socket_info *socket = &table->all.items[i];

		if (!socket->peer.port || socket->peer_inode)
			continue;

		const uint64_t key =
			hash_endpoints(socket->protocol, &socket->peer, &socket->local);
		const uint32_t place = slot_for(table, BY_ENDPOINTS, key)->place;
		if (!place)
			continue;

		struct socket_info *peer = &table->all.items[place - 1];
		socket->peer_inode = peer->inode;
		peer->peer_inode = socket->inode;
		socket->is_loopback = peer->is_loopback = true;
	}
}

int socket_table_index(struct socket_table *table, bool wants_peers)
{
	const int result = build_indexes(table);

	if (result == 0 && (wants_peers || uses_several_addresses(table)))
		pair_ends(table);
	return result;
}

int socket_table_read(struct socket_table *table, unsigned protocols)
{
	int result = 0;

	table->all.count = table->slots.count = 0;
	buffer_clear(&table->paths);
	for (enum socket_protocol each = 0; each < PROTOCOL_COUNT && result == 0; each++) {
		table->results[each] =
			protocols & PROTOCOL_BIT(each) ? dump_protocol(table, each) : 0;
		if (error_is_shortage(table->results[each]))
			result = table->results[each];
	}
	if (result == 0)
		result = socket_table_index(table, !(protocols & WITHOUT_PEERS));
	if (result < 0)
		table->all.count = 0;
	return result;
}

void socket_table_free(struct socket_table *table)
{
	free(table->all.items);
	free(table->slots.items);
	buffer_free(&table->paths);
	*table = (struct socket_table){ 0 };
}

const struct socket_info *socket_table_find(const struct socket_table *table, uint64_t inode)
{
	return inode <= UINT32_MAX ? find(table, BY_INODE, inode) : NULL;
}

const struct socket_info *socket_table_find_cookie(const struct socket_table *table,
						   uint64_t cookie)
{
	return find(table, BY_COOKIE, cookie);
}

const char *socket_peer_address(const struct socket_table *table, const struct socket_info *socket,
				char out[SOCKET_ADDRESS_SIZE])
{
	const struct socket_info *peer = socket_table_find(table, socket->peer_inode);

	out[0] = '\0';
	if (socket->protocol == PROTOCOL_UNIX)
		return peer ? socket_address(peer, out) : out;
	return socket->peer.port ? endpoint_format(&socket->peer, out) : out;
}
