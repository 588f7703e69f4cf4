/* floor: the kernel work of one refresh a second of a table sorted by CPU, and nothing else:
 * no parsing, no screen. It asks each known process's CPU clock whether it ran, tries the PIDs
 * handed out since, and reads stat and statm of the rows in sight: the busiest 45. Every other
 * process has its stat read once in 30 refreshes. The reference for a monitor's own cost. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	MOST_PROCESSES = 1 << 17,
	ROWS = 45,
	ROUND = 30
};

struct process {
	int pid;
	long long cpu_ns, spent_ns;
};

static struct process known[MOST_PROCESSES];
static int count;
static char text[4096];

static void read_file(int proc, const char *path)
{
	int fd = openat(proc, path, O_RDONLY);
	ssize_t length = fd < 0 ? 0 : read(fd, text, sizeof text - 1);

	text[length > 0 ? length : 0] = '\0';
	if (fd >= 0)
		close(fd);
}

static void read_process(int proc, int pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof path, "%d/%s", pid, name);
	read_file(proc, path);
}

/* -1 for a process that is gone. The id is clock_getcpuclockid(3)'s, without its probe. */
static long long cpu_ns(int pid)
{
	struct timespec cpu;

	if (clock_gettime((clockid_t)(~(unsigned)pid << 3 | 2), &cpu))
		return -1;
	return cpu.tv_sec * 1000000000LL + cpu.tv_nsec;
}

/* For a PID namespace of the benchmark's own, where the numbers do not wrap. */
static void add_newcomers(int proc)
{
	static int tried;

	read_file(proc, "loadavg");
	for (long last = strtol(strrchr(text, ' '), NULL, 10);
	     tried < last && count < MOST_PROCESSES;)
		if (cpu_ns(++tried) >= 0) {
			known[count++] = (struct process){ .pid = tried };
			read_process(proc, tried, "stat");
		}
}

static void ask_clocks(void)
{
	int kept = 0;

	for (int i = 0; i < count; i++) {
		long long now = cpu_ns(known[i].pid);

		if (now >= 0)
			known[kept++] =
				(struct process){ known[i].pid, now, now - known[i].cpu_ns };
	}
	count = kept;
}

static void read_busiest(int proc)
{
	struct process top[ROWS + 1];
	int rows = 0;

	for (int i = 0; i < count; i++) {
		int at = rows;

		for (; at > 0 && top[at - 1].spent_ns < known[i].spent_ns; at--)
			top[at] = top[at - 1];
		top[at] = known[i];
		rows += rows < ROWS;
	}
	for (int i = 0; i < rows; i++) {
		read_process(proc, top[i].pid, "stat");
		read_process(proc, top[i].pid, "statm");
	}
}

int main(void)
{
	int proc = open("/proc", O_RDONLY | O_DIRECTORY);

	for (int turn = 0;; turn = (turn + 1) % ROUND, sleep(1)) {
		read_file(proc, "stat");
		read_file(proc, "meminfo");
		add_newcomers(proc);
		ask_clocks();
		read_busiest(proc);
		for (int i = turn; i < count; i += ROUND)
			read_process(proc, known[i].pid, "stat");
		dprintf(STDOUT_FILENO, "crowd\n"); /* the word that monitor-cost waits for */
	}
}
