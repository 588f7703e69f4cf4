#include "process_job.h"

#include <errno.h>
#include <stdlib.h>

struct process_job *process_job_new(struct collector *collector, struct watched *watched,
				    const struct job_ops *ops, size_t size)
{
	struct process_job *job = calloc(1, size);

	if (!job)
		return NULL; /* the value stays pending, and the next pass tries again */
	job->job.ops = ops;
	job->proc_fd = collector->proc_fd;
	job->id = watched->task->id;
	job->live_tid = watched->live_tid;
	job->now_ns = collector->now_ns;
	watched->job = &job->job;
	return job;
}

struct process_job *process_job_of(struct job *job)
{
	return CONTAINER_OF(job, struct process_job, job);
}

struct proc_path process_job_path(const struct process_job *job, const char *name)
{
	return proc_path(job->id.pid, job->live_tid, name);
}

void process_job_done(struct process_job *job, int result)
{
	job->result = result;
	job->read_ns = job->now_ns();
}

struct watched *process_job_claim(struct process_job *job, struct collector *collector)
{
	struct watched *watched = roster_find(&collector->roster, job->id.pid);

	if (!watched || watched->job != &job->job)
		return NULL;
	watched->job = NULL;
	if ((job->result == -ENOENT || job->result == -ESRCH) &&
	    proc_has_ended(collector->proc_fd, watched->pid, 0)) {
		roster_depart(&collector->roster, watched);
		return NULL;
	}
	/* A passing failure would otherwise be tried again at once, without end. */
	if (status_of_errno(job->result) == STATUS_PENDING)
		watched->failed_in = collector->sample;
	return watched;
}
