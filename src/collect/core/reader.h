/*
 * The scanner's reads of /proc. Even `stat` can hang, on a process that is stuck in exec, and so
 * can the node's files where FUSE serves them, as lxcfs does. So each read is announced, and a new
 * scanner can take over from one that stays in it too long.
 *
 * An abandoned scanner never returns from the read: it jumps to its exit. Whatever a scan owns
 * across a read must therefore be kept in the collector, and not on the stack. No provider's
 * function is on the stack then.
 */
#pragma once

#include <setjmp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/buffer.h"
#include "proctop/model/task.h"
#include "provider.h"

struct read_guard {
	/* Odd during a read. Whoever makes it even again owns the collector. */
	_Atomic uint64_t turn;
	_Atomic bool is_of_host;
	proc_file_set *stuck; /* the process's or the node's set of files that hang */
	proc_file_set file;   /* the bit of this one */
	bool is_last_scanner; /* nothing could take over from it, so it must not risk a read */
};

/* One scanning thread's own. */
struct reader {
	struct read_guard *guard;
	struct fd_cache *fd_cache;
	int proc_fd;
	struct buffer buffer;
	pid_t pid;	      /* of the last read; 0 for the node */
	proc_file_set *stuck; /* where that is the host's */
	proc_file_set file;
	jmp_buf abandoned;
};

/* Turns what is no plain file into text. It may use only its arguments. */
typedef int path_fetcher(int proc_fd, const char *path, struct buffer *into);

/*
 * `fetch` is NULL for a plain file. The text lasts until the next read. -EWOULDBLOCK where an
 * earlier read of the file still hangs.
 */
int reader_fetch(struct reader *reader, struct proc_entry *proc, enum proc_file file,
		 struct proc_path path, path_fetcher *fetch, struct span *text);

static inline int reader_read(struct reader *reader, struct proc_entry *proc, enum proc_file file,
			      struct proc_path path, struct span *text)
{
	return reader_fetch(reader, proc, file, path, NULL, text);
}

/* The same for a read of the host. `stuck` is the set of its owner's files that hang. */
int reader_read_host(struct reader *reader, proc_file_set *stuck, const struct quick_read *read,
		     struct span *text);

/* Takes the collector from a scanner that is still in read `turn`; false if it has moved on. */
bool read_guard_seize(struct read_guard *guard, uint64_t turn);
