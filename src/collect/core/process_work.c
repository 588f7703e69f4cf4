#include "process_work.h"

#include <errno.h>
#include <stdlib.h>

struct process_work *process_work_new(struct collector *collector, struct proc_entry *proc,
				      const struct work_ops *ops, size_t size)
{
	struct process_work *work = calloc(1, size);

	if (!work)
		return NULL; /* the value stays pending, and the next pass tries again */
	work->work.ops = ops;
	work->proc_fd = collector->proc_fd;
	work->id = proc->task->id;
	work->live_tid = proc->live_tid;
	work->now_ns = collector->now_ns;
	proc->work = &work->work;
	return work;
}

struct process_work *process_work_of(struct work *work)
{
	return CONTAINER_OF(work, struct process_work, work);
}

struct proc_path process_work_path(const struct process_work *work, const char *name)
{
	return proc_path(work->id.pid, work->live_tid, name);
}

void process_work_done(struct process_work *work, int result)
{
	work->result = result;
	work->read_ns = work->now_ns();
}

struct proc_entry *process_work_claim(struct process_work *work, struct collector *collector)
{
	struct proc_entry *proc = proc_table_find(&collector->proc_table, work->id.pid);

	if (!proc || proc->work != &work->work)
		return NULL;
	proc->work = NULL;
	if ((work->result == -ENOENT || work->result == -ESRCH) &&
	    proc_has_ended(collector->proc_fd, proc->pid, 0)) {
		proc_table_remove(&collector->proc_table, proc);
		return NULL;
	}
	/* A passing failure would otherwise be tried again at once, without end. */
	if (status_of_errno(work->result) == STATUS_PENDING)
		proc->failed_in = collector->sample;
	return proc;
}
