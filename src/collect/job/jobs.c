#include "jobs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collect/core/collector.h"
#include "proctop/base/clock.h"
#include "proctop/model/hosts.h"

/* A process is moved to its cgroup just after it starts, and hardly ever later. */
#define YOUNG_NS (3 * NS_PER_S)
#define YOUNG_AGAIN_NS (900 * NS_PER_MS)
#define ACTIVE_NS (5 * NS_PER_S)

/* An empty cgroup is still read for a while: the OOM killer may be what emptied it. */
#define LINGER_NS (30 * NS_PER_S)

static bool is_asked(const struct collector *collector, enum proc_file proc_file)
{
	return collector->demand.of_all & PROC_FILE(proc_file);
}

static bool is_young(const struct collector *collector, const struct task *task)
{
	return collector->host.boot_ns - task->id.start_ns < YOUNG_NS;
}

static bool has_run(const struct collector *collector, const struct task *task)
{
	return !task->exact_cpu || task->read_ns[FROM_CLOCK] >= collector->sample_ns;
}

static uint32_t name_hash(const struct task *task)
{
	return (uint32_t)span_hash(span_of(text_chars(task->texts[TEXT_NAME])));
}

/* Of a process whose `stat` has been read for this sample. */
static bool may_have_moved(const struct collector *collector, const struct proc_entry *proc)
{
	const struct task *task = proc->task;
	const int64_t age_ns = collector->sample_ns - proc->membership.cgroups_read_ns;
	const struct want *want = demand_find(&collector->demand, proc->pid, 0);
	const bool is_visible = want && want->urgency >= URGENCY_VISIBLE;

	if (!age_ns || !task_has_memory(task))
		return false;
	if (is_visible && want->proc_files & PROC_FILE(FROM_JOB))
		return true;
	if (!is_visible && !has_run(collector, task)) /* its turn has come */
		return age_ns >= YOUNG_AGAIN_NS;
	return age_ns >= ACTIVE_NS || is_asked(collector, FROM_JOB_DETAILS) ||
	       (age_ns >= YOUNG_AGAIN_NS && is_young(collector, task) &&
		has_run(collector, task)) ||
	       name_hash(task) != proc->membership.name_hash;
}

/* slurmstepd's child has its name and title until it has called exec. */
static void note_name(struct collector *collector, struct proc_entry *proc)
{
	struct job_membership *own = &proc->membership;
	const struct span name = span_of(text_chars(proc->task->texts[TEXT_NAME]));
	const bool is_set_apart = own->cgroup_set && own->cgroup_set->is_supervisors;
	const bool is_stepd = span_is(name, "slurmstepd") ||
			      (is_set_apart && own->cgroup_set->step->job->kind == JOB_SLURM);
	const bool is_renamed = own->name_hash != name_hash(proc->task);

	if (own->is_stepd != is_stepd)
		own->inherited = NULL;
	own->is_stepd = is_stepd;
	own->is_overhead = is_stepd || is_set_apart || span_is(name, AGENT_NAME);
	own->is_daemon = is_stepd || span_is(name, "slurmd") ||
			 (own->cgroup_set && own->cgroup_set->step &&
			  job_kind_is_batch(own->cgroup_set->step->job->kind));
	own->name_hash = name_hash(proc->task);
	if (is_renamed || (own->found_nothing && is_young(collector, proc->task)))
		own->has_read_env = false;
}

static void find_cgroup_set(struct collector *collector, struct proc_entry *proc)
{
	struct job_membership *own = &proc->membership;
	struct span text = span_of("");
	const int result =
		task_is_kernel_thread(proc->task)
			? -ENOENT
			: reader_read(collector->reader, proc, FROM_JOB,
				      proc_path(proc->pid, proc->live_tid, "cgroup"), &text);
	struct cgroup_set *cgroup_set =
		result < 0 ? own->cgroup_set : cgroup_sets_get(collector, text);

	if (collector_check(collector, result == 0 && !cgroup_set ? -ENOMEM : result) ==
		    -EWOULDBLOCK ||
	    collector->failure)
		return;
	own->cgroup_set = cgroup_set;
	own->cgroups_read_ns = collector->sample_ns;
	own->has_cgroup_set = true;
	own->is_assigned = false;
	collector->jobs.has_unassigned = true;
	note_name(collector, proc);
}

struct proc_entry *jobs_live_process(const struct collector *collector, int64_t pid)
{
	struct proc_entry *proc =
		pid > 0 ? proc_table_find(&collector->proc_table, (pid_t)pid) : NULL;

	return proc && proc->task ? proc : NULL;
}

static void count(struct collector *collector, const struct proc_entry *proc)
{
	const struct job_membership *own = &proc->membership;

	collector->jobs.has_batch_signs |= own->is_daemon;
	known_step_mark(own->inherited, collector->sample_ns);
	known_step_mark(own->declared, collector->sample_ns);
	known_step_mark(own->step, collector->sample_ns);
	if (!own->cgroup_set)
		return;
	own->cgroup_set->population++;
	own->cgroup_set->has_run |= proc->looked_at == collector->sample && proc->task &&
				    has_run(collector, proc->task);
}

static void find_own_cgroup_set(struct collector *collector)
{
	struct span text;

	if (host_read_own_cgroup(collector, &text) == -EWOULDBLOCK || collector->failure)
		return;
	collector->jobs.own_cgroup_set = cgroup_sets_get(collector, text);
	collector_check(collector, collector->jobs.own_cgroup_set ? 0 : -ENOMEM);
}

static void conclude(struct collector *collector)
{
	struct jobs *jobs = &collector->jobs;

	if (!jobs->own_cgroup_set)
		find_own_cgroup_set(collector);
	if (jobs->own_cgroup_set) {
		jobs->own_cgroup_set->population++;
		jobs->own_cgroup_set->has_run = true;
	}
	cgroup_sets_conclude(collector);
	jobs->assigns_all |= jobs->is_batch_node != jobs->has_batch_signs;
	jobs->is_batch_node = jobs->has_batch_signs;
	jobs->has_batch_signs = false;
	jobs->counted_in = collector->sample;
	/* Whatever is in use has just been marked. */
	cgroup_sets_sweep(&jobs->cgroup_sets, collector->sample_ns - LINGER_NS);
	job_table_sweep(&jobs->table, collector->sample_ns - LINGER_NS);
	cgroups_sweep(&jobs->cgroups, collector->sample_ns);
}

void jobs_scan(struct collector *collector)
{
	const proc_array *all = &collector->proc_table.all;
	struct pass *pass = &collector->pass;

	if (!is_asked(collector, FROM_JOB) || collector->jobs.counted_in == collector->sample ||
	    !collector->host.has_mounts)
		return;
	for (; pass->cursor < all->count; pass->cursor++) {
		struct proc_entry *proc = all->items[pass->cursor];

		if (proc->task &&
		    (!proc->membership.has_cgroup_set ||
		     (proc->looked_at == collector->sample && may_have_moved(collector, proc))))
			find_cgroup_set(collector, proc);
		count(collector, proc);
	}
	conclude(collector);
}

void jobs_dispatch(struct collector *collector)
{
	struct jobs *jobs = &collector->jobs;
	const bool wants_details = is_asked(collector, FROM_JOB_DETAILS);
	/* Under hidepid slurmstepd cannot be seen, and there are few processes to ask. */
	const bool searches = wants_details || jobs->is_batch_node || collector->host.hides_others;

	if (!is_asked(collector, FROM_JOB))
		return;
	jobs->assigns_all |= searches && !jobs->searches;
	jobs->searches = searches;
	cgroups_dispatch(collector, wants_details);
	jobs_assign(collector);
}

void jobs_publish(struct collector *collector, struct snapshot *snapshot)
{
	struct jobs *jobs = &collector->jobs;

	if (!is_asked(collector, FROM_JOB))
		return;
	if (jobs->cgroups.has_news && collector_check(collector, job_lists_build(collector)) == 0)
		jobs->cgroups.has_news = false;
	snapshot->lists[LIST_JOBS] = entity_list_hold(jobs->job_list);
	snapshot->lists[LIST_CGROUPS] = entity_list_hold(jobs->cgroup_list);
}

void jobs_free(struct jobs *jobs)
{
	cgroup_sets_free(&jobs->cgroup_sets);
	job_table_free(&jobs->table);
	cgroups_free(&jobs->cgroups);
	free(jobs->stepds.items);
	entity_list_drop(jobs->job_list);
	entity_list_drop(jobs->cgroup_list);
}
