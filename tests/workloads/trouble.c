/*
 * trouble KIND NUMBER...: misbehaves, or nearly, in one way. It prints "ok" once it has begun.
 *
 *	spin CPU...		a thread spins on each CPU named; the main thread, on any, sleeps
 *	write BYTES PER_S	writes to /dev/null
 *	vfork MS		stays in state D for so long, again and again
 *	vfork-aside MS		the same in a second thread; the main thread sleeps
 *	hold MIB		touches that much
 *	leak KIB_PER_S MIB	touches more and more; at that size it frees all and starts again
 *	grow KIB_PER_S MIB	touches that much at once, and two thirds more at that pace
 *	map KIB_PER_S MIB	likewise reads through a mapping of its standard input
 *	cycle PAGES_PER_S MIB	touches that much, and then goes through it again and again
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

#define MIB ((size_t)1 << 20)
#define BEATS_PER_S 10

static void announce(void)
{
	dprintf(STDOUT_FILENO, "ok\n");
}

/* Keeps its rhythm however long the work between two beats takes. */
static void await_beat(struct timespec *beat)
{
	if (!beat->tv_sec)
		clock_gettime(CLOCK_MONOTONIC, beat);
	beat->tv_nsec += 1000000000 / BEATS_PER_S;
	beat->tv_sec += beat->tv_nsec / 1000000000;
	beat->tv_nsec %= 1000000000;
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, beat, NULL);
}

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static char *map_fresh(size_t bytes)
{
	char *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(memory != MAP_FAILED, "mmap");
	madvise(memory, bytes, MADV_NOHUGEPAGE);
	return memory;
}

static char *touch(size_t bytes)
{
	char *memory = map_fresh(bytes);

	for (size_t at = 0; at < bytes; at += page_size())
		memory[at] = 1;
	return memory;
}

static void *spin_for_ever(void *unused)
{
	for (volatile unsigned turns = 0;; turns++)
		continue;
	return unused;
}

static void spin(const size_t *cpus, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		pthread_t thread;
		cpu_set_t allowed;

		CPU_ZERO(&allowed);
		CPU_SET(cpus[i], &allowed);
		check(pthread_create(&thread, NULL, spin_for_ever, NULL) == 0 &&
			      pthread_setaffinity_np(thread, sizeof allowed, &allowed) == 0,
		      "thread");
	}
}

static void write_steadily(size_t bytes, size_t per_s)
{
	const int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	const char *block = map_fresh(bytes);

	announce();
	for (struct timespec beat = { 0 };; await_beat(&beat))
		for (size_t i = 0; i < per_s / BEATS_PER_S; i++)
			check(write(fd, block, bytes) > 0, "write");
}

static int doze(void *length)
{
	return nanosleep(length, NULL);
}

static void wait_in_state_d(size_t ms)
{
	struct timespec length = { (time_t)(ms / 1000), (long)(ms % 1000) * 1000000 };
	char *stack = map_fresh(MIB);

	announce();
	for (;;)
		check(waitpid(clone(doze, stack + MIB, CLONE_VFORK | SIGCHLD, &length), NULL, 0) >
			      0,
		      "clone");
}

static void *wait_aside(void *ms)
{
	wait_in_state_d(*(const size_t *)ms);
	return NULL;
}

static void sleep_beside_state_d(size_t ms)
{
	pthread_t thread;

	check(!pthread_create(&thread, NULL, wait_aside, &ms), "pthread_create");
	pthread_join(thread, NULL);
}

static void leak(size_t per_s, size_t most)
{
	const size_t step = per_s / BEATS_PER_S;
	const size_t steps = most / step;
	char **blocks = calloc(steps, sizeof *blocks);
	struct timespec beat = { 0 };

	check(blocks != NULL, "calloc");
	announce();
	for (;;) {
		for (size_t i = 0; i < steps; i++, await_beat(&beat))
			blocks[i] = touch(step);
		for (size_t i = 0; i < steps; i++)
			munmap(blocks[i], step);
	}
}

static void grow(size_t per_s, size_t first)
{
	const size_t step = per_s / BEATS_PER_S;
	struct timespec beat = { 0 };

	touch(first);
	announce();
	for (size_t i = 0; i < first / 3 * 2 / step; i++, await_beat(&beat))
		touch(step);
	for (;;)
		pause();
}

static void go_through(const volatile char *memory, size_t size, size_t pages_per_s)
{
	size_t at = 0;

	announce();
	for (struct timespec beat = { 0 };; await_beat(&beat))
		for (size_t i = 0; i < pages_per_s / BEATS_PER_S;
		     i++, at = (at + page_size()) % size)
			(void)memory[at];
}

static char *map_input(size_t size)
{
	char *memory = mmap(NULL, size, PROT_READ, MAP_SHARED, STDIN_FILENO, 0);

	check(memory != MAP_FAILED, "mmap");
	return memory;
}

int main(int argc, char **argv)
{
	size_t numbers[64] = { 0 };
	const size_t count = (size_t)argc - 2;

	check(argc > 2 && count <= 64, "usage: trouble KIND NUMBER...");
	for (size_t i = 0; i < count; i++)
		numbers[i] = strtoul(argv[i + 2], NULL, 10);

	const size_t size = numbers[count - 1] * MIB;
	check(strcmp(argv[1], "spin") == 0 || size, "size");
	if (strcmp(argv[1], "spin") == 0)
		spin(numbers, count);
	else if (strcmp(argv[1], "write") == 0)
		write_steadily(numbers[0], numbers[1]);
	else if (strcmp(argv[1], "vfork") == 0)
		wait_in_state_d(numbers[0]);
	else if (strcmp(argv[1], "vfork-aside") == 0)
		sleep_beside_state_d(numbers[0]);
	else if (strcmp(argv[1], "leak") == 0)
		leak(numbers[0] << 10, size);
	else if (strcmp(argv[1], "grow") == 0)
		grow(numbers[0] << 10, size);
	else if (strcmp(argv[1], "map") == 0)
		go_through(map_input(size), size, (numbers[0] << 10) / page_size());
	else if (strcmp(argv[1], "cycle") == 0)
		go_through(touch(size), size, numbers[0]);
	else
		touch(size);
	announce();
	for (;;)
		pause();
}
