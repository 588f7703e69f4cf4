/*
 * stalled_mount FOLDER COUNT: starts processes whose mmap lock is really held, as on a stalled
 * network file system, and prints their PIDs. It needs root, and mounts in a namespace of its own.
 *
 * It serves a FUSE file. In each child, one thread faults on a page of it. The kernel lets go of
 * the lock for the first try, so that one fails; the second is never answered. The main thread then
 * queues for the lock as a writer, which keeps all readers out. Nor is statfs() ever answered.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "check.h"

enum {
	SLOT_SIZE = 1 << 16, /* a child's part of the file; no page is larger */
	SLOT_COUNT = 1024,
	FILE_NODE = 2,
};

union answer {
	struct fuse_init_out init;
	struct fuse_entry_out entry;
	struct fuse_attr_out attr;
	struct fuse_open_out open;
};

/* Its size, or 0 for what we do not serve. */
static size_t compose(uint32_t opcode, union answer *answer)
{
	const struct fuse_attr file = { .ino = FILE_NODE,
					.size = (uint64_t)SLOT_COUNT * SLOT_SIZE,
					.mode = S_IFREG | 0400,
					.nlink = 1 };

	switch (opcode) {
	case FUSE_INIT:
		answer->init = (struct fuse_init_out){ .major = 7, .minor = 22, .max_write = 4096 };
		return FUSE_COMPAT_22_INIT_OUT_SIZE;
	case FUSE_LOOKUP:
		answer->entry = (struct fuse_entry_out){ .nodeid = FILE_NODE, .attr = file };
		return sizeof answer->entry;
	case FUSE_GETATTR:
		answer->attr = (struct fuse_attr_out){ .attr = file };
		return sizeof answer->attr;
	case FUSE_OPEN:
		answer->open = (struct fuse_open_out){ .open_flags = FOPEN_KEEP_CACHE };
		return sizeof answer->open;
	default:
		return 0;
	}
}

static void serve(int device)
{
	struct {
		struct fuse_in_header header;
		struct fuse_read_in read;
		char rest[4 * FUSE_MIN_READ_BUFFER];
	} request;
	bool was_tried[SLOT_COUNT] = { false };
	union answer answer;

	while (read(device, &request, sizeof request) > 0) {
		const uint32_t opcode = request.header.opcode;
		const size_t size = compose(opcode, &answer);
		struct fuse_out_header header = { (uint32_t)(sizeof header + size),
						  size ? 0 : -ENOSYS, request.header.unique };
		const struct iovec parts[] = { { &header, sizeof header }, { &answer, size } };

		if (opcode == FUSE_FORGET || opcode == FUSE_BATCH_FORGET || opcode == FUSE_STATFS ||
		    (opcode == FUSE_READ && was_tried[request.read.offset / SLOT_SIZE]))
			continue;
		if (opcode == FUSE_READ)
			was_tried[request.read.offset / SLOT_SIZE] = true;
		check(writev(device, parts, 2) > 0 || errno == ENOENT, "writev");
	}
}

/* Older kernels give up after the first try; the return from this repeats the access. */
static void try_again(int signal_number)
{
	(void)signal_number;
}

static void *fault(void *address)
{
	(void)signal(SIGBUS, try_again);
	_exit(*(const volatile char *)address);
}

static void get_stuck(long slot)
{
	char *mapped = mmap(NULL, SLOT_SIZE, PROT_READ, MAP_PRIVATE,
			    open("file", O_RDONLY | O_CLOEXEC), slot * SLOT_SIZE);
	pthread_t thread;

	check(mapped != MAP_FAILED && slot < SLOT_COUNT, "mmap");
	check(!pthread_create(&thread, NULL, fault, mapped), "pthread_create");
	/* Newer kernels may lock only that mapping for a fault, so it is the one to change. */
	for (int access = PROT_WRITE;; access ^= PROT_WRITE, usleep(10000))
		mprotect(mapped, SLOT_SIZE, PROT_READ | access);
}

int main(int argc, char **argv)
{
	const int device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	char options[80];

	check(argc == 3 && device >= 0, "/dev/fuse");
	(void)snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0",
		       device);
	check(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
		      !mount("stalled", argv[1], "fuse", 0, options),
	      "mount");
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
		const pid_t child = fork();

		check(child >= 0, "fork");
		if (!child) {
			close(device); /* so that the mount fails, and frees them, when we end */
			check(!chdir(argv[1]), "chdir");
			get_stuck(left);
		}
		dprintf(STDOUT_FILENO, "%d%c", child, left > 1 ? ' ' : '\n');
	}
	serve(device);
	return 0;
}
