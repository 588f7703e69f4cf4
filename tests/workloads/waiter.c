/*
 * Waits in one way or another. It prints a line just before it does.
 *
 *   waiter flock|posix|ofd FILE...   locks each file in turn, then pauses; a line of input is
 *                                    awaited before each lock after the first
 *   waiter read|write|poll FD        blocks on a descriptor that it inherited
 *   waiter deadlock                  two threads take two mutexes in opposite orders
 *   waiter pool COUNT                a thread that alternates, beside so many that idle
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static pthread_mutex_t mutexes[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t barrier;

static void say_ready(void)
{
	check(printf("ready\n") > 0 && fflush(stdout) == 0, "printf");
}

static void lock(const char *kind, const char *path)
{
	const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	struct flock whole = { .l_type = F_WRLCK };

	check(fd >= 0, "open");
	if (strcmp(kind, "flock") == 0)
		check(flock(fd, LOCK_EX) == 0, "flock");
	else
		check(fcntl(fd, strcmp(kind, "ofd") == 0 ? F_OFD_SETLKW : F_SETLKW, &whole) == 0,
		      "fcntl");
}

static void use_descriptor(const char *verb, int fd)
{
	static char bytes[1 << 16];
	struct pollfd polled = { .fd = fd, .events = POLLIN };

	if (strcmp(verb, "poll") == 0)
		check(poll(&polled, 1, 1000000) >= 0, "poll");
	else if (strcmp(verb, "read") == 0)
		check(read(fd, bytes, sizeof bytes) >= 0, "read");
	else
		while (write(fd, bytes, sizeof bytes) > 0)
			continue;
}

static void *lock_both(void *first)
{
	pthread_mutex_t *own = first;

	pthread_mutex_lock(own);
	pthread_barrier_wait(&barrier);
	pthread_mutex_lock(own == mutexes ? &mutexes[1] : mutexes);
	return NULL;
}

static void *idle(void *unused)
{
	pthread_barrier_wait(&barrier);
	return unused;
}

static void deadlock(void)
{
	pthread_t threads[2];

	pthread_barrier_init(&barrier, NULL, 2);
	for (size_t i = 0; i < 2; i++)
		check(pthread_create(&threads[i], NULL, lock_both, &mutexes[i]) == 0,
		      "pthread_create");
	pthread_join(threads[0], NULL);
}

/* It sleeps for three times as long as it polls. */
static void pool(unsigned count)
{
	pthread_t thread;
	struct pollfd never[2] = { { .fd = -1 }, { .fd = -1 } };

	pthread_barrier_init(&barrier, NULL, count + 1);
	for (unsigned i = 0; i < count; i++)
		check(pthread_create(&thread, NULL, idle, NULL) == 0, "pthread_create");
	while (nanosleep(&(struct timespec){ .tv_nsec = 30000000 }, NULL) == 0)
		poll(never, 2, 10);
}

int main(int argc, char **argv)
{
	check(argc >= 2, "arguments");
	say_ready();
	if (strcmp(argv[1], "deadlock") == 0) {
		deadlock();
	} else if (argc == 3 && strcmp(argv[1], "pool") == 0) {
		pool((unsigned)strtoul(argv[2], NULL, 10));
	} else if (argc == 3 && argv[2][0] >= '0' && argv[2][0] <= '9') {
		use_descriptor(argv[1], (int)strtol(argv[2], NULL, 10));
	} else {
		for (int i = 2; i < argc; i++) {
			check(i == 2 || getchar() == '\n', "input");
			lock(argv[1], argv[i]);
		}
	}
	return pause();
}
