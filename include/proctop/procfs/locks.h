/* Parsers for the lines of /proc/locks, and for the "lock:" lines of /proc/PID/fdinfo. */
#pragma once

#include <sys/types.h>

#include "proctop/base/span.h"
#include "proctop/model/open_file.h"

/* The device is that of the superblock, as in mountinfo. On Btrfs, stat() gives another. */
struct file_id {
	uint64_t device;
	uint64_t inode;
};

struct file_lock {
	uint64_t number; /* in /proc/locks, a waiter has that of the lock that it waits for */
	bool is_waiting;
	bool is_write;
	enum lock_kind kind;
	/* Who took it, and may have ended since. -1 for an OFD lock; below 1 if it is not known. */
	pid_t pid;
	struct file_id file;
	uint64_t first; /* bytes */
	uint64_t last;	/* UINT64_MAX for the end of the file */
};

/* Takes a line of either file; false for any other line. */
bool lock_line_parse(struct span line, struct file_lock *lock);
/* Whether the one would have to wait for the other, if their owners differ. */
bool locks_conflict(const struct file_lock *a, const struct file_lock *b);

int file_id_compare(struct file_id a, struct file_id b);
