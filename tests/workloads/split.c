/*
 * split SECONDS [THREADS]: for that much CPU time, or with 0 for ever, main() calls work(), which
 * spends 75% in three_quarters() and 25% in one_quarter(). Further threads, named "helper",
 * spend all of theirs in helping(). It prints "ready" first; then SIGUSR1 starts one more helper,
 * and SIGUSR2 forks a child that runs in_child().
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

/* Stacks need frame pointers, and functions that stay apart and call each other. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline, optnone))
#else
#define DISTINCT __attribute__((noipa, optimize("O0", "no-omit-frame-pointer")))
#endif
/* One loop, at one alignment in each, so that a turn costs the same everywhere. */
#define SPINNER(name)                                                          \
	DISTINCT __attribute__((aligned(64))) static void name(long turns)     \
	{                                                                      \
		volatile unsigned long state = 1;                              \
                                                                               \
		while (turns--)                                                \
			state = state * state * state * state * state * 3 + 1; \
	}

/* A round lasts for dozens of samples, so that it cannot fall in step with them. */
#ifndef TURNS
#define TURNS 1000000
#endif

SPINNER(three_quarters)
SPINNER(one_quarter)
SPINNER(helping)
SPINNER(in_child)

DISTINCT static void work(void)
{
	three_quarters(3L * TURNS);
	one_quarter(TURNS);
}

DISTINCT static void *help(void *unused)
{
	prctl(PR_SET_NAME, "helper");
	for (;;)
		helping(TURNS);
	return unused;
}

static void start_helper(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, help, NULL))
		abort();
}

static void start_child(void)
{
	if (fork())
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "child");
	for (;;)
		in_child(TURNS);
}

DISTINCT int main(int argc, char **argv)
{
	sigset_t orders;

	if (argc < 2)
		return 2;
	sigemptyset(&orders);
	sigaddset(&orders, SIGUSR1);
	sigaddset(&orders, SIGUSR2);
	sigaddset(&orders, SIGPROF);
	pthread_sigmask(SIG_BLOCK, &orders, NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = strtol(argv[1], NULL, 10) },
		  NULL);
	for (long threads = argc > 2 ? strtol(argv[2], NULL, 10) : 1; threads > 1; threads--)
		start_helper();
	if (puts("ready") < 0 || fflush(stdout))
		return 1;
	for (int order = 0; order != SIGPROF;
	     order = sigtimedwait(&orders, NULL, &(struct timespec){ 0 })) {
		if (order == SIGUSR1)
			start_helper();
		else if (order == SIGUSR2)
			start_child();
		work();
	}
	return 0;
}
