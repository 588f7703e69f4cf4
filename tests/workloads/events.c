/*
 * Causes known numbers of perf events, on command.
 *
 * It prints "ready", and then answers each line of its input with "done" once it has obeyed:
 *   fault PAGES      take that many page faults
 *   churn PAGES      take them over 50 threads, which start and end in pairs
 *   fork PAGES       have a forked child take them
 *   park THREADS     start threads that sleep
 *   wake PAGES       have the nth of those threads take n times that many
 *   getppid CALLS    make that system call so many times
 *   pin CPU          move to that CPU
 *   exec 0           become a fresh copy of itself, which prints "ready" instead
 *   steady PAGES     answer at once, then take that many every 10 ms for ever
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	CHURN_PAIRS = 25,
	MOST_PARKED = 4096,
	STACK_BYTES = 256 * 1024,
	PAUSE_US = 10000,
};

static struct sleeper {
	sem_t alarm;
	size_t pages;
} sleepers[MOST_PARKED];
static size_t sleeper_count;
static sem_t finished;

static void require(int condition, const char *what)
{
	if (condition)
		return;
	perror(what);
	exit(1);
}

/* One page, dropped after each touch, so that huge pages cannot change the count. */
static void fault(size_t pages)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(page != MAP_FAILED, "mmap");
	for (size_t i = 0; i < pages; i++) {
		*(volatile char *)page = 1;
		madvise(page, 1, MADV_DONTNEED);
	}
	munmap(page, 1);
}

static pthread_t start(void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	require(pthread_create(&thread, &attributes, run, argument) == 0, "pthread_create");
	pthread_attr_destroy(&attributes);
	return thread;
}

static void *fault_once(void *pages)
{
	fault(*(const size_t *)pages);
	return NULL;
}

static void churn(size_t pages)
{
	size_t share = pages / CHURN_PAIRS / 2;

	for (int i = 0; i < CHURN_PAIRS; i++) {
		const pthread_t first = start(fault_once, &share);
		const pthread_t second = start(fault_once, &share);

		usleep(PAUSE_US);
		pthread_join(first, NULL);
		pthread_join(second, NULL);
	}
}

static void fault_in_child(size_t pages)
{
	const pid_t child = fork();

	require(child >= 0, "fork");
	if (!child) {
		fault(pages);
		_exit(0);
	}
	waitpid(child, NULL, 0);
}

static void *fault_when_woken(void *argument)
{
	struct sleeper *self = argument;

	for (sem_post(&finished); sem_wait(&self->alarm) == 0; sem_post(&finished))
		fault(self->pages);
	return NULL;
}

static void park(size_t threads)
{
	require(sleeper_count + threads <= MOST_PARKED, "too many threads");
	for (size_t i = 0; i < threads; i++) {
		struct sleeper *sleeper = &sleepers[sleeper_count++];

		sem_init(&sleeper->alarm, 0, 0);
		start(fault_when_woken, sleeper);
	}
	for (size_t i = 0; i < threads; i++)
		sem_wait(&finished);
}

static void wake(size_t pages)
{
	for (size_t i = 0; i < sleeper_count; i++) {
		sleepers[i].pages = (i + 1) * pages;
		sem_post(&sleepers[i].alarm);
		sem_wait(&finished);
	}
}

static void call_getppid(size_t calls)
{
	for (size_t i = 0; i < calls; i++)
		syscall(SYS_getppid);
}

static void pin(size_t cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	require(sched_setaffinity(0, sizeof set, &set) == 0, "sched_setaffinity");
}

static void exec_self(size_t unused)
{
	(void)unused;
	require(execl("/proc/self/exe", "events", NULL) == 0, "exec");
}

static void fault_steadily(size_t pages)
{
	for (puts("done");; usleep(PAUSE_US))
		fault(pages);
}

static void obey(char *line)
{
	static const struct {
		const char *name;
		void (*run)(size_t);
	} commands[] = {
		{ "fault", fault }, { "churn", churn },	   { "fork", fault_in_child },
		{ "park", park },   { "wake", wake },	   { "getppid", call_getppid },
		{ "pin", pin },	    { "exec", exec_self }, { "steady", fault_steadily },
	};
	const char *name = strsep(&line, " ");

	for (size_t i = 0; line && i < sizeof commands / sizeof commands[0]; i++) {
		if (strcmp(name, commands[i].name) == 0) {
			commands[i].run(strtoul(line, NULL, 10));
			return;
		}
	}
	require(0, "unknown command");
}

int main(void)
{
	char line[64];

	setvbuf(stdout, NULL, _IOLBF, 0);
	sem_init(&finished, 0, 0);
	for (puts("ready"); fgets(line, sizeof line, stdin); puts("done"))
		obey(line);
	return 0;
}
