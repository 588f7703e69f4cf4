/* The node's tables that name blockers. Each is read only when a wait needs it. */
#pragma once

#include "collect/core/provider.h"
#include "collect/sockets/socket_table.h"
#include "proctop/procfs/locks.h"

typedef ARRAY_OF(struct file_lock) file_lock_array;

enum node_table {
	NODE_LOCKS,
	NODE_SOCKETS,
	NODE_TABLE_COUNT,
};

struct kinship {
	pid_t parent;
	pid_t child;
};

/* All zeros is an empty one. */
struct node_tables {
	struct work *reads[NODE_TABLE_COUNT];
	int64_t read_ns[NODE_TABLE_COUNT];
	file_lock_array
		locks; /* the lines of /proc/locks that are waiters, each after its holder */
	struct socket_table sockets;
	ARRAY_OF(struct kinship) children; /* by parent, and then by PID */
	uint64_t children_in;		   /* the sample */
};

/* Whether the table was read at that time or later. If not, a read starts on the pool. */
bool node_tables_ask(struct node_tables *tables, struct provider_context *context,
		     enum node_table table, int64_t as_of_ns);

struct child_list {
	const struct kinship *items;
	size_t count;
};

/* Those that have not ended. */
struct child_list node_tables_children(struct node_tables *tables,
				       const struct provider_context *context, pid_t parent);

/* Frees the tables, and leaves them empty. Reads may still be under way. */
void node_tables_clear(struct node_tables *tables);
