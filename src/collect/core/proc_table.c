#include "proc_table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "thread_sums.h"

static void forget(struct exited_proc exited)
{
	task_drop(exited.task);
	thread_sums_free(exited.thread_sums);
}

void proc_table_remove(struct proc_table *table, struct proc_entry *proc)
{
	const struct exited_proc exited = { proc->task, proc->thread_sums, proc->is_parent };

	/* If memory runs out, the parent only shows some of this child's time a second time. */
	if (!proc->task || proc->is_charged || !ARRAY_PUSH(&table->exited, exited))
		forget(exited);
	cached_fds_close(&table->fd_cache, &proc->cached);
	free(proc->rare_states);
	memset(&proc->is_at_rest, 0, table->entry_size - offsetof(struct proc_entry, is_at_rest));
}

static void free_entry(struct proc_table *table, struct proc_entry *proc)
{
	proc_table_remove(table, proc);
	free(proc);
}

int proc_table_update(struct proc_table *table)
{
	const proc_array old = table->all;
	proc_array kept = table->spare;
	size_t next = 0;
	int result = 0;

	if (!ARRAY_RESERVE(&kept, table->listing.count))
		return -ENOMEM;
	kept.count = 0;
	for (size_t i = 0; i < table->listing.count; i++) {
		const pid_t pid = table->listing.items[i];

		while (next < old.count && old.items[next]->pid < pid)
			free_entry(table, old.items[next++]);

		struct proc_entry *proc = next < old.count && old.items[next]->pid == pid
						  ? old.items[next++]
						  : calloc(1, table->entry_size);
		if (!proc) {
			result = -ENOMEM;
			continue;
		}
		proc->pid = pid;
		kept.items[kept.count++] = proc;
	}
	while (next < old.count)
		free_entry(table, old.items[next++]);
	table->all = kept;
	table->spare = old;
	return result;
}

static int compare_to_entry(const void *pid, const void *entry)
{
	return COMPARE(*(const pid_t *)pid, (*(struct proc_entry *const *)entry)->pid);
}

struct proc_entry *proc_table_find(const struct proc_table *table, pid_t pid)
{
	struct proc_entry *const *found = ARRAY_FIND(&table->all, &pid, compare_to_entry);

	return found ? *found : NULL;
}

struct proc_entry *proc_table_find_task(const struct proc_table *table, struct task_id id)
{
	struct proc_entry *proc = proc_table_find(table, id.pid);

	return proc && proc->task && task_id_equal(proc->task->id, id) ? proc : NULL;
}

void proc_table_forget_exited(struct proc_table *table)
{
	for (size_t i = 0; i < table->exited.count; i++)
		forget(table->exited.items[i]);
	table->exited.count = 0;
}

void proc_table_free(struct proc_table *table)
{
	for (size_t i = 0; i < table->all.count; i++)
		free_entry(table, table->all.items[i]);
	proc_table_forget_exited(table);
	free(table->all.items);
	free(table->spare.items);
	free(table->listing.items);
	free(table->exited.items);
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
