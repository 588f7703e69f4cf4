/* Who or what is at the other end of a pipe or socket, in words. */
#pragma once

#include "collect/sockets/socket_table.h"
#include "fds.h"

/* All zeros is a new one. It must outlast the work that it submits. */
struct peer_search {
	/* Of the tables that were noted since the last peers_ask(). */
	bool has_ends;
	bool has_named_pipes; /* which only the details tell from files */
	uint64_t sockets_mark;

	bool is_complete; /* every process that could be a peer has been walked */
	struct socket_table sockets;
	uint64_t read_mark;
	int64_t read_ns;
	int64_t cost_ns;
	bool is_reading;
};

/* In each update(): first for each table whose peers are wanted, and then once. */
void peers_note(struct peer_search *peers, const struct fd_table *table);
void peers_ask(struct peer_search *peers, struct provider_context *context);

/* With fds_generation(), it changes whenever a description may have. */
uint64_t peers_mark(const struct peer_search *peers);
/* Sets the note and FILE_PEER of a pipe or socket. */
int peers_describe(const struct peer_search *peers, const struct provider_context *context,
		   const struct fd_table *table, const struct descriptor *descriptor,
		   struct entity *file);
/* It can be used again. */
void peers_free(struct peer_search *peers);
