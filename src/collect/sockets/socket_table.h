/*
 * Every user's sockets in proctop's own network namespace, from sock_diag. It needs no privilege.
 * The kernel may load a module to answer, so a table is read on the pool.
 */
#pragma once

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"
#include "proctop/procfs/sock_diag.h"

#define PROTOCOL_BIT(protocol) (1U << (protocol))
#define ALL_PROTOCOLS (PROTOCOL_BIT(PROTOCOL_COUNT) - 1)

/* Beside those: `peer_inode` is not needed. */
#define WITHOUT_PEERS PROTOCOL_BIT(PROTOCOL_COUNT)

enum socket_key {
	BY_COOKIE,
	BY_INODE,
	BY_ENDPOINTS,
	SOCKET_KEY_COUNT,
};

struct socket_slot {
	uint32_t tag;	/* the key's low half, which is all of an inode */
	uint32_t place; /* in `all`, plus one; 0 for an empty slot */
};

/* All zeros is an empty one. */
struct socket_table {
	ARRAY_OF(struct socket_info) all;
	int results[PROTOCOL_COUNT]; /* of each protocol that was asked for: 0 or a negative errno
				      */
	struct buffer paths;
	/* A hash table for each key, one after the other. */
	ARRAY_OF(struct socket_slot) slots;
};

/*
 * Replaces the table, at a cost of about 1 ms and 0.7 us a socket. Fails only for lack of memory
 * or descriptors; a protocol that the kernel does not list has its reason in `results`.
 */
int socket_table_read(struct socket_table *table, unsigned protocols);
/* The last step of that, once `all` and `paths` are filled. */
int socket_table_index(struct socket_table *table, bool wants_peers);
void socket_table_free(struct socket_table *table);

/* NULL for a socket of another protocol or network namespace, and for TCP that is not in use. */
const struct socket_info *socket_table_find(const struct socket_table *table, uint64_t inode);
const struct socket_info *socket_table_find_cookie(const struct socket_table *table,
						   uint64_t cookie);

/* The other end, as socket_address() spells it; "" where there is none, or it has no name. */
const char *socket_peer_address(const struct socket_table *table, const struct socket_info *socket,
				char out[SOCKET_ADDRESS_SIZE]);
