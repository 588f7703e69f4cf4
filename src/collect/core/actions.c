#include "actions.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proctop/base/dir.h"
#include "proctop/base/file.h"
#include "proctop/base/number_list.h"
#include "proctop/procfs/task_files.h"

/* Threads that start during a round may have inherited the old value. */
enum {
	RENICE_ROUNDS = 8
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

static int renice_thread(pid_t tid, int nice_value)
{
	return setpriority(PRIO_PROCESS, (id_t)tid, nice_value) ? -errno : 0;
}

/* Linux keeps a nice value for each thread. */
static int renice_process(int process_fd, int nice_value)
{
	int_array done = { 0 };
	int_array listed = { 0 };
	bool found_new = true;
	int result = 0;

	for (int round = 0; round < RENICE_ROUNDS && found_new && result == 0; round++) {
		const int_array previous = listed;

		listed = done;
		done = previous;
		found_new = false;
		result = dir_list_numbers(process_fd, "task", &listed);
		for (size_t i = 0; i < listed.count; i++) {
			if (number_list_has(&done, listed.items[i]))
				continue;

			const int outcome = renice_thread(listed.items[i], nice_value);
			found_new = true;
			result = outcome < 0 && outcome != -ESRCH ? outcome : result;
		}
	}
	free(done.items);
	free(listed.items);
	return result;
}

int action_perform(struct task_id task, struct action action)
{
	char path[32];
	const int fd =
		file_open_dir(AT_FDCWD, string_printf(path, sizeof path, "/proc/%d", task.pid));
	int result = fd < 0 ? fd : check_start_time(fd, task);

	if (result == 0 && action.kind == ACTION_SIGNAL)
		result = send_signal(fd, task.pid, action.argument);
	else if (result == 0 && task.tid)
		result = renice_thread(task.tid, action.argument);
	else if (result == 0)
		result = renice_process(fd, action.argument);
	file_close(fd);
	return result == -ENOENT ? -ESRCH : result;
}
