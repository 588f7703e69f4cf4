/* Command lines. Reading one takes the target's mmap lock, so it can hang. */
#include <errno.h>
#include <stdlib.h>

#include "collect/core/provider.h"
#include "proctop/base/file.h"

enum {
	COMMAND_LIMIT = 16384
};

struct command_work {
	struct process_work base;
	struct text *command; /* the one known before, until run() finds another */
	struct borrowed_fd borrowed_fd;
	bool is_cut;
};

static struct command_work *command_work_of(struct work *work)
{
	return CONTAINER_OF(work, struct command_work, base.work);
}

static void read_command(struct work *work)
{
	struct command_work *self = command_work_of(work);
	const struct proc_path path = process_work_path(&self->base, "cmdline");
	struct buffer bytes = { 0 };
	int result = file_read_kept_record(&self->borrowed_fd.fd, self->base.proc_fd, path.text,
					   COMMAND_LIMIT, &bytes);

	self->is_cut = result == -EFBIG;
	if (result == 0 || self->is_cut)
		result = text_update(&self->command, cmdline_join(bytes.bytes, bytes.length));
	buffer_free(&bytes);
	borrowed_fd_conclude(&self->borrowed_fd, result);
	process_work_done(&self->base, result);
}

static void store(struct provider_context *context, struct proc_entry *proc, struct text *command,
		  enum status status)
{
	struct task copy;
	struct task *draft = &copy;
	char name[256];

	task_copy(draft, proc->task);
	if (text_chars(command)[0]) {
		text_assign(&draft->texts[TEXT_COMMAND], command);
	} else { /* as ps shows a task that has none */
		string_printf(name, sizeof name, "[%s]", text_chars(draft->texts[TEXT_NAME]));
		context_check(context, text_update(&draft->texts[TEXT_COMMAND], span_of(name)));
	}
	draft->command_is_due = false;
	task_set_status(draft, FROM_CMDLINE, status, context->now_ns());
	context_commit(context, proc, draft);
}

static void finish_command(struct work *work, struct provider_context *context)
{
	struct command_work *self = command_work_of(work);
	struct proc_entry *proc = process_work_claim(&self->base, context);

	cached_fds_settle(&context->procs->fd_cache, proc ? &proc->cached : NULL,
			  &self->borrowed_fd);
	if (!proc)
		return;

	/* An exiting process has lost its arguments, which its last record should keep. */
	const struct task *task = proc->task;
	if (!self->base.result && !text_chars(self->command)[0] && task->command_is_due &&
	    task->status[FROM_CMDLINE] == STATUS_OK &&
	    text_chars(task->texts[TEXT_COMMAND])[0] != '[')
		proc->failed_in = context->sample;
	else
		store(context, proc, self->command,
		      self->is_cut && !self->base.result ? STATUS_PARTIAL
							 : status_of_errno(self->base.result));
}

static void destroy_command(struct work *work)
{
	file_close(command_work_of(work)->borrowed_fd.fd);
	text_drop(command_work_of(work)->command);
	free(command_work_of(work));
}

static const struct work_ops command_ops = { read_command, finish_command, destroy_command, false };

static void request(struct provider_context *context, struct proc_entry *proc, struct want want)
{
	const struct task *task = proc->task;
	const enum status status = task->status[FROM_CMDLINE];

	(void)want;
	if (!proc_can_take_work(proc, context->sample) ||
	    !(task->command_is_due || status == STATUS_PENDING || status == STATUS_BLOCKED))
		return;
	if (!task_has_memory(task)) {
		store(context, proc, NULL, STATUS_OK);
		return;
	}

	struct command_work *self = process_work_new(context, proc, sizeof *self);
	if (!self)
		return;
	self->command = text_hold(task->texts[TEXT_COMMAND]);
	self->borrowed_fd =
		cached_fds_lend(&context->procs->fd_cache, &proc->cached,
				proc->live_tid ? CACHED_NEVER : cached_fd_slot(FROM_CMDLINE));
	context_submit(context, &self->base.work, &command_ops);
}

static void update(struct provider_context *context)
{
	context_each_changed(context, FROM_CMDLINE, request);
}

DEFINE_PROVIDER(cmdline) = {
	.state_size = sizeof(struct provider_context),
	.update = update,
};
