#include "commands.h"

#include <errno.h>
#include <stdlib.h>

#include "process_job.h"
#include "proctop/base/file.h"

enum {
	COMMAND_LIMIT = 16384
};

struct command_job {
	struct process_job base;
	struct text *command; /* the one known before, until run() finds another */
	struct loan loan;
	bool is_cut;
};

static struct command_job *command_job_of(struct job *job)
{
	return CONTAINER_OF(process_job_of(job), struct command_job, base);
}

static void read_command(struct job *job)
{
	struct command_job *self = command_job_of(job);
	const struct proc_path path = process_job_path(&self->base, "cmdline");
	struct buffer bytes = { 0 };
	int result = file_read_kept_record(&self->loan.fd, self->base.proc_fd, path.text,
					   COMMAND_LIMIT, &bytes);

	self->is_cut = result == -EFBIG;
	if (result == 0 || self->is_cut)
		result = text_update(&self->command, cmdline_join(bytes.bytes, bytes.length));
	buffer_free(&bytes);
	loan_conclude(&self->loan, result);
	process_job_done(&self->base, result);
}

static void store(struct collector *collector, struct watched *watched, struct text *command,
		  enum status status)
{
	struct task *draft = &collector->pass.process;
	char name[256];

	task_copy(draft, watched->task);
	if (text_chars(command)[0]) {
		text_assign(&draft->texts[TEXT_COMMAND], command);
	} else { /* as ps shows a task that has none */
		string_printf(name, sizeof name, "[%s]", text_chars(draft->texts[TEXT_NAME]));
		collector_check(collector, text_update(&draft->texts[TEXT_COMMAND], span_of(name)));
	}
	draft->command_is_due = false;
	task_set_status(draft, FROM_CMDLINE, status, collector->now_ns());
	collector_commit(collector, watched, draft);
}

static void finish_command(struct job *job, struct collector *collector)
{
	struct command_job *self = command_job_of(job);
	struct watched *watched = process_job_claim(&self->base, collector);

	kept_files_settle(&collector->roster.keeper, watched ? &watched->kept : NULL, &self->loan);
	if (watched)
		store(collector, watched, self->command,
		      self->is_cut && !self->base.result ? STATUS_PARTIAL
							 : status_of_errno(self->base.result));
}

static void destroy_command(struct job *job)
{
	file_close(command_job_of(job)->loan.fd);
	text_drop(command_job_of(job)->command);
	free(command_job_of(job));
}

static const struct job_ops command_ops = { read_command, finish_command, destroy_command, false };

static void request(struct collector *collector, struct watched *watched, struct want want)
{
	const struct task *task = watched->task;
	const enum status status = task->status[FROM_CMDLINE];

	(void)want;
	if (!watched_can_take_job(watched, collector->sample) ||
	    !(task->command_is_due || status == STATUS_PENDING || status == STATUS_BLOCKED))
		return;
	if (!task_has_memory(task)) {
		store(collector, watched, NULL, STATUS_OK);
		return;
	}

	struct process_job *job =
		process_job_new(collector, watched, &command_ops, sizeof(struct command_job));
	if (!job)
		return;
	command_job_of(&job->job)->command = text_hold(task->texts[TEXT_COMMAND]);
	command_job_of(&job->job)->loan =
		kept_files_lend(&collector->roster.keeper, &watched->kept,
				watched->live_tid ? KEPT_NEVER : KEPT_CMDLINE);
	pool_submit(collector->pool, &job->job);
}

void commands_dispatch(struct collector *collector)
{
	collector_each_wanted(collector, ORIGIN(FROM_CMDLINE), request);
}
