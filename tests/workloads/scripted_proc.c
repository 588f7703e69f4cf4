/*
 * scripted process [ANYTHING...]: sleeps, and obeys lines of "VERB NUMBER" on its input; see
 * `verbs`. It answers each with a number once the deed is done.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#ifndef SYS_clone3
#define SYS_clone3 435
#endif

static void *serve(void *unused);

static long must(long result)
{
	if (result < 0) {
		perror("scripted_proc");
		_exit(1);
	}
	return result;
}

static void *sleep_forever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static long write_mib(long count)
{
	static char block[MIB];
	const int fd = (int)must(open("/dev/null", O_WRONLY));

	while (count--)
		must(write(fd, block, sizeof block));
	return close(fd);
}

static long burn_ms(long count)
{
	const clock_t end = clock() + count * (CLOCKS_PER_SEC / 1000);

	while (clock() < end)
		continue;
	return 0;
}

static pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	must(-pthread_create(&thread, NULL, run, argument));
	return thread;
}

static void *run_writer(void *count)
{
	write_mib(*(const long *)count);
	return NULL;
}

static long write_in_thread(long count)
{
	return pthread_join(start_thread(run_writer, &count), NULL);
}

static long add_threads(long count)
{
	while (count--)
		start_thread(sleep_forever, NULL);
	return 0;
}

static long end_main_thread(long unused)
{
	(void)unused;
	start_thread(serve, NULL);
	pthread_exit(NULL);
}

/* The child does its deed and stays. */
static long start_child(long (*deed)(long), long number)
{
	int done[2];
	char byte;

	must(pipe(done));

	const long child = must(fork());
	if (child == 0)
		deed(number);
	close(done[1]);
	if (child == 0)
		sleep_forever(NULL);
	must(read(done[0], &byte, 1));
	close(done[0]);
	return child;
}

static long start_writer(long count)
{
	return start_child(write_mib, count);
}

static long start_burner(long count)
{
	return start_child(burn_ms, count);
}

static long start_with_pid(long wanted)
{
	const pid_t pid = (pid_t)wanted;
	/* struct clone_args, which old headers lack: exit_signal, set_tid and set_tid_size. */
	const uint64_t arguments[10] = { [4] = SIGCHLD, [8] = (uintptr_t)&pid, [9] = 1 };
	const long child = syscall(SYS_clone3, arguments, sizeof arguments);

	if (child == 0)
		sleep_forever(NULL);
	return child;
}

static long reap(long child)
{
	must(kill((pid_t)child, SIGKILL));
	return must(waitpid((pid_t)child, NULL, 0));
}

static long grow_mib(long count)
{
	const size_t size = (size_t)count * MIB;
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	return must((long)bytes);
}

static long free_one_mib(long address)
{
	return must(syscall(SYS_munmap, address, MIB));
}

/* The name is the next `length` bytes of input. */
static long take_name(long length)
{
	char name[64] = "";

	if (length >= (long)sizeof name || fread(name, 1, (size_t)length, stdin) != (size_t)length)
		return must(-1);
	return must(prctl(PR_SET_NAME, name));
}

static long exec_self(long is_repeated)
{
	return must(execl("/proc/self/exe", "scripted_proc", is_repeated ? "anew" : "again", NULL));
}

static const struct {
	const char *name;
	long (*obey)(long number);
} verbs[] = {
	{ "write", write_mib },
	{ "burn", burn_ms },
	{ "threads", add_threads },
	{ "thread-write", write_in_thread },
	{ "leave", end_main_thread },
	{ "child-write", start_writer },
	{ "reap", reap },
	{ "child-burn", start_burner },
	{ "grow", grow_mib },
	{ "child-as", start_with_pid },
	{ "free", free_one_mib },
	{ "name", take_name },
	{ "exec", exec_self },
};

static long obey(char *line)
{
	char *number = strchr(line, ' ');

	if (number)
		*number++ = '\0';
	for (size_t i = 0; number && i < sizeof verbs / sizeof verbs[0]; i++)
		if (strcmp(line, verbs[i].name) == 0)
			return verbs[i].obey(strtol(number, NULL, 10));
	_exit(2);
}

static void *serve(void *unused)
{
	char line[64];

	(void)unused;
	dprintf(STDOUT_FILENO, "%ld\n", syscall(SYS_gettid));
	while (fgets(line, sizeof line, stdin))
		dprintf(STDOUT_FILENO, "%ld\n", obey(line));
	_exit(0);
}

int main(void)
{
	serve(NULL);
}
