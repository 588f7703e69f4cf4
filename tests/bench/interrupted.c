/*
 * interrupted DEPTH: spins below that many frames, with enough stack to fill a copy. After each
 * second of its own it prints the share of it, in per cent, that went to interrupts: those are the
 * gaps between two readings of the clock that are too short to be another task's turn.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
	SHORTEST_GAP_NS = 500,
	LONGEST_GAP_NS = 100000,
	SECOND_NS = 1000000000,
};

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static double interrupted_percent(void)
{
	int64_t spent = 0;
	int64_t lost = 0;

	for (int64_t last = now_ns(); spent < SECOND_NS;) {
		const int64_t gap = now_ns() - last;

		last += gap;
		spent += gap < LONGEST_GAP_NS ? gap : 0;
		lost += gap < LONGEST_GAP_NS && gap > SHORTEST_GAP_NS ? gap : 0;
	}
	return 100 * (double)lost / (double)spent;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is the point
__attribute__((noinline)) static int descend(long depth)
{
	volatile int kept = 0;

	if (depth > 0)
		return descend(depth - 1) + kept;
	while (printf("%f\n", interrupted_percent()) > 0 && !fflush(stdout))
		continue;
	return kept;
}

int main(int argc, char **argv)
{
	volatile char room[64 * 1024] = { 0 };

	return descend(argc > 1 ? strtol(argv[1], NULL, 10) : 0) + room[0];
}
