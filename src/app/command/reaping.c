/* Reaps the command and its orphans, and adds up what the kernel has counted for them. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/number_list.h"
#include "proctop/procfs/task_files.h"

/* Our own I/O totals, which take in those of each child as it is reaped. */
struct io_reading {
	enum status status;
	unsigned present;
	size_t length; /* of the file: reading it counts too */
	int64_t counts[IO_COUNTER_COUNT];
};

/* Children that we inherit through exec, such as the reader of `2> >(tee log)`. */
int children_list_strangers(struct children *children)
{
	struct buffer text = { 0 };
	char path[64];

	string_printf(path, sizeof path, "/proc/self/task/%d/children", getpid());
	int result = file_read(AT_FDCWD, path, 1 << 20, &text);
	if (result == 0)
		result = number_list_parse(buffer_span(&text), INT_MAX, &children->strangers);
	buffer_free(&text);
	return result == -ENOMEM ? result : 0;
}

static struct io_reading read_io(void)
{
	struct buffer text = { 0 };
	const int result = file_read_record(AT_FDCWD, "/proc/self/io", 4096, &text);
	struct io_reading reading = { .status = status_of_errno(result), .length = text.length };

	reading.present = io_parse(buffer_span(&text), reading.counts);
	buffer_free(&text);
	return reading;
}

static void add(struct outcome *outcome, enum used used, struct value more)
{
	outcome->totals[used] = value_plus(outcome->totals[used], more);
}

static void add_io(struct outcome *outcome, struct io_reading before, struct io_reading after)
{
	static const enum io_counter counters[] = { IO_READ, IO_WRITE, IO_DISK_READ,
						    IO_DISK_WRITE };
	const enum status status = status_worse(before.status, after.status);

	before.counts[IO_READ] += (int64_t)before.length;
	for (unsigned i = 0; i < ARRAY_SIZE(counters); i++) {
		const enum io_counter counter = counters[i];

		add(outcome, USED_READ + i,
		    before.present & after.present & 1U << counter
			    ? value_of((double)(after.counts[counter] - before.counts[counter]))
			    : value_missing(status ? status : STATUS_UNSUPPORTED));
	}
}

static struct value time_value(struct timeval time)
{
	return value_of(seconds(time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US));
}

static void add_usage(struct outcome *outcome, const struct rusage *usage)
{
	const struct value user = time_value(usage->ru_utime);
	const struct value system = time_value(usage->ru_stime);

	add(outcome, USED_CPU, value_plus(user, system));
	add(outcome, USED_USER, user);
	add(outcome, USED_SYSTEM, system);
	add(outcome, USED_MINOR_FAULTS, value_of((double)usage->ru_minflt));
	add(outcome, USED_MAJOR_FAULTS, value_of((double)usage->ru_majflt));
	outcome->context_switches += (double)(usage->ru_nvcsw + usage->ru_nivcsw);
	outcome->largest_rss = MAX(outcome->largest_rss, (double)usage->ru_maxrss * 1024);
}

static void reap_member(struct children *children, pid_t pid)
{
	struct outcome *outcome = &children->outcome;
	const struct io_reading before = read_io();
	struct rusage usage;
	int status;

	if (wait4(pid, &status, 0, &usage) != pid)
		return;
	add_io(outcome, before, read_io());
	add_usage(outcome, &usage);
	if (pid != children->command || children->has_ended)
		return;
	children->has_ended = true;
	outcome->ended_ns = clock_now_ns();
	outcome->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	outcome->status =
		outcome->signal ? EXIT_SIGNAL_BASE + outcome->signal : WEXITSTATUS(status);
}

/* Forgets the PID, which one of the command's processes may get next. */
static void reap_stranger(struct children *children, pid_t pid)
{
	int_array *strangers = &children->strangers;
	size_t kept = 0;

	waitpid(pid, pid == children->watcher ? &children->watcher_status : NULL, 0);
	if (pid == children->watcher)
		children->watcher = 0;
	for (size_t i = 0; i < strangers->count; i++)
		if (strangers->items[i] != pid)
			strangers->items[kept++] = strangers->items[i];
	strangers->count = kept;
}

void children_reap(struct children *children)
{
	for (;;) {
		siginfo_t ended = { 0 };

		if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) || !ended.si_pid)
			return;
		if (number_list_has(&children->strangers, ended.si_pid))
			reap_stranger(children, ended.si_pid);
		else
			reap_member(children, ended.si_pid);
	}
}
