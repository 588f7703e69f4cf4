#include "proc_table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "thread_sums.h"

static void forget(struct exited_proc exited_proc)
{
	task_drop(exited_proc.task);
	thread_sums_free(exited_proc.thread_sums);
}

void proc_table_remove(struct proc_table *proc_table, struct proc_entry *proc)
{
	const struct exited_proc exited_proc = { proc->task, proc->thread_sums };

	/* Without memory for this, the parent is only credited with some time again. */
	if (!proc->task || proc->is_charged || !ARRAY_PUSH(&proc_table->exited, exited_proc))
		forget(exited_proc);
	cached_fds_close(&proc_table->fd_cache, &proc->cached);
	memset(&proc->live_tid, 0, proc_table->entry_size - offsetof(struct proc_entry, live_tid));
}

static void dismiss(struct proc_table *proc_table, struct proc_entry *proc)
{
	proc_table_remove(proc_table, proc);
	free(proc);
}

/* Fills `spare` with an entry for each listed PID. */
static int line_up(struct proc_table *proc_table)
{
	size_t old = 0;

	proc_table->spare.count = 0;
	for (size_t i = 0; i < proc_table->listing.count; i++) {
		const pid_t pid = proc_table->listing.items[i];

		while (old < proc_table->all.count && proc_table->all.items[old]->pid < pid)
			old++;

		const bool is_known =
			old < proc_table->all.count && proc_table->all.items[old]->pid == pid;
		struct proc_entry *proc =
			is_known ? proc_table->all.items[old++] : calloc(1, proc_table->entry_size);
		if (!proc)
			return -ENOMEM;
		proc->pid = pid;
		proc_table->spare.items[proc_table->spare.count++] = proc;
	}
	return 0;
}

/* Dismisses the entries of `from` that `kept` lacks. */
static void dismiss_others(struct proc_table *proc_table, const proc_array *from,
			   const proc_array *kept)
{
	size_t next = 0;

	for (size_t i = 0; i < from->count; i++) {
		struct proc_entry *proc = from->items[i];

		while (next < kept->count && kept->items[next] != proc &&
		       kept->items[next]->pid <= proc->pid)
			next++;
		if (next < kept->count && kept->items[next] == proc)
			next++;
		else
			dismiss(proc_table, proc);
	}
}

int proc_table_update(struct proc_table *proc_table)
{
	if (!ARRAY_RESERVE(&proc_table->spare, proc_table->listing.count))
		return -ENOMEM;
	const int result = line_up(proc_table);
	if (result < 0) {
		dismiss_others(proc_table, &proc_table->spare, &proc_table->all);
		return result;
	}

	const proc_array old = proc_table->all;
	dismiss_others(proc_table, &old, &proc_table->spare);
	proc_table->all = proc_table->spare;
	proc_table->spare = old;
	return 0;
}

static int compare_to_entry(const void *pid, const void *entry)
{
	return COMPARE(*(const pid_t *)pid, (*(struct proc_entry *const *)entry)->pid);
}

struct proc_entry *proc_table_find(const struct proc_table *proc_table, pid_t pid)
{
	struct proc_entry *const *found = ARRAY_FIND(&proc_table->all, &pid, compare_to_entry);

	return found ? *found : NULL;
}

struct proc_entry *proc_table_find_task(const struct proc_table *proc_table, struct task_id id)
{
	struct proc_entry *proc = proc_table_find(proc_table, id.pid);

	return proc && proc->task && task_id_equal(proc->task->id, id) ? proc : NULL;
}

void proc_table_forget_exited(struct proc_table *proc_table)
{
	for (size_t i = 0; i < proc_table->exited.count; i++)
		forget(proc_table->exited.items[i]);
	proc_table->exited.count = 0;
}

void proc_table_free(struct proc_table *proc_table)
{
	for (size_t i = 0; i < proc_table->all.count; i++)
		dismiss(proc_table, proc_table->all.items[i]);
	proc_table_forget_exited(proc_table);
	free(proc_table->all.items);
	free(proc_table->spare.items);
	free(proc_table->listing.items);
	free(proc_table->exited.items);
}

static char *put_number(char *out, pid_t number)
{
	char digits[12];
	size_t count = 0;

	do {
		digits[count++] = (char)('0' + number % 10);
		number /= 10;
	} while (number > 0);
	while (count)
		*out++ = digits[--count];
	*out++ = '/';
	return out;
}

struct proc_path proc_path(pid_t pid, pid_t tid, const char *name)
{
	struct proc_path path;
	char *end = put_number(path.text, pid);

	path.pid = pid;
	path.tid = tid;
	if (tid)
		end = put_number(stpcpy(end, "task/"), tid);
	span_copy(span_of(name), end, sizeof path.text - (size_t)(end - path.text));
	return path;
}

bool proc_has_ended(int proc_fd, pid_t pid, pid_t tid)
{
	const struct proc_path path = proc_path(pid, tid, "stat");
	struct stat file;

	return fstatat(proc_fd, path.text, &file, 0) && (errno == ENOENT || errno == ESRCH);
}
