/* Decides a process's job from its cgroup, its descent or its environment, in that order. */
#include <errno.h>

#include "collector.h"

enum {
	MOST_GENERATIONS = 256,
	/* Where distributions put people, as opposed to services. */
	FIRST_USER = 1000,
	NOBODY = 65534,
	FIRST_DYNAMIC_USER = 61184, /* systemd's, up to nobody */
};

static int compare_keepers(const void *left, const void *right)
{
	const struct step_keeper *a = left;
	const struct step_keeper *b = right;

	return a->session != b->session ? COMPARE(a->session, b->session)
					: COMPARE(a->watched->pid, b->watched->pid);
}

/* slurmstepd starts a session and leaves its leader behind; any other is not its own. */
static void list_keepers(struct collector *collector)
{
	struct jobs *jobs = &collector->jobs;

	jobs->keepers.count = 0;
	for (size_t i = 0; jobs->is_batch_node && i < collector->roster.all.count; i++) {
		struct watched *watched = collector->roster.all.items[i];

		if (!watched->affiliation.is_keeper)
			continue;

		const int64_t session = watched->task->fields[FIELD_SESSION];
		const bool is_own =
			session == watched->pid || !jobs_live_process(collector, session);
		if (!ARRAY_PUSH(&jobs->keepers,
				((struct step_keeper){ is_own ? session : 0, watched })))
			collector_check(collector, -ENOMEM);
	}
	ARRAY_SORT(&jobs->keepers, compare_keepers);
}

static bool is_before_session(const void *keeper, const void *session)
{
	return ((const struct step_keeper *)keeper)->session < *(const int64_t *)session;
}

static const struct watched *keeper_of_session(const struct jobs *jobs, const struct task *task)
{
	const int64_t session = task->fields[FIELD_SESSION];
	const size_t i = ARRAY_BISECT(&jobs->keepers, &session, is_before_session);

	return session && i < jobs->keepers.count && jobs->keepers.items[i].session == session
		       ? jobs->keepers.items[i].watched
		       : NULL;
}

/* The nearest process above this one that has a step to hand down, or will have. */
static const struct watched *forebear(const struct collector *collector, const struct task *task)
{
	for (int i = 0; i < MOST_GENERATIONS; i++) {
		const struct watched *above = keeper_of_session(&collector->jobs, task);

		if (!above)
			above = jobs_live_process(collector, task->fields[FIELD_PPID]);
		if (!above || above->affiliation.is_keeper || above->affiliation.lineage ||
		    above->affiliation.declared)
			return above;
		task = above->task;
	}
	return NULL;
}

static bool can_tell(const struct watched *watched)
{
	return !watched->affiliation.is_probed && task_has_memory(watched->task);
}

struct verdict {
	struct known_step *step;
	bool is_pending;
};

/* An orphan stays in the step in which it was seen, also when that has ended. */
static struct verdict find_step(const struct collector *collector, struct watched *watched)
{
	const struct jobs *jobs = &collector->jobs;
	struct affiliation *own = &watched->affiliation;
	struct known_step *of_place = own->place ? own->place->step : NULL;

	if (own->is_overhead || task_is_kernel_thread(watched->task))
		return (struct verdict){ 0 };
	if (of_place && job_kind_is_batch(of_place->job->kind))
		return (struct verdict){ .step = of_place };

	const struct watched *above =
		own->lineage || !jobs->searches ? NULL : forebear(collector, watched->task);
	if (above && above->affiliation.lineage) {
		own->lineage = above->affiliation.lineage;
		own->is_probed = false; /* what it told before had no step to go to */
	}
	if (own->lineage || own->declared)
		return (struct verdict){ .step = own->lineage ? own->lineage : own->declared };
	if (above && above->affiliation.declared)
		return (struct verdict){ .step = above->affiliation.declared };
	return (struct verdict){ of_place, !of_place && ((above && can_tell(above)) ||
							 (jobs->searches && can_tell(watched))) };
}

static bool is_a_persons(const struct task *task)
{
	const int64_t uid = task->fields[FIELD_UID];

	return task_status(task, FIELD_UID) == STATUS_OK && uid >= FIRST_USER &&
	       (uid < FIRST_DYNAMIC_USER || uid > NOBODY);
}

static enum job_kind kind_of(const struct collector *collector, const struct watched *watched)
{
	const struct affiliation *own = &watched->affiliation;

	if (own->step)
		return own->step->job->kind;
	return collector->jobs.is_batch_node && !own->is_overhead && !own->is_supervisor &&
			       is_a_persons(watched->task) && task_has_memory(watched->task)
		       ? JOB_STRAY
		       : JOB_NONE;
}

static void stamp(struct collector *collector, struct watched *watched, bool is_pending)
{
	const struct affiliation *own = &watched->affiliation;
	const struct known_step *step = own->step;
	struct task *draft = &collector->pass.process;

	/* What was known stays while it is checked again. */
	if (is_pending && status_is_known(watched->task->status[FROM_JOB]))
		return;
	task_copy(draft, watched->task);
	task_set(draft, FIELD_JOB_KIND, is_pending ? JOB_NONE : kind_of(collector, watched));
	text_assign(&draft->texts[TEXT_JOB], step ? known_job_name(step->job) : NULL);
	text_assign(&draft->texts[TEXT_JOB_ID], step ? known_job_id(step->job) : NULL);
	text_assign(&draft->texts[TEXT_JOB_SLUID], step ? step->job->sluid : NULL);
	text_assign(&draft->texts[TEXT_STEP], step ? step->name : NULL);
	text_assign(&draft->texts[TEXT_LIMITED_BY], own->place ? own->place->limited_by : NULL);
	task_set_status(draft, FROM_JOB, is_pending ? STATUS_PENDING : STATUS_OK,
			collector->sample_ns);
	collector_commit(collector, watched, draft);
}

static bool is_worth_probing(const struct jobs *jobs, const struct watched *watched)
{
	const struct affiliation *own = &watched->affiliation;

	if (!can_tell(watched) || own->is_overhead || own->is_supervisor)
		return can_tell(watched) && own->is_keeper;
	if (own->step && job_kind_is_batch(own->step->job->kind))
		return own->step->job->kind == JOB_SLURM && !known_step_is_told(own->step);
	return jobs->searches;
}

static void judge(struct collector *collector, struct watched *watched)
{
	struct affiliation *own = &watched->affiliation;
	struct verdict verdict = find_step(collector, watched);

	own->is_supervisor = !own->is_overhead && (verdict.step || collector->jobs.is_batch_node) &&
			     job_is_supervisor(collector, watched, verdict.step);
	own->step = own->is_supervisor ? NULL : verdict.step;
	verdict.is_pending &= !own->is_supervisor;
	stamp(collector, watched, verdict.is_pending);
	own->is_judged = !collector->failure;
	if (is_worth_probing(&collector->jobs, watched)) {
		own->is_judged = false;
		if (!collector->failure && watched_can_take_job(watched, collector->sample))
			job_probe_start(collector, watched);
	}
	own->is_judged &= !verdict.is_pending;
	collector->jobs.has_unjudged |= !own->is_judged;
}

void jobs_judge(struct collector *collector)
{
	struct jobs *jobs = &collector->jobs;
	const bool judges_all = places_follow_limits(collector) || jobs->judges_all;

	if (!judges_all && !jobs->has_unjudged)
		return;
	jobs->judges_all = false;
	jobs->has_unjudged = false;
	list_keepers(collector);
	for (size_t i = 0; i < collector->roster.all.count; i++) {
		struct watched *watched = collector->roster.all.items[i];

		if (watched->affiliation.is_placed &&
		    (judges_all || !watched->affiliation.is_judged))
			judge(collector, watched);
	}
}
