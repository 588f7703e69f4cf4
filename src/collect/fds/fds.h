/*
 * The walk over descriptors, for every provider that needs one. Such a provider asks in its
 * update(), and comes before this one in the list. It gets what is known at once; a walk that is
 * due starts on the pool, within 2% of a CPU for all together, and update() is called again when
 * that has ended. What is returned lasts until the end of that pass's publish().
 */
#pragma once

#include "collect/core/provider.h"
#include "fd_table.h"

struct fd_request {
	/*
	 * The table must hold at this time: it was read then or later, or the process has not run
	 * since it was read. Not after the sample's time. With 0, any table will do.
	 */
	int64_t as_of_ns;
	/* Offsets, sizes and locks, and the ids of files and named pipes. It costs three times
	 * more. */
	bool wants_details;
	/* Others can delete or extend a sleeper's files. Then only a read that late will do. */
	bool distrusts_sleep;
	bool is_urgent; /* it is in sight, or something waits for it */
};

struct fd_answer {
	const struct fd_table *table; /* NULL unless the status is a known one */
	/* Stale where the table is older than was asked; otherwise the table's, pending or blocked.
	 */
	enum status status;
};

/* The process must have a record. A table that nobody has asked for in a minute is dropped. */
struct fd_answer fds_ask(const struct provider_context *asking, struct proc_entry *proc,
			 struct fd_request request);
/* Asks for every process. False while a walk that does not hang is still owed. */
bool fds_ask_all(const struct provider_context *asking, struct fd_request request);

struct fd_holder {
	const struct fd_table *table; /* it names the process */
	const struct descriptor *descriptor;
};

/* The oldest process first, so a parent is before those that inherited from it. */
struct fd_holders {
	const struct fd_holder *items;
	size_t count;
};

/* Who has a socket, a pipe or a file open, by the tables that have been read. It starts no walk. */
struct fd_holders fds_holders(const struct provider_context *asking, struct file_id id);
/* Steps whenever a table is replaced or dropped. */
uint64_t fds_generation(const struct provider_context *asking);
