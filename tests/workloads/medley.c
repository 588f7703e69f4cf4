/*
 * medley MILLISECONDS: two threads and a forked child each use that much CPU time, in this program,
 * in the C library, in a library loaded on the way, in the vDSO and in the kernel. They move from
 * CPU to CPU, so that their records are out of order in a recording.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Stacks need frame pointers, and functions that stay apart. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline, optnone))
#else
#define DISTINCT __attribute__((noipa, optimize("O0", "no-omit-frame-pointer")))
#endif

enum {
	TURNS = 20000,
	AREA_BYTES = 64 * 1024,
};

DISTINCT static void multiply(long turns)
{
	for (volatile unsigned long state = 1; turns--;)
		state = state * state * 3 + 1;
}

DISTINCT static void divide(long turns)
{
	for (volatile unsigned long state = 1; turns--;)
		state = 1000003 / (state | 1) + 7;
}

DISTINCT static void calculate(void)
{
	multiply(3L * TURNS);
	divide(TURNS / 2);
}

DISTINCT static void touch_pages(void)
{
	char *area =
		mmap(NULL, AREA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED)
		abort();
	memset(area, 1, AREA_BYTES / 2);
	for (size_t at = AREA_BYTES / 2; at < AREA_BYTES; at += 8192)
		area[at] = 1;
	munmap(area, AREA_BYTES);
}

DISTINCT static void call_libraries(void)
{
	void *library = dlopen("libm.so.6", RTLD_NOW);
	const void *address = library ? dlsym(library, "tgamma") : NULL;
	double (*function)(double);
	struct timespec now;

	if (!address)
		abort();
	memcpy(&function, &address, sizeof function);
	for (int i = 0; i < 300; i++) {
		function(i / 7.0 + 1);
		clock_gettime(CLOCK_MONOTONIC, &now);
	}
}

static void move_on(const cpu_set_t *allowed)
{
	int cpu = sched_getcpu();
	cpu_set_t next;

	do
		cpu = (cpu + 1) % CPU_SETSIZE;
	while (!CPU_ISSET(cpu, allowed));
	CPU_ZERO(&next);
	CPU_SET(cpu, &next);
	sched_setaffinity(0, sizeof next, &next);
}

static long used_ms(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

DISTINCT static void *play(void *limit_ms)
{
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof allowed, &allowed);
	for (long round = 0; used_ms() < *(const long *)limit_ms; round++) {
		if (round % 50 == 0)
			move_on(&allowed);
		calculate();
		touch_pages();
		call_libraries();
	}
	return NULL;
}

DISTINCT int main(int argc, char **argv)
{
	long limit_ms = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	const pid_t child = fork();
	pthread_t thread;

	if (!child)
		return play(&limit_ms) != NULL;
	if (child < 0 || pthread_create(&thread, NULL, play, &limit_ms))
		return 1;
	play(&limit_ms);
	pthread_join(thread, NULL);
	return waitpid(child, NULL, 0) != child;
}
