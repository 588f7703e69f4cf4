/* Each process's rank, read once for each program that it runs. Reading `environ` can hang. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collect/core/provider.h"
#include "proctop/base/file.h"
#include "proctop/procfs/rank.h"

#define ENV_FILE_LIMIT ((size_t)2 << 20)

struct rank_work {
	struct process_work base;
	uint32_t program;
	bool has_rank;
	int64_t rank;
};

static struct rank_work *rank_work_of(struct work *work)
{
	return CONTAINER_OF(work, struct rank_work, base.work);
}

/* Changes with an exec, which is where a launcher's child gets its variables. Never 0. */
static uint32_t program_of(const struct task *process)
{
	return (uint32_t)hash_mix(span_hash(span_of(text_chars(process->texts[TEXT_NAME]))),
				  task_is_fork(process)) |
	       1;
}

static void read_rank(struct work *work)
{
	struct rank_work *self = rank_work_of(work);
	struct buffer text = { 0 };
	const int result =
		file_read(self->base.proc_fd, process_work_path(&self->base, "environ").text,
			  ENV_FILE_LIMIT, &text);

	self->has_rank = rank_parse(buffer_span(&text), &self->rank);
	if (text.length) /* it may hold secrets */
		explicit_bzero(text.bytes, text.length);
	else if (result == 0) /* as in the middle of an exec */
		self->program = 0;
	buffer_free(&text);
	process_work_done(&self->base, result == -EFBIG ? 0 : result);
}

/* What is remembered of a process. */
struct rank_state {
	uint32_t program; /* for which its rank was read; 0 if it had no variables then */
	int64_t cpu_ns;	  /* at that time */
};

static void store(struct provider_context *context, struct proc_entry *proc,
		  const struct rank_work *found)
{
	struct rank_state *state = context_process_state(context, proc);
	struct task draft;

	*state = (struct rank_state){ found->program, proc->task->fields[FIELD_CPU_TIME] };
	task_copy(&draft, proc->task);
	if (found->has_rank)
		task_set(&draft, FIELD_RANK, found->rank);
	else
		task_unset(&draft, FIELD_RANK);
	task_set_status(&draft, FROM_RANK, status_of_errno(found->base.result), 0);
	context_commit(context, proc, &draft);
}

static void finish_rank(struct work *work, struct provider_context *context)
{
	struct proc_entry *proc = process_work_claim(&rank_work_of(work)->base, context);

	if (proc)
		store(context, proc, rank_work_of(work));
}

static void destroy_rank(struct work *work)
{
	free(rank_work_of(work));
}

static const struct work_ops rank_ops = { read_rank, finish_rank, destroy_rank, false };

static bool is_due(const struct rank_state *state, const struct task *task)
{
	if (task->status[FROM_RANK] == STATUS_PENDING || task->status[FROM_RANK] == STATUS_BLOCKED)
		return true;
	return state->cpu_ns != task->fields[FIELD_CPU_TIME] && state->program != program_of(task);
}

static void request(struct provider_context *context, struct proc_entry *proc, struct want want)
{
	const struct task *task = proc->task;

	(void)want;
	if (!proc_can_take_work(proc, context->sample) ||
	    !is_due(context_process_state(context, proc), task))
		return;
	if (!task_has_memory(task) && task->status[FROM_RANK] == STATUS_OK)
		return; /* a zombie keeps its rank */
	if (!task_has_memory(task) || rank_is_launcher(text_chars(task->texts[TEXT_NAME]))) {
		store(context, proc, &(struct rank_work){ .program = program_of(task) });
		return;
	}

	struct rank_work *self = process_work_new(context, proc, sizeof *self);
	if (!self)
		return;
	self->program = program_of(task);
	context_submit(context, &self->base.work, &rank_ops);
}

static void update(struct provider_context *context)
{
	context_each_changed(context, FROM_RANK, request);
}

DEFINE_PROVIDER(ranks) = {
	.state_size = sizeof(struct provider_context),
	.process_state_size = sizeof(struct rank_state),
	.update = update,
};
