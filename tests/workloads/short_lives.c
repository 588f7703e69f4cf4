/*
 * short_lives COUNT CPU_US PER_SECOND: at each line of input, runs so many children called "brief",
 * one after the other and no faster than that. Each uses that CPU time and writes 4K to /dev/null.
 * It then prints the seconds of CPU time that the kernel has counted for all its children.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long read_us(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000LL + time.tv_nsec / 1000;
}

static _Noreturn void live_briefly(long cpu_us, int null_fd)
{
	static const char page[4096];

	prctl(PR_SET_NAME, "brief");
	while (read_us(CLOCK_PROCESS_CPUTIME_ID) < cpu_us)
		continue;
	_exit(write(null_fd, page, sizeof page) < 0);
}

static void run_children(long count, long cpu_us, long per_second, int null_fd)
{
	const long long start_us = read_us(CLOCK_MONOTONIC);

	for (long i = 0; i < count; i++) {
		const long long early_us =
			start_us + i * 1000000LL / per_second - read_us(CLOCK_MONOTONIC);

		if (early_us > 0)
			usleep((useconds_t)early_us);
		if (fork() == 0)
			live_briefly(cpu_us, null_fd);
		wait(NULL);
	}
}

int main(int argc, char **argv)
{
	const int null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	char line[16];

	if (argc != 4)
		return 2;
	puts("ready");
	while (fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
		struct rusage usage;

		run_children(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10),
			     strtol(argv[3], NULL, 10), null_fd);
		getrusage(RUSAGE_CHILDREN, &usage);
		printf("%.6f\n",
		       (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
			       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
	}
	return 0;
}
