#include "jobs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/clock.h"
#include "proctop/model/hosts.h"
#include "proctop/procfs/task_files.h"

/* A process is moved to its cgroup just after it starts, and hardly ever later. */
#define YOUNG_NS (3 * NS_PER_S)
#define YOUNG_AGAIN_NS (900 * NS_PER_MS)
#define ACTIVE_NS (5 * NS_PER_S)

/* An empty cgroup is still read for a while: the OOM killer may be what emptied it. */
#define LINGER_NS (30 * NS_PER_S)

/* This provider's quick reads that are of no process. */
enum {
	OWN_CGROUP,
	FIRST_CGROUP,
};

static bool is_asked(const struct jobs *jobs, enum proc_file file)
{
	return jobs->context.demand->of_all & PROC_FILE(file);
}

static bool is_young(const struct jobs *jobs, const struct task *task)
{
	return jobs->host->boot_ns - task->id.start_ns < YOUNG_NS;
}

static bool has_run(const struct jobs *jobs, const struct task *task)
{
	return !task->exact_cpu || task->read_ns[FROM_CLOCK] >= jobs->context.sample_ns;
}

static uint32_t name_hash(const struct task *task)
{
	return (uint32_t)span_hash(span_of(text_chars(task->texts[TEXT_NAME])));
}

/*
 * A sleeper is charged nothing, so its move to another cgroup matters only to a job. A process that
 * was young at the last read may not have been moved yet.
 */
static bool follows_sleepers(const struct jobs *jobs, struct proc_entry *proc)
{
	const int64_t age_ns = jobs->context.sample_ns - membership_of(jobs, proc)->cgroups_read_ns;

	return jobs->searches || jobs->host->boot_ns - age_ns - proc->task->id.start_ns < YOUNG_NS;
}

static bool is_overdue(const struct jobs *jobs, struct proc_entry *proc)
{
	return jobs->searches &&
	       jobs->context.sample_ns - membership_of(jobs, proc)->cgroups_read_ns >
		       oldest_sleeper_ns(jobs->context.demand) &&
	       task_has_memory(proc->task);
}

/* Of a process whose `stat` has been read for this sample. */
static bool may_have_moved(const struct jobs *jobs, struct proc_entry *proc)
{
	const struct task *task = proc->task;
	const int64_t age_ns = jobs->context.sample_ns - membership_of(jobs, proc)->cgroups_read_ns;
	const struct want *want = demand_find(jobs->context.demand, proc->pid, 0);
	const bool is_visible = want && want->urgency >= URGENCY_VISIBLE;

	if (!age_ns || !task_has_memory(task))
		return false;
	if (is_visible && want->proc_files & PROC_FILE(FROM_JOB))
		return true;
	if (!is_visible && !has_run(jobs, task)) /* its turn has come */
		return age_ns >= YOUNG_AGAIN_NS && follows_sleepers(jobs, proc);
	return age_ns >= ACTIVE_NS || is_asked(jobs, FROM_JOB_DETAILS) ||
	       (age_ns >= YOUNG_AGAIN_NS && is_young(jobs, task) && has_run(jobs, task)) ||
	       name_hash(task) != membership_of(jobs, proc)->name_hash;
}

/* A recorder has just read the same file for the process's record. */
static bool is_shown_unmoved(const struct jobs *jobs, struct proc_entry *proc)
{
	const struct job_membership *own = membership_of(jobs, proc);
	const struct span paths = span_of(text_chars(proc->task->texts[TEXT_ALL_CGROUPS]));

	return is_asked(jobs, FROM_CGROUP) && proc->stat_sample == jobs->context.sample &&
	       proc->task->status[FROM_CGROUP] == STATUS_OK && own->cgroup_set &&
	       own->paths_hash == (uint32_t)span_hash(paths);
}

/* slurmstepd's child has its name and title until it has called exec. */
static void note_name(struct jobs *jobs, struct proc_entry *proc)
{
	struct job_membership *own = membership_of(jobs, proc);
	const struct span name = span_of(text_chars(proc->task->texts[TEXT_NAME]));
	const bool is_set_apart = own->cgroup_set && own->cgroup_set->holds_supervisor;
	const bool is_stepd = span_is(name, "slurmstepd") ||
			      (is_set_apart && own->cgroup_set->step->job->kind == JOB_SLURM);
	const bool is_renamed = own->name_hash != name_hash(proc->task);

	if (own->is_stepd != is_stepd)
		own->inherited = NULL;
	own->is_stepd = is_stepd;
	own->is_overhead = is_stepd || is_set_apart || span_is(name, AGENT_NAME) ||
			   span_is(name, GPU_HELPER_NAME);
	own->is_daemon = is_stepd || span_is(name, "slurmd") ||
			 (own->cgroup_set && own->cgroup_set->step &&
			  job_kind_is_batch(own->cgroup_set->step->job->kind));
	own->name_hash = name_hash(proc->task);
	if (is_renamed || (own->found_nothing && is_young(jobs, proc->task)))
		own->has_read_env = false;
}

static void take_cgroup_set(struct jobs *jobs, struct proc_entry *proc, int result,
			    struct span text)
{
	struct job_membership *own = membership_of(jobs, proc);
	struct cgroup_set *set = result < 0 ? own->cgroup_set : cgroup_sets_get(jobs, text);

	if (context_check(&jobs->context, result == 0 && !set ? -ENOMEM : result) == -EWOULDBLOCK ||
	    context_has_failed(&jobs->context))
		return;
	own->cgroup_set = set;
	own->cgroups_read_ns = jobs->context.sample_ns;
	own->has_cgroup_set = true;
	own->is_assigned = false;
	jobs->has_unassigned = true;
	note_name(jobs, proc);
}

struct proc_entry *jobs_live_process(const struct jobs *jobs, int64_t pid)
{
	struct proc_entry *proc = pid > 0 ? proc_table_find(jobs->context.procs, (pid_t)pid) : NULL;

	return proc && proc->task ? proc : NULL;
}

static void count(struct jobs *jobs, struct proc_entry *proc)
{
	const struct job_membership *own = membership_of(jobs, proc);

	jobs->has_batch_signs |= own->is_daemon;
	known_step_mark(own->inherited, jobs->context.sample_ns);
	known_step_mark(own->declared, jobs->context.sample_ns);
	known_step_mark(own->step, jobs->context.sample_ns);
	if (!own->cgroup_set)
		return;
	own->cgroup_set->population++;
	own->cgroup_set->run_ns += proc->run_ns;
}

static void finish_cgroup_file(struct provider_context *context, const struct quick_read *read,
			       int result, struct span text)
{
	struct jobs *jobs = jobs_of(context);
	char paths[CGROUP_PATHS_SIZE];

	take_cgroup_set(jobs, read->proc, result, text);
	if (result == 0 && !context_has_failed(context))
		membership_of(jobs, read->proc)->paths_hash =
			(uint32_t)span_hash(cgroup_join_paths(text, paths, sizeof paths));
	count(jobs, read->proc);
}

static void conclude(struct jobs *jobs)
{
	if (jobs->own_set) {
		jobs->own_set->population++;
		jobs->own_set->run_ns += BRIEF_RUN_NS;
	}
	cgroup_sets_conclude(jobs);
	jobs->assigns_all |= jobs->is_batch_node != jobs->has_batch_signs;
	jobs->is_batch_node = jobs->has_batch_signs;
	jobs->has_batch_signs = false;
	jobs->counted_in = jobs->context.sample;
	/* Whatever is in use has just been marked. */
	cgroup_sets_sweep(&jobs->cgroup_sets, jobs->context.sample_ns - LINGER_NS);
	job_table_sweep(&jobs->table, jobs->context.sample_ns - LINGER_NS);
	cgroups_sweep(&jobs->cgroups, jobs->context.sample_ns);
}

static void start_reads(struct jobs *jobs)
{
	const bool wants_details = is_asked(jobs, FROM_JOB_DETAILS);
	/* Under hidepid slurmstepd cannot be seen, and there are few processes to ask. */
	const bool searches =
		wants_details || jobs->is_batch_node || jobs->context.hints->hides_others;

	jobs->assigns_all |= searches && !jobs->searches;
	jobs->searches = searches;
	cgroups_update(&jobs->cgroups, wants_details);
	jobs_assign(jobs);
}

static void finish_scan(struct provider_context *context, const struct quick_read *read, int result,
			struct span text)
{
	struct jobs *jobs = jobs_of(context);

	/* A made-up or copied tree has no "self". */
	if (result == -ENOENT && read->file == OWN_CGROUP) {
		context_read(context, (struct quick_read){ finish_scan, .file = FIRST_CGROUP,
							   .path = "1/cgroup" });
		return;
	}
	if (read->path && result != -EWOULDBLOCK && !context_has_failed(context)) {
		jobs->own_set = cgroup_sets_get(jobs, text);
		context_check(context, jobs->own_set ? 0 : -ENOMEM);
	}
	conclude(jobs);
	start_reads(jobs);
}

/* Finds the cgroups of the processes that are new or may have moved, and then our own. */
static void scan(struct jobs *jobs)
{
	struct provider_context *context = &jobs->context;

	for (size_t i = 0; i < context->procs->all.count; i++) {
		struct proc_entry *proc = context->procs->all.items[i];

		if (i + 8 < context->procs->all.count)
			__builtin_prefetch(membership_of(jobs, context->procs->all.items[i + 8]));

		const bool is_due =
			proc->task &&
			(!membership_of(jobs, proc)->has_cgroup_set || is_overdue(jobs, proc) ||
			 (proc->stat_sample == context->sample && may_have_moved(jobs, proc)));

		if (is_due && !task_is_kernel_thread(proc->task) && !is_shown_unmoved(jobs, proc)) {
			context_read(context, (struct quick_read){ finish_cgroup_file, proc,
								   FROM_JOB, .path = "cgroup" });
			continue;
		}
		if (is_due)
			take_cgroup_set(jobs, proc, -ENOENT, span_of(""));
		count(jobs, proc);
	}
	context_read(context, (struct quick_read){ finish_scan, .file = OWN_CGROUP,
						   .path = jobs->own_set ? NULL : "self/cgroup" });
}

static void update(struct provider_context *context)
{
	struct jobs *jobs = jobs_of(context);

	if (jobs->counted_in != context->sample && jobs->host->has_mounts)
		scan(jobs);
	else
		start_reads(jobs);
}

static void publish(struct provider_context *context, struct snapshot *snapshot)
{
	struct jobs *jobs = jobs_of(context);

	if (jobs->cgroups.has_news && context_check(context, job_lists_build(jobs)) == 0)
		jobs->cgroups.has_news = false;
	snapshot->lists[LIST_JOBS] = entity_list_hold(jobs->job_list);
	snapshot->lists[LIST_CGROUPS] = entity_list_hold(jobs->cgroup_list);
}

static void open_jobs(struct provider_context *context, const struct live_options *options)
{
	struct jobs *jobs = jobs_of(context);

	(void)options;
	jobs->host = jobs->cgroups.host = host_of(context);
	jobs->cgroups.context = context;
}

static bool is_wanted(const struct demand *demand)
{
	return demand->of_all & PROC_FILE(FROM_JOB);
}

static void close_jobs(struct provider_context *context)
{
	struct jobs *jobs = jobs_of(context);

	cgroup_sets_free(&jobs->cgroup_sets);
	job_table_free(&jobs->table);
	cgroups_free(&jobs->cgroups);
	free(jobs->stepds.items);
	entity_list_drop(jobs->job_list);
	entity_list_drop(jobs->cgroup_list);
}

DEFINE_PROVIDER(jobs) = {
	.state_size = sizeof(struct jobs),
	.process_state_size = sizeof(struct job_membership),
	.open = open_jobs,
	.is_wanted = is_wanted,
	.update = update,
	.publish = publish,
	.close = close_jobs,
};
