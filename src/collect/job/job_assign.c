/* Decides a process's job from its cgroup, its descent or its environment, in that order. */
#include <errno.h>

#include "jobs.h"

enum {
	MOST_GENERATIONS = 256,
	/* Where distributions put people, as opposed to services. */
	FIRST_USER = 1000,
	NOBODY = 65534,
	FIRST_DYNAMIC_USER = 61184, /* systemd's, up to nobody */
};

static int compare_stepds(const void *left, const void *right)
{
	const struct stepd_session *a = left;
	const struct stepd_session *b = right;

	return a->session != b->session ? COMPARE(a->session, b->session)
					: COMPARE(a->proc->pid, b->proc->pid);
}

/* slurmstepd's own session is one that it leads, or whose leader has exited. */
static void list_stepds(struct jobs *jobs)
{
	jobs->stepds.count = 0;
	for (size_t i = 0; jobs->is_batch_node && i < jobs->context.procs->all.count; i++) {
		struct proc_entry *proc = jobs->context.procs->all.items[i];

		if (!membership_of(jobs, proc)->is_stepd)
			continue;

		const int64_t session = proc->task->fields[FIELD_SESSION];
		const bool is_own = session == proc->pid || !jobs_live_process(jobs, session);
		if (!ARRAY_PUSH(&jobs->stepds,
				((struct stepd_session){ is_own ? session : 0, proc })))
			context_check(&jobs->context, -ENOMEM);
	}
	ARRAY_SORT(&jobs->stepds, compare_stepds);
}

static bool is_before_session(const void *stepd, const void *session)
{
	return ((const struct stepd_session *)stepd)->session < *(const int64_t *)session;
}

static struct proc_entry *stepd_of_session(const struct jobs *jobs, const struct task *task)
{
	const int64_t session = task->fields[FIELD_SESSION];
	const size_t i = ARRAY_BISECT(&jobs->stepds, &session, is_before_session);

	return session && i < jobs->stepds.count && jobs->stepds.items[i].session == session
		       ? jobs->stepds.items[i].proc
		       : NULL;
}

/* The nearest process above this one that has a step to hand down, or will have. */
static struct proc_entry *ancestor_with_step(const struct jobs *jobs, const struct task *task)
{
	for (int i = 0; i < MOST_GENERATIONS; i++) {
		struct proc_entry *above = stepd_of_session(jobs, task);

		if (!above)
			above = jobs_live_process(jobs, task->fields[FIELD_PPID]);
		if (!above || membership_of(jobs, above)->is_stepd ||
		    membership_of(jobs, above)->inherited || membership_of(jobs, above)->declared)
			return above;
		task = above->task;
	}
	return NULL;
}

static bool has_unread_env(const struct jobs *jobs, struct proc_entry *proc)
{
	return !membership_of(jobs, proc)->has_read_env && task_has_memory(proc->task);
}

struct assignment {
	struct known_step *step;
	bool is_pending;
};

/* An orphan stays in the step in which it was seen, also when that has ended. */
static struct assignment find_step(const struct jobs *jobs, struct proc_entry *proc)
{
	struct job_membership *own = membership_of(jobs, proc);
	struct known_step *of_cgroup = own->cgroup_set ? own->cgroup_set->step : NULL;

	if (own->is_overhead || task_is_kernel_thread(proc->task))
		return (struct assignment){ 0 };
	if (of_cgroup && job_kind_is_batch(of_cgroup->job->kind))
		return (struct assignment){ .step = of_cgroup };

	struct proc_entry *above =
		own->inherited || !jobs->searches ? NULL : ancestor_with_step(jobs, proc->task);
	if (above && membership_of(jobs, above)->inherited) {
		own->inherited = membership_of(jobs, above)->inherited;
		own->has_read_env = false; /* what it told before had no step to go to */
	}
	if (own->inherited || own->declared)
		return (struct assignment){ .step = own->inherited ? own->inherited
								   : own->declared };
	if (above && membership_of(jobs, above)->declared)
		return (struct assignment){ .step = membership_of(jobs, above)->declared };
	return (struct assignment){
		of_cgroup, !of_cgroup && ((above && has_unread_env(jobs, above)) ||
					  (jobs->searches && has_unread_env(jobs, proc)))
	};
}

static bool belongs_to_a_person(const struct task *task)
{
	const int64_t uid = task->fields[FIELD_UID];

	return task_status(task, FIELD_UID) == STATUS_OK && uid >= FIRST_USER &&
	       (uid < FIRST_DYNAMIC_USER || uid > NOBODY);
}

static enum job_kind kind_of(const struct jobs *jobs, struct proc_entry *proc)
{
	const struct job_membership *own = membership_of(jobs, proc);

	if (own->step)
		return own->step->job->kind;
	return jobs->is_batch_node && !own->is_overhead && !own->is_supervisor &&
			       belongs_to_a_person(proc->task) && task_has_memory(proc->task)
		       ? JOB_STRAY
		       : JOB_NONE;
}

static void store_job(struct jobs *jobs, struct proc_entry *proc, bool is_pending)
{
	const struct job_membership *own = membership_of(jobs, proc);
	const struct known_step *step = own->step;
	struct task draft;

	/* What was known stays while it is checked again. */
	if (is_pending && status_is_known(proc->task->status[FROM_JOB]))
		return;
	task_copy(&draft, proc->task);
	task_set(&draft, FIELD_JOB_KIND, is_pending ? JOB_NONE : kind_of(jobs, proc));
	text_assign(&draft.texts[TEXT_JOB], step ? known_job_name(step->job) : NULL);
	text_assign(&draft.texts[TEXT_JOB_ID], step ? known_job_id(step->job) : NULL);
	text_assign(&draft.texts[TEXT_JOB_SLUID], step ? step->job->sluid : NULL);
	text_assign(&draft.texts[TEXT_STEP], step ? step->name : NULL);
	text_assign(&draft.texts[TEXT_LIMITED_BY],
		    own->cgroup_set ? own->cgroup_set->limited_by : NULL);
	task_set_status(&draft, FROM_JOB, is_pending ? STATUS_PENDING : STATUS_OK,
			jobs->context.sample_ns);
	context_commit(&jobs->context, proc, &draft);
}

static bool is_env_worth_reading(const struct jobs *jobs, struct proc_entry *proc)
{
	const struct job_membership *own = membership_of(jobs, proc);

	if (!has_unread_env(jobs, proc) || own->is_overhead || own->is_supervisor)
		return has_unread_env(jobs, proc) && own->is_stepd;
	if (own->step && job_kind_is_batch(own->step->job->kind))
		return own->step->job->kind == JOB_SLURM && !known_step_is_told(own->step);
	return jobs->searches;
}

static void assign(struct jobs *jobs, struct proc_entry *proc)
{
	struct job_membership *own = membership_of(jobs, proc);
	struct assignment assignment = find_step(jobs, proc);

	own->is_supervisor = !own->is_overhead && (assignment.step || jobs->is_batch_node) &&
			     job_is_supervisor(jobs, proc, assignment.step);
	own->step = own->is_supervisor ? NULL : assignment.step;
	assignment.is_pending &= !own->is_supervisor;
	store_job(jobs, proc, assignment.is_pending);
	own->is_assigned = !context_has_failed(&jobs->context);
	if (is_env_worth_reading(jobs, proc)) {
		own->is_assigned = false;
		if (!context_has_failed(&jobs->context) &&
		    proc_can_take_work(proc, jobs->context.sample))
			slurm_env_read(jobs, proc);
	}
	own->is_assigned &= !assignment.is_pending;
	jobs->has_unassigned |= !own->is_assigned;
}

void jobs_assign(struct jobs *jobs)
{
	const bool assigns_all = cgroup_sets_follow_limits(jobs) || jobs->assigns_all;

	if (!assigns_all && !jobs->has_unassigned)
		return;
	jobs->assigns_all = false;
	jobs->has_unassigned = false;
	list_stepds(jobs);
	for (size_t i = 0; i < jobs->context.procs->all.count; i++) {
		struct proc_entry *proc = jobs->context.procs->all.items[i];

		if (membership_of(jobs, proc)->has_cgroup_set &&
		    (assigns_all || !membership_of(jobs, proc)->is_assigned))
			assign(jobs, proc);
	}
}
