#include "pidfds.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proctop/base/file.h"
#include "proctop/base/thread.h"

/* Spelt out, as few headers have them yet. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

struct pidfd_answer {
	uint64_t mask;
	uint64_t cgroup_id;
	uint32_t ids[11];
	int32_t wait_status;
};

#define GET_INFO _IOWR(0xFF, 11, struct pidfd_answer)
#define INFO_EXIT 0x8U
#define OF_THREAD O_EXCL

enum {
	REAPED_WITHIN_MS = 1000
};

void pidfds_free(struct pidfds *pidfds)
{
	for (size_t i = 0; i < pidfds->all.count; i++)
		file_close(pidfds->all.items[i].fd);
	free(pidfds->all.items);
	pidfds->all.items = NULL;
	pidfds->all.count = pidfds->all.capacity = 0;
}

/* -EAGAIN until the process has been reaped. */
static int read_status(int fd)
{
	struct pidfd_answer answer = { .mask = INFO_EXIT };

	if (ioctl(fd, GET_INFO, &answer))
		return -errno;
	return answer.mask & INFO_EXIT ? answer.wait_status & UINT16_MAX : -EAGAIN;
}

void pidfds_add(struct pidfds *pidfds, struct task_id process)
{
	if (pidfds->are_useless)
		return;

	const int fd = (int)syscall(SYS_pidfd_open, process.pid, 0);
	if (fd < 0) {
		pidfds->are_useless = errno == ENOSYS || errno == EPERM;
		return;
	}

	const int answer = pidfds->all.count ? 0 : read_status(fd);
	pidfds->are_useless = answer == -ENOTTY || answer == -EINVAL;
	if (pidfds->are_useless ||
	    !ARRAY_PUSH(&pidfds->all, ((struct pidfd){ process.pid, fd, process.start_ns })))
		close(fd);
}

static int compare_processes(const void *left, const void *right)
{
	const struct pidfd *a = left;
	const struct pidfd *b = right;

	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->start_ns, b->start_ns);
}

int pidfds_take_status(struct pidfds *pidfds, struct task_id process)
{
	const struct pidfd key = { .pid = process.pid, .start_ns = process.start_ns };
	struct pidfd *found = ARRAY_FIND(&pidfds->all, &key, compare_processes);

	if (!found || found->fd < 0)
		return -ENOENT;

	const int status = read_status(found->fd);
	close(found->fd);
	found->fd = -1;
	return status;
}

void pidfds_tidy(struct pidfds *pidfds)
{
	size_t kept = 0;

	for (size_t i = 0; i < pidfds->all.count; i++)
		if (pidfds->all.items[i].fd >= 0)
			pidfds->all.items[kept++] = pidfds->all.items[i];
	pidfds->all.count = kept;
	ARRAY_SORT(&pidfds->all, compare_processes);
}

static void *open_own(void *fd)
{
	*(int *)fd = (int)syscall(SYS_pidfd_open, thread_id(), OF_THREAD);
	return NULL;
}

bool pidfds_work(void)
{
	struct pollfd ended = { .fd = -1 }; /* it hangs up once the thread has been reaped */
	pthread_t thread;

	if (pthread_create(&thread, NULL, open_own, &ended.fd) || pthread_join(thread, NULL))
		return false;

	const bool works = ended.fd >= 0 && poll(&ended, 1, REAPED_WITHIN_MS) > 0 &&
			   read_status(ended.fd) >= 0;
	file_close(ended.fd);
	return works;
}
