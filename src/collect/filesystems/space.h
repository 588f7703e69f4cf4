/* The space and inodes of one mount. The read can hang for good. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In bytes and inodes, as df has them. */
struct space {
	uint64_t size;
	uint64_t used;
	uint64_t available; /* to an ordinary user */
	uint64_t inodes;    /* 0 where the file system has no fixed number */
	uint64_t inodes_free;
	bool is_read_only;
};

/*
 * -EXDEV where another mount hides the one with that id. With `in_child`, a process of its own
 * asks: no signal ends the wait for a FUSE server, and a thread in it would keep proctop from
 * exiting.
 */
int space_read(int proc_fd, const char *point, uint64_t mount_id, bool in_child,
	       struct space *space);
