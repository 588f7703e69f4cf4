#include "proctop/base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proctop/base/array.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"

/* Room for a name-service module, yet small enough for hundreds of stuck threads. */
#define STACK_BYTES ((size_t)512 * 1024)
#define SIGNAL_STACK_BYTES ((size_t)64 * 1024)

struct thread_launch {
	void *(*run)(void *);
	void *argument;
};

void thread_add_signal_stack(void)
{
	static char stack[SIGNAL_STACK_BYTES];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
}

/* The signal stack has pages of its own, which take no memory until a handler runs. */
static void *run_launched(void *argument)
{
	const struct thread_launch launch = *(struct thread_launch *)argument;
	char *stack = mmap(NULL, SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	stack_t before = { .ss_flags = SS_DISABLE };

	free(argument);
	if (stack == MAP_FAILED)
		return launch.run(launch.argument);
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = SIGNAL_STACK_BYTES }, &before);
	launch.run(launch.argument);
	sigaltstack(&before, NULL); /* a sanitizer frees the one that it finds at the end */
	munmap(stack, SIGNAL_STACK_BYTES);
	return NULL;
}

static int create_thread(struct thread_launch *launch)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t blocked;
	sigset_t before;

	/* A fault must still reach the handler that restores the terminal. */
	sigfillset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sigdelset(&blocked, faults[i]);

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	const int result = pthread_create(&thread, &attributes, run_launched, launch);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return -result;
}

int thread_start(void *(*run)(void *), void *argument)
{
	struct thread_launch *launch = malloc(sizeof *launch);

	if (!launch)
		return -ENOMEM;
	*launch = (struct thread_launch){ run, argument };

	const int result = create_thread(launch);
	if (result < 0)
		free(launch);
	return result;
}

int thread_start_holding(void *(*run)(void *), void *argument, struct refcount *refs)
{
	refcount_hold(refs);

	const int result = thread_start(run, argument);
	if (result < 0)
		refcount_drop(refs);
	return result;
}

pid_t thread_id(void)
{
	return (pid_t)syscall(SYS_gettid);
}

bool thread_is_runnable(pid_t tid)
{
	char path[48];
	char stat[1024];

	string_printf(path, sizeof path, "/proc/self/task/%d/stat", tid);
	file_read_value(AT_FDCWD, path, stat, sizeof stat);

	const char *name_end = strrchr(stat, ')');
	return name_end && strncmp(name_end, ") R", 3) == 0;
}

int wakeup_open(void)
{
	const int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	return fd < 0 ? -errno : fd;
}

void wakeup_signal(int fd)
{
	eventfd_write(fd, 1);
}

bool wakeup_clear(int fd)
{
	eventfd_t count;

	return eventfd_read(fd, &count) == 0;
}

static void *run_async_call(void *argument)
{
	struct async_call *call = argument;

	call->run(call);
	atomic_store(&call->done, true);
	wakeup_signal(call->done_fd);
	async_call_drop(call);
	return NULL;
}

int async_call_start(struct async_call *call)
{
	refcount_init(&call->refs);
	refcount_hold(&call->refs);
	atomic_init(&call->done, false);
	call->done_fd = wakeup_open();

	const int result = call->done_fd < 0 ? call->done_fd : thread_start(run_async_call, call);
	if (result < 0) {
		file_close(call->done_fd);
		call->destroy(call);
	}
	return result;
}

bool async_call_is_done(struct async_call *call)
{
	return atomic_load(&call->done);
}

bool async_call_await(struct async_call *call, int64_t patience_ns)
{
	const int64_t deadline_ns = clock_now_ns() + patience_ns;

	while (!async_call_is_done(call) && clock_now_ns() < deadline_ns)
		file_await(call->done_fd, clock_ms_until(deadline_ns));
	return async_call_is_done(call);
}

void async_call_join(struct async_call *call)
{
	while (!async_call_is_done(call))
		file_await(call->done_fd, -1);
}

void async_call_keep(struct async_call *call)
{
	(void)call;
}

void async_call_drop(struct async_call *call)
{
	if (!call || !refcount_drop(&call->refs))
		return;
	file_close(call->done_fd);
	call->destroy(call);
}
