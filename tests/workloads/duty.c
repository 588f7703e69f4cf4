/* duty PERCENT: a thread named "worker" uses that share of one CPU, and the main thread sleeps. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* Time that a busy machine withheld is made up for only this far, or it would come as a burst. */
#define LARGEST_DEBT_S 0.03

static double clock_s(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *work(void *share)
{
	double wall_s = clock_s(CLOCK_MONOTONIC);
	double owed_s = clock_s(CLOCK_THREAD_CPUTIME_ID);

	prctl(PR_SET_NAME, "worker");
	puts("ready");
	fflush(stdout);
	for (;;) {
		const double now_s = clock_s(CLOCK_MONOTONIC);
		const double used_s = clock_s(CLOCK_THREAD_CPUTIME_ID);

		owed_s += (now_s - wall_s) * *(const double *)share;
		wall_s = now_s;
		if (owed_s > used_s + LARGEST_DEBT_S)
			owed_s = used_s + LARGEST_DEBT_S;
		if (used_s >= owed_s)
			usleep(5000);
		for (volatile int i = 0; i < 50000; i++) /* keeps most of the time in user mode */
			continue;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	double share = argc == 2 ? strtod(argv[1], NULL) / 100 : 0;
	pthread_t worker;

	if (share <= 0 || pthread_create(&worker, NULL, work, &share))
		return 2;
	return pthread_join(worker, NULL);
}
