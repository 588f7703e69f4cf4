#include "provider.h"

#include <errno.h>
#include <stdlib.h>

#include "collector.h"

int context_check(struct provider_context *context, int result)
{
	return collector_check(context->collector, result);
}

bool context_has_failed(const struct provider_context *context)
{
	return context->collector->failure;
}

struct provider_context *context_of(const struct provider_context *context,
				    const struct provider *other)
{
	size_t i = 0;

	while (providers[i] != other)
		i++;
	return context->collector->contexts.items[i];
}

const struct task *context_earlier_record(const struct provider_context *context, struct task_id id)
{
	return task_list_find_id(context->collector->settled, id);
}

void *context_rare_state(struct provider_context *context, struct proc_entry *proc)
{
	if (!proc->rare_states && !(proc->rare_states = calloc(1, context->procs->rare_size))) {
		context_check(context, -ENOMEM);
		return NULL;
	}
	return proc->rare_states + context->process_offset;
}

void context_each_named(struct provider_context *context, enum proc_file file, want_handler *handle)
{
	const struct demand *demand = context->demand;

	for (size_t i = 0; i < demand->wants.count; i++) {
		struct want want = demand->wants.items[i];

		want.proc_files |= demand->of_all;

		struct proc_entry *proc = want.tid || !(want.proc_files & PROC_FILE(file))
						  ? NULL
						  : proc_table_find(context->procs, want.pid);
		if (proc && proc->task)
			handle(context, proc, want);
	}
}

void context_each_wanted(struct provider_context *context, enum proc_file file,
			 want_handler *handle)
{
	const proc_array *all = &context->procs->all;

	if (!(context->demand->of_all & PROC_FILE(file))) {
		context_each_named(context, file, handle);
		return;
	}
	for (size_t i = 0; i < all->count; i++)
		if (all->items[i]->task)
			handle(context, all->items[i],
			       collector_want(context->collector, all->items[i]->pid, 0));
}

void context_each_changed(struct provider_context *context, enum proc_file file,
			  want_handler *handle)
{
	const struct pass *pass = &context->collector->pass;

	if (!pass->is_updated || !(context->demand->of_all & PROC_FILE(file))) {
		context_each_wanted(context, file, handle);
		return;
	}
	context_each_named(context, file, handle);
	for (size_t i = 0; i < pass->freed.count; i++) {
		const pid_t pid = pass->freed.items[i];
		struct proc_entry *proc = proc_table_find(context->procs, pid);

		if (proc && proc->task && !demand_find(context->demand, pid, 0))
			handle(context, proc, collector_want(context->collector, pid, 0));
	}
}

void context_commit(struct provider_context *context, struct proc_entry *proc, struct task *draft)
{
	collector_commit(context->collector, proc, draft);
}

void context_read(struct provider_context *context, struct quick_read read)
{
	if (!ARRAY_PUSH(&context->collector->pass.reads, ((struct queued_read){ context, read })))
		context_check(context, -ENOMEM);
}

void context_submit(struct provider_context *context, struct work *work, const struct work_ops *ops)
{
	work->ops = ops;
	work->owner = context;
	pool_submit(context->collector->pool, work);
}

void *process_work_new(struct provider_context *context, struct proc_entry *proc, size_t size)
{
	struct process_work *work = calloc(1, size);

	if (!work)
		return NULL; /* the value stays pending, and the next pass tries again */
	work->proc_fd = context->proc_fd;
	work->id = proc->task->id;
	work->live_tid = proc->live_tid;
	work->now_ns = context->now_ns;
	proc->work = &work->work;
	return work;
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

struct proc_entry *process_work_claim(struct process_work *work, struct provider_context *context)
{
	struct proc_entry *proc = proc_table_find(context->procs, work->id.pid);

	if (!proc || proc->work != &work->work)
		return NULL;
	proc->work = NULL;
	if (!ARRAY_PUSH(&context->collector->pass.freed, proc->pid))
		context->collector->pass.is_updated = false;
	if ((work->result == -ENOENT || work->result == -ESRCH) &&
	    proc_has_ended(context->proc_fd, proc->pid, 0)) {
		proc_table_remove(context->procs, proc);
		return NULL;
	}
	/* A passing failure would otherwise be tried again at once, without end. */
	if (status_of_errno(work->result) == STATUS_PENDING)
		proc->failed_in = context->sample;
	return proc;
}
