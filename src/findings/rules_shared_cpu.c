/* The rule about a process from outside a job that runs on the job's CPUs. */
#include <stdlib.h>

#include "proctop/base/number_list.h"
#include "proctop/derive/rates.h"
#include "rules.h"

/* In per cent of one CPU. */
static const struct hysteresis waits_much = { 20, 10 };
#define INTRUDES 10.0

struct intruder {
	const struct task *process;
	int cpu;
	double running;
};

/* A job has CPUs of its own only where its cpuset or its binding leaves some of the node's out. */
static bool find_own_cpus(const struct snapshot *now, const struct task *process, int_array *cpus)
{
	cpus->count = 0;
	return process->status[FROM_STATUS] == STATUS_OK && now->lists[LIST_CPUS] &&
	       number_list_parse(span_of(text_chars(process->texts[TEXT_CPUS_ALLOWED])),
				 HIGHEST_CPU, cpus) == 0 &&
	       cpus->count < now->lists[LIST_CPUS]->all.count;
}

/* `task` is a process of one thread, or a thread. */
static void consider(const struct interval *interval, const struct member *task,
		     const int_array *cpus, struct intruder *worst)
{
	const double running = task_share(interval, task, FIELD_CPU_TIME).number;
	const int cpu = (int)task->task->fields[FIELD_LAST_CPU];

	if (running >= INTRUDES && running > worst->running && number_list_has(cpus, cpu))
		*worst = (struct intruder){ task->process, cpu, running };
}

/* The CPU of a process is that of its main thread, which may be asleep. */
static void consider_process(struct rule_context *context, const struct member *member,
			     const int_array *cpus, struct intruder *worst)
{
	const struct task *process = member->task;
	const struct task_list *threads = process->threads;

	if (process->fields[FIELD_THREADS] == 1) {
		consider(context->interval, member, cpus, worst);
		return;
	}
	if (process->fields[FIELD_THREADS] > MOST_THREADS_READ ||
	    task_share(context->interval, member, FIELD_CPU_TIME).number < INTRUDES)
		return;
	rule_context_want(context, process, PROC_FILE(FROM_THREADS));
	for (size_t i = 0; threads && i < threads->count; i++) {
		const struct member thread = thread_member(member, threads->tasks[i]);

		consider(context->interval, &thread, cpus, worst);
	}
}

static void examine(struct rule_context *context, struct finding_subject subject, double waiting,
		    const int_array *cpus)
{
	const struct snapshot *now = context->interval->now;
	struct intruder worst = { .process = NULL };

	for (size_t i = 0; i < context->active.count; i++) {
		const struct member *other = &context->active.items[i];

		if (other->task->status[FROM_JOB] == STATUS_OK &&
		    snapshot_job(now, other->task) != subject.allocation)
			consider_process(context, other, cpus, &worst);
	}
	if (!worst.process)
		return;

	const struct entity *its_job = snapshot_job(now, worst.process);
	struct pending_finding *pending = rule_context_report(
		context, subject,
		"bind the two to different CPUs, or tell the node's administrator",
		"%s%s%s takes %.0f%% of its CPU %d, and %s waits for a CPU %.0f%% of the time",
		name_of_process(worst.process).text, its_job ? " of " : "",
		its_job ? name_of_allocation(its_job).text : "", worst.running, worst.cpu,
		name_of_process(subject.process).text, MIN(waiting, 100));
	pending_finding_set(pending, NUMBER_BLOCKER, worst.process->id.pid);
	pending_finding_set(pending, NUMBER_CPU_ID, worst.cpu);
	pending_finding_set(pending, NUMBER_BLOCKER_CPU, worst.running);
	pending_finding_set(pending, NUMBER_CPU_WAIT, MIN(waiting, 100));
}

/* cpu_confined has the files read, and comes first where the job is crowded by itself. */
void rule_cpu_shared(struct rule_context *context)
{
	const struct snapshot *now = context->interval->now;
	int_array cpus = { 0 };

	for (size_t i = 0; i < context->active.count; i++) {
		const struct member *member = &context->active.items[i];

		if (!job_kind_is_batch(task_job_kind(member->task)))
			continue;

		const double waiting = task_share(context->interval, member, FIELD_CPU_WAIT).number;
		if (waiting < waits_much.to_keep)
			continue;

		const struct finding_subject subject = { .process = member->task,
							 .allocation =
								 snapshot_job(now, member->task) };
		const struct cgroup_totals *job =
			cgroup_totals_of(&context->totals_list, now, subject.allocation);
		if (job && !job->is_held_back &&
		    waiting >= rule_context_threshold(context, subject, waits_much) &&
		    find_own_cpus(now, member->task, &cpus))
			examine(context, subject, waiting, &cpus);
	}
	free(cpus.items);
}
