/* The Python stack of each thread of the processes that are wanted, read again once they have run.
 */
#include <errno.h>
#include <stdlib.h>

#include "collect/core/provider.h"
#include "proctop/base/clock.h"
#include "stack_texts.h"

/* A process that has run may have become Python; a new name says so sooner. */
#define EXAMINED_AGAIN_NS (10 * NS_PER_S)

struct stacked_process {
	struct task_id id;
	bool is_wanted;		       /* in this update */
	struct python_process *python; /* the work has it meanwhile */
	const struct work *work;
	uint64_t read_in;    /* the sample */
	int64_t cpu_time_ns; /* the process's at that time; negative where it may have run since */
	int64_t examined_ns;
	struct text *examined_name;
	struct stack_texts texts;
	bool is_changed; /* since its records were written */
};

struct python_stacks {
	struct provider_context context;
	ARRAY_OF(struct stacked_process *) all;
};

/* It does not take the process's one slow read, which a walk of its memory can keep for long. */
struct stack_work {
	struct work work;
	int proc_fd;
	pid_t pid;
	struct stacked_process *owner; /* the scanner's, which keeps it meanwhile */
	struct python_process *python;
	struct stack_texts texts;
};

static struct python_stacks *stacks_of(struct provider_context *context)
{
	return CONTAINER_OF(context, struct python_stacks, context);
}

static struct stacked_process **slot_of(struct provider_context *context, struct proc_entry *proc)
{
	return context_process_state(context, proc);
}

static struct stack_work *stack_work_of(struct work *work)
{
	return CONTAINER_OF(work, struct stack_work, work);
}

static void read_stacks(struct work *work)
{
	struct stack_work *self = stack_work_of(work);
	struct error refusal = { "" };
	int result =
		self->python ? stack_texts_read(&self->texts, self->python, self->pid) : -ESRCH;

	if (result == -ESRCH) {
		python_process_free(self->python);
		self->python = NULL;
		result = python_process_find(self->proc_fd, self->pid, &self->python, &refusal);
	}
	if (result == 0 && !self->texts.of_process)
		result = stack_texts_read(&self->texts, self->python, self->pid);
	if (result < 0)
		stack_texts_free(&self->texts);
	if (refusal.text[0])
		self->texts.of_process = text_new(span_of(refusal.text));
	self->texts.status = result == -ENOENT	 ? STATUS_NONE
			     : result == -EAGAIN ? STATUS_PENDING
						 : status_of_errno(result);
}

static void finish_stacks(struct work *work, struct provider_context *context)
{
	struct stack_work *self = stack_work_of(work);
	struct stacked_process *process = self->owner;
	const struct stack_texts old = process->texts;

	(void)context;
	process->work = NULL;
	process->python = self->python;
	process->texts = self->texts;
	process->is_changed = true;
	self->python = NULL;
	self->texts = old;
}

static void destroy_work(struct work *work)
{
	python_process_free(stack_work_of(work)->python);
	stack_texts_free(&stack_work_of(work)->texts);
	free(stack_work_of(work));
}

static bool is_due(const struct provider_context *context, const struct stacked_process *process,
		   const struct task *task)
{
	if (process->work || process->read_in == context->sample)
		return false;
	if (process->texts.status == STATUS_PENDING)
		return true;
	if (process->cpu_time_ns == task->fields[FIELD_CPU_TIME])
		return false;
	/* A refusal is not tried again, since the kernel logs each. */
	return process->python || process->examined_name != task->texts[TEXT_NAME] ||
	       (process->texts.status == STATUS_NONE &&
		context->sample_ns - process->examined_ns >= EXAMINED_AGAIN_NS);
}

static void start_reading(struct provider_context *context, struct stacked_process *process,
			  const struct task *task)
{
	static const struct work_ops ops = { read_stacks, finish_stacks, destroy_work, false };
	struct stack_work *work = malloc(sizeof *work);

	if (!work)
		return; /* the next pass tries again */
	*work = (struct stack_work){ .proc_fd = context->proc_fd,
				     .pid = task->id.pid,
				     .owner = process,
				     .python = process->python };
	process->python = NULL;
	process->work = &work->work;
	process->read_in = context->sample;
	process->cpu_time_ns = task->exact_cpu ? task->fields[FIELD_CPU_TIME] : -1;
	process->examined_ns = context->sample_ns;
	text_assign(&process->examined_name, task->texts[TEXT_NAME]);
	context_submit(context, &work->work, &ops);
}

static void set_status(struct stacked_process *process, enum status status)
{
	if (process->texts.status == status)
		return;
	stack_texts_free(&process->texts);
	process->texts.status = status;
	process->is_changed = true;
}

static void want(struct provider_context *context, struct proc_entry *proc, struct want wanted)
{
	struct stacked_process **slot = slot_of(context, proc);

	(void)wanted;
	if (!*slot) {
		struct stacked_process *added = malloc(sizeof *added);

		if (!added || !ARRAY_PUSH(&stacks_of(context)->all, added)) {
			free(added);
			context_check(context, -ENOMEM);
			return;
		}
		*added = (struct stacked_process){ proc->task->id, .texts.status = STATUS_PENDING };
		*slot = added;
	}
	(*slot)->is_wanted = true;
	if (!task_has_memory(proc->task))
		set_status(*slot, STATUS_NONE);
	else if (work_hangs((*slot)->work))
		set_status(*slot, STATUS_BLOCKED);
	else if (is_due(context, *slot, proc->task))
		start_reading(context, *slot, proc->task);
}

static bool has_new_thread(const struct task *process)
{
	for (size_t i = 0; process->threads && i < process->threads->count; i++)
		if (process->threads->tasks[i]->status[FROM_PYTHON] == STATUS_PENDING)
			return process->status[FROM_PYTHON] != STATUS_PENDING;
	return false;
}

static int store_thread(const struct stack_texts *texts, struct task **record)
{
	struct text *stack = texts->status == STATUS_OK
				     ? stack_texts_of_thread(texts, (*record)->id.tid)
				     : texts->of_process;
	struct task draft;

	task_copy(&draft, *record);
	draft.status[FROM_PYTHON] =
		(uint8_t)(texts->status == STATUS_OK && !stack ? STATUS_NONE : texts->status);
	text_assign(&draft.texts[TEXT_PYTHON_STACK], stack);

	const int result = task_commit(record, &draft);
	task_clear(&draft);
	return result;
}

static void store(struct provider_context *context, struct proc_entry *proc,
		  const struct stack_texts *texts)
{
	const struct task_list *old = proc->task->threads;
	struct task_list *threads = old ? task_list_new(old->count) : NULL;
	struct task draft;

	if (old && !threads) {
		context_check(context, -ENOMEM);
		return;
	}
	for (size_t i = 0; old && i < old->count; i++) {
		threads->tasks[threads->count++] = task_hold(old->tasks[i]);
		context_check(context, store_thread(texts, &threads->tasks[i]));
	}
	task_copy(&draft, proc->task);
	task_list_drop(draft.threads);
	draft.threads = threads;
	draft.status[FROM_PYTHON] = (uint8_t)texts->status;
	text_assign(&draft.texts[TEXT_PYTHON_STACK], texts->of_process);
	context_commit(context, proc, &draft);
}

static void free_process(struct stacked_process *process)
{
	python_process_free(process->python);
	stack_texts_free(&process->texts);
	text_drop(process->examined_name);
	free(process);
}

static void update(struct provider_context *context)
{
	struct python_stacks *self = stacks_of(context);
	size_t kept = 0;

	context_each_wanted(context, FROM_PYTHON, want);
	for (size_t i = 0; i < self->all.count; i++) {
		struct stacked_process *process = self->all.items[i];
		struct proc_entry *proc = proc_table_find_task(context->procs, process->id);
		const bool has_slot = proc && *slot_of(context, proc) == process;

		if (!process->is_wanted) /* what is not read any more must not pass for the present
					  */
			set_status(process, STATUS_PENDING);
		if (has_slot && (process->is_changed || has_new_thread(proc->task)))
			store(context, proc, &process->texts);
		if (process->is_wanted || process->work) {
			process->is_wanted = process->is_changed = false;
			self->all.items[kept++] = process;
			continue;
		}
		if (has_slot)
			*slot_of(context, proc) = NULL;
		free_process(process);
	}
	self->all.count = kept;
}

static void close_stacks(struct provider_context *context)
{
	struct python_stacks *self = stacks_of(context);

	for (size_t i = 0; i < self->all.count; i++)
		free_process(self->all.items[i]);
	free(self->all.items);
}

DEFINE_PROVIDER(python_stacks) = {
	.state_size = sizeof(struct python_stacks),
	.process_state_size = sizeof(struct stacked_process *),
	.update = update,
	.close = close_stacks,
};
