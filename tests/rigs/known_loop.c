/*
 * A workload of known length, to check counters against.
 *
 * usage: known_loop INSTRUCTIONS [THREADS]
 *
 * It stops itself, so that counters can be attached. After SIGCONT it runs that many instructions
 * in user mode, shared among threads that start and end one after another, if any are asked for.
 * Then it stops again, to stay in the process table until it is continued or killed.
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	INSTRUCTIONS_PER_TURN = 2
};

static void *spin(void *turn_count)
{
	uint64_t turns = *(const uint64_t *)turn_count;

#if defined(__aarch64__)
	__asm__ volatile("1: subs %0, %0, #1\n\tb.ne 1b" : "+r"(turns) : : "cc");
#elif defined(__x86_64__)
	__asm__ volatile("1: dec %0\n\tjnz 1b" : "+r"(turns) : : "cc");
#else
#error "no loop of known length for this processor"
#endif
	return NULL;
}

int main(int argc, char **argv)
{
	const uint64_t instructions = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
	const uint64_t threads = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
	uint64_t turns = instructions / INSTRUCTIONS_PER_TURN / (threads ? threads : 1);

	if (argc > 3 || !turns) {
		fputs("usage: known_loop INSTRUCTIONS [THREADS]\n", stderr);
		return 2;
	}
	raise(SIGSTOP);
	if (!threads)
		spin(&turns);
	for (uint64_t i = 0; i < threads; i++) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, spin, &turns) || pthread_join(thread, NULL))
			return 1;
	}
	raise(SIGSTOP);
	return 0;
}
