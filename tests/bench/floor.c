/*
 * The kernel's work for one refresh a second, and nothing else: no parsing, no screen. It lists
 * /proc, asks each process's CPU clock whether it ran, and reads stat, statm and io of those that
 * did. A monitor's own cost is held against this, so it shares no code with proctop.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	PID_LIMIT = 1 << 22
};

static void read_file(int proc, const char *pid, const char *name)
{
	char path[300];
	char text[4096];

	snprintf(path, sizeof path, "%s/%s", pid, name);
	const int fd = openat(proc, path, O_RDONLY);
	if (fd < 0)
		return;
	/* Only the cost of the read matters. */
	const ssize_t length = read(fd, text, sizeof text);
	(void)length;
	close(fd);
}

/* What clock_getcpuclockid(3) returns, without its probing system call. */
static clockid_t cpu_clock(long pid)
{
	return (clockid_t)(~(unsigned)pid << 3 | 2);
}

static void visit(int proc, const char *name)
{
	static int64_t last_ns[PID_LIMIT];
	const long pid = strtol(name, NULL, 10);
	struct timespec cpu;

	if (pid <= 0 || pid >= PID_LIMIT || clock_gettime(cpu_clock(pid), &cpu))
		return;

	const int64_t ns = cpu.tv_sec * INT64_C(1000000000) + cpu.tv_nsec;
	if (ns == last_ns[pid])
		return;
	last_ns[pid] = ns;
	read_file(proc, name, "io");
	read_file(proc, name, "statm");
	read_file(proc, name, "stat");
}

static void scan(int proc)
{
	_Alignas(struct dirent64) char entries[32768];
	long size;

	lseek(proc, 0, SEEK_SET);
	while ((size = syscall(SYS_getdents64, proc, entries, sizeof entries)) > 0) {
		for (long at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)(entries + at);

			visit(proc, entry->d_name);
			at += entry->d_reclen;
		}
	}
}

int main(void)
{
	const int proc = open("/proc", O_RDONLY | O_DIRECTORY);

	if (proc < 0) {
		perror("floor: /proc");
		return 1;
	}
	for (;; sleep(1)) {
		scan(proc);
		/* The word by which the benchmark knows that a monitor shows the population. */
		dprintf(STDOUT_FILENO, "crowd\n");
	}
}
