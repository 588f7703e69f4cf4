/* What a descriptor is open on, and the kinds of lock on it. The numbers appear in recordings. */
#pragma once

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
