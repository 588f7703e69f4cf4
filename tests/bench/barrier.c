/*
 * A tightly coupled job: one thread is bound to each CPU, and all spin through a barrier again and
 * again, so that all wait while any one is off its CPU. Prints each second how many milliseconds of
 * it went to such waits.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
	/* An undisturbed pass is far shorter, also with hundreds of CPUs. */
	SHORTEST_WAIT_NS = 50000,
	SECOND_NS = 1000000000,
};

static int thread_count;
static atomic_int arrived;
static atomic_uint passes;

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static void pass_barrier(void)
{
	const unsigned pass = passes;

	if (++arrived == thread_count) {
		arrived = 0;
		passes++;
	}
	while (passes == pass)
		continue;
}

static void *follow(void *unused)
{
	for (;;)
		pass_barrier();
	return unused;
}

static double lost_ms_a_second(void)
{
	const int64_t start = now_ns();
	int64_t last = start;
	int64_t lost = 0;

	while (last - start < SECOND_NS) {
		pass_barrier();

		const int64_t took = now_ns() - last;
		lost += took > SHORTEST_WAIT_NS ? took : 0;
		last += took;
	}
	return 1000 * (double)lost / (double)(last - start);
}

int main(void)
{
	cpu_set_t allowed;
	pthread_t thread;

	if (sched_getaffinity(0, sizeof allowed, &allowed))
		return 1;
	thread_count = CPU_COUNT(&allowed);
	/* A thread inherits its CPU, and this one stays on the last. */
	for (int cpu = 0, left = thread_count; left; cpu++) {
		cpu_set_t one;

		if (!CPU_ISSET(cpu, &allowed))
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (sched_setaffinity(0, sizeof one, &one) ||
		    (--left && pthread_create(&thread, NULL, follow, NULL)))
			return 1;
	}
	while (dprintf(STDOUT_FILENO, "%f\n", lost_ms_a_second()) > 0)
		continue;
	return 0;
}
