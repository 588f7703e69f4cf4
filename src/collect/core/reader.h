/*
 * The scanner's reads of /proc. Even `stat` can hang, on a process that is stuck in exec, and so
 * can the node's files where FUSE serves them, as lxcfs does. So each read is announced, and a new
 * scanner can take over from one that stays in it too long.
 *
 * An abandoned scanner never returns from the read: it jumps to its exit. Whatever a scan owns
 * across a read must therefore be kept in the collector, and not on the stack.
 */
#pragma once

#include <setjmp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "proc_table.h"
#include "proctop/base/buffer.h"
#include "proctop/model/task.h"

/* /proc/stat has a line for each CPU and a number for each interrupt. */
#define HOST_FILE_LIMIT ((size_t)16 << 20)

struct read_guard {
	/* Odd during a read. Whoever makes it even again owns the collector. */
	_Atomic uint64_t turn;
	_Atomic bool is_of_host;
	uint32_t *stuck;      /* the process's or the node's set of files that hang */
	uint32_t file;	      /* the bit of this one */
	bool is_last_scanner; /* nothing could take over from it, so it must not risk a read */
};

/* One scanning thread's own. */
struct reader {
	struct read_guard *guard;
	struct fd_cache *fd_cache;
	int proc_fd;
	struct buffer buffer;
	pid_t pid; /* of the last read; 0 for the node */
	uint32_t file;
	jmp_buf abandoned;
};

struct proc_path {
	char text[64];
	pid_t pid;
	pid_t tid;
};

/* "PID/name", or "PID/task/TID/name" where tid is not 0. */
struct proc_path proc_path(pid_t pid, pid_t tid, const char *name);

/* Whether the directory of a process, or of its thread, is gone. */
bool proc_has_ended(int proc_fd, pid_t pid, pid_t tid);

/* The text lasts until the next read. -EWOULDBLOCK where an earlier one still hangs. */
int reader_read(struct reader *reader, struct proc_entry *proc, enum proc_file proc_file,
		struct proc_path path, struct span *text);

/* The same for a file of the whole node, which is the bit `file` of `stuck`. */
int reader_read_host(struct reader *reader, uint32_t *stuck, uint32_t file, const char *path,
		     struct span *text);

/*
 * The same for anything else that may hang. `call` may use only `scratch`, descriptors that outlive
 * the thread group, and its context, which must be on the caller's stack and own nothing.
 */
int reader_call_host(struct reader *reader, uint32_t *stuck, uint32_t file,
		     void (*call)(void *context, struct buffer *scratch), void *context);

/* Takes the collector from a scanner that is still in read `turn`; false if it has moved on. */
bool read_guard_seize(struct read_guard *guard, uint64_t turn);
