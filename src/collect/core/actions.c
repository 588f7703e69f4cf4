#include "actions.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proctop/base/dir.h"
#include "proctop/base/file.h"
#include "proctop/base/number_list.h"
#include "proctop/procfs/task_files.h"

enum {
	/* Threads that start during a round may have inherited the old value. */
	THREAD_ROUNDS = 8,
	ENVIRONMENT_LIMIT = 1 << 20,
	IO_PRIORITY_OF_TASK = 1, /* IOPRIO_WHO_PROCESS */
};

struct cpu_mask {
	cpu_set_t sets[(HIGHEST_CPU + 1) / CPU_SETSIZE];
};

static int check_start_time(int process_fd, struct task_id task)
{
	char path[48] = "stat";
	struct buffer text = { 0 };
	struct task_stat stat;

	if (task.tid)
		string_printf(path, sizeof path, "task/%d/stat", task.tid);

	int result = file_read_record(process_fd, path, 1 << 16, &text);
	if (result == 0 && (!stat_parse(buffer_span(&text), &stat) ||
			    ticks_to_ns(stat.at[STAT_STARTTIME], kernel_units()) != task.start_ns))
		result = -ESRCH;
	buffer_free(&text);
	return result;
}

/* An open /proc/PID directory is a pidfd: it means this process, whoever has the number later. */
static int send_signal(int process_fd, pid_t pid, int signal_number)
{
#ifdef SYS_pidfd_send_signal
	if (syscall(SYS_pidfd_send_signal, process_fd, signal_number, NULL, 0) == 0)
		return 0;
	if (errno == ESRCH)
		return -ESRCH;
#else
	(void)process_fd;
#endif
	/* Before Linux 5.1, or in a sandbox: the start time was checked a moment ago. */
	return kill(pid, signal_number) ? -errno : 0;
}

static int parse_cpus(const char *list, struct cpu_mask *mask)
{
	int_array cpus = { 0 };
	const int result = list[0] ? number_list_parse(span_of(list), HIGHEST_CPU, &cpus) : 0;

	memset(mask, list[0] ? 0 : UCHAR_MAX, sizeof *mask);
	for (size_t i = 0; i < cpus.count; i++)
		CPU_SET_S((size_t)cpus.items[i], sizeof *mask, mask->sets);
	free(cpus.items);
	return result;
}

/* The kernel silently leaves out the CPUs that are offline, or not in the task's cpuset. */
static int set_affinity(pid_t tid, const char *list)
{
	struct cpu_mask wanted;
	struct cpu_mask granted;
	const int result = parse_cpus(list, &wanted);

	if (result < 0)
		return result;
	if (sched_setaffinity(tid, sizeof wanted, wanted.sets) ||
	    sched_getaffinity(tid, sizeof granted, granted.sets))
		return -errno;
	return !list[0] || CPU_EQUAL_S(sizeof wanted, wanted.sets, granted.sets) ? 0 : -ERANGE;
}

static int set_for_thread(pid_t tid, const struct action *action)
{
	if (action->kind == ACTION_AFFINITY)
		return set_affinity(tid, action->cpus);
	if (action->kind == ACTION_IO_PRIORITY)
		return syscall(SYS_ioprio_set, IO_PRIORITY_OF_TASK, tid, action->argument) ? -errno
											   : 0;
	return setpriority(PRIO_PROCESS, (id_t)tid, action->argument) ? -errno : 0;
}

/* Linux keeps each of these settings for each thread. */
static int set_for_process(int process_fd, const struct action *action)
{
	int_array done = { 0 };
	int_array listed = { 0 };
	bool found_new = true;
	int result = 0;

	for (int round = 0; round < THREAD_ROUNDS && found_new && result == 0; round++) {
		const int_array previous = listed;

		listed = done;
		done = previous;
		found_new = false;
		result = dir_list_numbers(process_fd, "task", &listed);
		for (size_t i = 0; i < listed.count; i++) {
			if (number_list_has(&done, listed.items[i]))
				continue;

			const int outcome = set_for_thread(listed.items[i], action);
			found_new = true;
			result = outcome < 0 && outcome != -ESRCH ? outcome : result;
		}
	}
	free(done.items);
	free(listed.items);
	return result;
}

/* The task's folder in /proc. PID 0 has none, so it never reaches a call that reads it as "mine".
 */
static int open_task(struct task_id task)
{
	char path[32];
	const int fd =
		file_open_dir(AT_FDCWD, string_printf(path, sizeof path, "/proc/%d", task.pid));
	const int result = fd < 0 ? fd : check_start_time(fd, task);

	if (result < 0)
		file_close(fd);
	return result < 0 ? result : fd;
}

static int close_task(int fd, int result)
{
	file_close(fd);
	return result == -ENOENT ? -ESRCH : result;
}

int action_perform(struct task_id task, struct action action)
{
	const int fd = open_task(task);

	if (fd < 0)
		return close_task(fd, fd);
	if (action.kind == ACTION_SIGNAL)
		return close_task(fd, send_signal(fd, task.pid, action.argument));
	return close_task(fd, task.tid ? set_for_thread(task.tid, &action)
				       : set_for_process(fd, &action));
}

int action_read_environment(struct task_id process, struct buffer *variables)
{
	const int fd = open_task(process);

	return close_task(fd, fd < 0 ? fd : file_read(fd, "environ", ENVIRONMENT_LIMIT, variables));
}

int action_read_io_priority(struct task_id task)
{
	const int fd = open_task(task);
	const long priority =
		fd < 0 ? fd : syscall(SYS_ioprio_get, IO_PRIORITY_OF_TASK, task_id_number(task));

	return close_task(fd, fd >= 0 && priority < 0 ? -errno : (int)priority);
}
