/*
 * crowd IDLE ACTIVE THREADS: a population for a monitor to watch.
 *
 * IDLE processes sleep for good; ACTIVE ones wake once or twice a second and do a little I/O. Each
 * has THREADS threads. Prints "ready" once all exist, then starts ten short-lived processes a
 * second, as on any real machine. They all end with this one.
 */
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
	STACK_BYTES = 128 * 1024
};

/* -1 for anything but a count. */
static int parse_count(const char *text)
{
	char *end;
	const long count = strtol(text, &end, 10);

	return end == text || *end || count < 0 || count > INT_MAX / 2 ? -1 : (int)count;
}

static void *sleep_forever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void start_threads(int count)
{
	pthread_attr_t small_stack;
	pthread_t thread;

	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, STACK_BYTES);
	for (int i = 0; i < count; i++)
		if (pthread_create(&thread, &small_stack, sleep_forever, NULL))
			_exit(1);
}

/* The pauses differ between processes and between ticks, so that wake-ups do not bunch. */
static void tick_forever(void)
{
	const int null = open("/dev/null", O_WRONLY);
	unsigned seed = (unsigned)getpid();

	while (write(null, "tick", 4) == 4)
		usleep(500000 + (unsigned)rand_r(&seed) % 400000);
}

static _Noreturn void live(bool active, int threads, int born_fd)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	start_threads(threads - 1);
	if (write(born_fd, "", 1) != 1)
		_exit(1);
	close(born_fd);
	if (active)
		tick_forever();
	else
		sleep_forever(NULL);
	_exit(1);
}

/* Returns how many processes came to life. */
static int populate(int idle, int total, int threads)
{
	int born[2];
	int count = 0;
	char byte;

	if (pipe(born))
		return 0;
	for (int i = 0; i < total; i++) {
		const pid_t pid = fork();

		if (pid < 0)
			break;
		if (pid == 0)
			live(i >= idle, threads, born[1]);
	}
	close(born[1]);
	while (read(born[0], &byte, 1) == 1)
		count++;
	close(born[0]);
	return count;
}

static _Noreturn void churn(void)
{
	signal(SIGCHLD, SIG_IGN);
	for (;; usleep(100000)) {
		if (fork() == 0) {
			usleep(300000);
			_exit(0);
		}
	}
}

int main(int argc, char **argv)
{
	const int idle = argc == 4 ? parse_count(argv[1]) : -1;
	const int active = argc == 4 ? parse_count(argv[2]) : -1;
	const int threads = argc == 4 ? parse_count(argv[3]) : -1;

	if (idle < 0 || active < 0 || threads < 1) {
		fputs("usage: crowd IDLE ACTIVE THREADS\n", stderr);
		return 2;
	}

	const int count = populate(idle, idle + active, threads);
	if (count != idle + active) {
		fprintf(stderr, "crowd: only %d of %d processes started\n", count, idle + active);
		return 1;
	}
	puts("ready");
	fflush(stdout);
	churn();
}
