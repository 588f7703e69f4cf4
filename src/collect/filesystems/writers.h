/* Which file systems a process writes to, by the files that it has open for writing. */
#pragma once

#include "collect/core/provider.h"

enum {
	WRITTEN_LIMIT = 6
};

/* A process's state. It may hold each file only for a moment, so they are remembered. */
struct written {
	uint64_t devices[WRITTEN_LIMIT]; /* the latest first; 0 for none */
	int64_t seen_ns[WRITTEN_LIMIT];
	int64_t read_ns; /* of the last table that was looked at */
	unsigned reads;
};

/* Brings `written` and the process's TEXT_WRITES_TO up to date. */
void written_update(struct written *written, struct provider_context *context,
		    struct proc_entry *proc);
