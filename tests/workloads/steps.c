/*
 * steps STEP NUMBER...: a command that uses known amounts, and then ends.
 *
 *	hold MIB	touches that much memory, in small pages
 *	free 0		gives the last such memory back
 *	write MIB	writes to that much of it again, which copies what a fork has left shared
 *	churn MS	for that long, takes and gives back 4 MiB over and over
 *	huge MIB	touches that much of the hugetlb pool
 *	sleep MS
 *	burn MS		uses that much CPU time
 *	copy MIB	reads so much from /dev/zero, and writes half of it to /dev/null
 *	fork N		N children do the remaining steps too, and are waited for
 *	meet 0		waits until all processes of the last fork have come this far
 *	listen MS	prints "ready", then each signal's number, until none has come for that long
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

struct memory {
	char *start;
	size_t size;
};

static void touch(volatile char *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += (size_t)sysconf(_SC_PAGESIZE))
		bytes[at] = 1;
}

static struct memory hold(size_t size, int flags)
{
	char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
			   -1, 0);

	if (bytes == MAP_FAILED)
		_exit(1);
	madvise(bytes, size, MADV_NOHUGEPAGE);
	touch(bytes, size);
	return (struct memory){ bytes, size };
}

static void churn(long ms)
{
	for (; ms > 0; ms -= 20) {
		munmap(hold(4 * MIB, 0).start, 4 * MIB);
		usleep(20000);
	}
}

static long cpu_ms(void)
{
	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

static void burn(long ms)
{
	for (const long end = cpu_ms() + ms; cpu_ms() < end;)
		continue;
}

static void copy(long mebibytes)
{
	const int from = open("/dev/zero", O_RDONLY | O_CLOEXEC);
	const int to = open("/dev/null", O_WRONLY | O_CLOEXEC);
	char block[MIB / 16];

	for (long i = 0; i < 16 * mebibytes; i++)
		if (read(from, block, sizeof block) < 0 || write(to, block, sizeof block / 2) < 0)
			_exit(1);
}

/* Returns a barrier for the parent and the children. */
static pthread_barrier_t *fork_children(long count)
{
	pthread_barrierattr_t shared;
	pthread_barrier_t *barrier = mmap(NULL, sizeof *barrier, PROT_READ | PROT_WRITE,
					  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (barrier == MAP_FAILED || pthread_barrierattr_init(&shared) ||
	    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED) ||
	    pthread_barrier_init(barrier, &shared, (unsigned)count + 1))
		_exit(1);
	while (count-- && fork() > 0)
		continue;
	return barrier;
}

static void listen_for(long ms)
{
	const struct timespec silence = { ms / 1000, ms % 1000 * 1000000 };
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	dprintf(STDOUT_FILENO, "ready %d\n", getpid());
	for (int number = sigwaitinfo(&all, NULL); number > 0;
	     number = sigtimedwait(&all, NULL, &silence))
		dprintf(STDOUT_FILENO, "%d\n", number);
}

int main(int argc, char **argv)
{
	struct memory held = { 0 };
	pthread_barrier_t *barrier = NULL;

	for (int i = 1; i + 1 < argc; i += 2) {
		const long number = strtol(argv[i + 1], NULL, 10);

		if (strcmp(argv[i], "hold") == 0)
			held = hold((size_t)number * MIB, 0);
		else if (strcmp(argv[i], "huge") == 0)
			held = hold((size_t)number * MIB, MAP_HUGETLB);
		else if (strcmp(argv[i], "write") == 0)
			touch(held.start, held.size ? (size_t)number * MIB : 0);
		else if (strcmp(argv[i], "churn") == 0)
			churn(number);
		else if (strcmp(argv[i], "free") == 0)
			munmap(held.start, held.size);
		else if (strcmp(argv[i], "sleep") == 0)
			usleep((useconds_t)number * 1000);
		else if (strcmp(argv[i], "burn") == 0)
			burn(number);
		else if (strcmp(argv[i], "copy") == 0)
			copy(number);
		else if (strcmp(argv[i], "fork") == 0)
			barrier = fork_children(number);
		else if (strcmp(argv[i], "meet") == 0 && barrier)
			pthread_barrier_wait(barrier);
		else if (strcmp(argv[i], "listen") == 0)
			listen_for(number);
		else
			return 2;
	}
	while (wait(NULL) > 0)
		continue;
	return 0;
}
