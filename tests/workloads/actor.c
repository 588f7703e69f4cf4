/*
 * actor NAME [ARGUMENT...]: takes that name, then obeys one command a line. Each is answered by
 * "ok" and the PID of the process that it concerned.
 *
 *	threads N	starts N idle threads, named strand1 and so on
 *	hold N		touches N more MiB
 *	child N		forks a child named kidN, which touches N MiB of its own
 *	heir PID	forks a child named heir, with that PID; needs root and Linux 5.5
 *	open PATH	opens a file, and seeks to its middle
 *	busy		reads, writes and faults pages steadily, on a small part of one CPU
 *
 * It prints "USR1" or "USR2" on each of those signals.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "check.h"

#define MIB ((size_t)1 << 20)
/* The same on every architecture, and missing from older headers. */
#define CLONE3 435

static void answer(void)
{
	dprintf(STDOUT_FILENO, "ok %d\n", getpid());
}

static void report_signal(int number)
{
	if (write(STDOUT_FILENO, number == SIGUSR1 ? "USR1\n" : "USR2\n", 5) < 0)
		_exit(1);
}

static void *touch(size_t bytes)
{
	void *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(memory != MAP_FAILED, "mmap");
	return memset(memory, 1, bytes);
}

static void *rest(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void *keep_busy(void *unused)
{
	const int fd = open("/dev/zero", O_RDWR | O_CLOEXEC);

	check(fd >= 0, "/dev/zero");
	for (;;) {
		void *memory = touch(MIB);

		check(read(fd, memory, MIB) > 0 && write(fd, memory, MIB / 4) > 0, "/dev/zero");
		munmap(memory, MIB);
		usleep(20000);
	}
	return unused;
}

static void start_thread(void *(*run)(void *), long number)
{
	pthread_t thread;
	char name[32];

	snprintf(name, sizeof name, "strand%ld", number);
	check(pthread_create(&thread, NULL, run, NULL) == 0, "pthread_create");
	pthread_setname_np(thread, name);
}

static void start_child(long mebibytes)
{
	const pid_t pid = fork();
	char name[32];

	check(pid >= 0, "fork");
	if (pid > 0)
		return;
	snprintf(name, sizeof name, "kid%ld", mebibytes);
	prctl(PR_SET_NAME, name);
	touch((size_t)mebibytes * MIB);
	answer();
	rest(NULL);
}

static void start_heir(pid_t wanted)
{
	/* Of struct clone_args: exit_signal, set_tid and set_tid_size. */
	const uint64_t arguments[10] = { [4] = SIGCHLD, [8] = (uintptr_t)&wanted, [9] = 1 };
	const long pid = syscall(CLONE3, arguments, sizeof arguments);

	check(pid >= 0, "clone3");
	if (pid > 0)
		return;
	prctl(PR_SET_NAME, "heir");
	answer();
	rest(NULL);
}

static void open_halfway(const char *path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	check(fd >= 0, path);
	lseek(fd, lseek(fd, 0, SEEK_END) / 2, SEEK_SET);
}

static void change_self(const char *command, const char *argument, long number)
{
	if (strcmp(command, "threads") == 0)
		for (long i = 1; i <= number; i++)
			start_thread(rest, i);
	else if (strcmp(command, "hold") == 0)
		touch((size_t)number * MIB);
	else if (strcmp(command, "open") == 0)
		open_halfway(argument);
	else
		start_thread(keep_busy, 0);
	answer();
}

static void obey(const char *command, const char *argument)
{
	const long number = strtol(argument, NULL, 10);

	if (strcmp(command, "child") == 0)
		start_child(number);
	else if (strcmp(command, "heir") == 0)
		start_heir((pid_t)number);
	else
		change_self(command, argument, number);
}

int main(int argc, char **argv)
{
	const struct sigaction report = { .sa_handler = report_signal, .sa_flags = SA_RESTART };
	char line[4096];

	check(argc > 1, "usage: actor NAME");
	prctl(PR_SET_NAME, argv[1]);
	sigaction(SIGUSR1, &report, NULL);
	sigaction(SIGUSR2, &report, NULL);
	answer();
	while (fgets(line, sizeof line, stdin)) {
		char *rest_of_line = line;

		line[strcspn(line, "\n")] = '\0';
		strsep(&rest_of_line, " ");
		obey(line, rest_of_line ? rest_of_line : "");
	}
	rest(NULL);
}
