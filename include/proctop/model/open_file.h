/* What a descriptor is open on, and the kinds of lock on it. The numbers appear in recordings. */
#pragma once

#include "proctop/model/value.h"

enum fd_kind {
	FD_KIND_PATH, /* it has a path, and its file system was not asked for more */
	FD_KIND_REGULAR,
	FD_KIND_DIRECTORY,
	FD_KIND_DEVICE,
	FD_KIND_PIPE, /* named or not */
	FD_KIND_SOCKET,
	FD_KIND_MEMFD,
	FD_KIND_OTHER, /* an eventfd, an epoll, a namespace */
	FD_KIND_COUNT,
};

enum lock_kind {
	LOCK_KIND_FLOCK,
	LOCK_KIND_POSIX, /* fcntl() or lockf() */
	LOCK_KIND_OFD,
	LOCK_KIND_LEASE,
	LOCK_KIND_COUNT,
};

/* FILE_LOCKS has two bits for each kind. */
#define LOCK_BIT(kind, is_write) (1U << (2 * (kind) + (is_write)))

/*
 * In LIST_FILES the processes are in rising order of PID. Each has a head, with this number, and
 * then its descriptors in rising order.
 */
#define FILE_HEAD (-1)

/* FILE_STATE and FILESYSTEM_STATE hold a status as a number that will not change. */
unsigned status_to_state(enum status status);
enum status status_from_state(uint64_t state);
