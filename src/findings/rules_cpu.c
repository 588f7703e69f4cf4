/* The rule about threads that crowd on too few CPUs. */
#include <math.h>
#include <stdlib.h>

#include "proctop/base/number_list.h"
#include "proctop/derive/rates.h"
#include "rules.h"

/* In per cent of one CPU. */
#define BUSY 10.0
#define BARELY_BUSY 2.0
#define FULL 90.0

static const struct hysteresis crowded = { 1.4, 1.2 }; /* runnable threads for each CPU */

/* Threads that wait for the same CPUs. */
struct queue {
	struct finding_subject subject;
	uint64_t cpus_hash;
	double cpus;
	double running; /* in per cent of one CPU, like the next two */
	double waiting;
	double longest_waiting; /* that of the subject's process */
	size_t process_count;
	double cpus_unbound; /* all that these threads could be bound to */
};

/* INFINITY where that is not known. */
static double online_cpus(const struct snapshot *now)
{
	const struct entity_list *cpus = now->lists[LIST_CPUS];

	return cpus && cpus->all.count ? (double)cpus->all.count : (double)INFINITY;
}

static bool last_cpu_is_full(const struct interval *interval, const struct task *process)
{
	const struct entity_list *cpus = interval->now->lists[LIST_CPUS];
	const struct entity wanted = { .kind = ENTITY_CPU,
				       .number = (int)process->fields[FIELD_LAST_CPU] };
	const struct entity *cpu = entity_list_find(cpus, &wanted, (size_t)wanted.number);

	if (!cpus || !cpu)
		return false;

	const struct member member =
		entity_member(interval, LIST_CPUS, (size_t)(cpu - cpus->all.items));
	const double all = cpu_ticks(interval, &member, CPU_IN_ANY).number;
	const double idle =
		cpu_ticks(interval, &member, CPU_STATE(CPU_IDLE) | CPU_STATE(CPU_IOWAIT)).number;
	return all > 0 && 100 * (all - idle) >= FULL * all;
}

/* Among many on one CPU, none gets enough of it to look busy. */
static bool may_be_waiting(const struct interval *interval, const struct member *member,
			   double running)
{
	const struct task *task = member->task;
	const bool stays_runnable = task->fields[FIELD_STATE] == 'R' && member->task_before &&
				    member->task_before->fields[FIELD_STATE] == 'R';

	if (running >= BUSY)
		return running < FULL || task->fields[FIELD_THREADS] > 1;
	return (running >= BARELY_BUSY || stays_runnable) && last_cpu_is_full(interval, task);
}

static bool add_allowed(const struct task *task, int_array *cpus)
{
	return task->status[FROM_STATUS] == STATUS_OK &&
	       number_list_parse(span_of(text_chars(task->texts[TEXT_CPUS_ALLOWED])), HIGHEST_CPU,
				 cpus) == 0;
}

/* Each thread has CPUs of its own, and those of the main thread may say nothing of the others. */
static bool add_threads_allowed(struct rule_context *context, const struct member *member,
				int_array *cpus)
{
	const struct task_list *threads = member->task->threads;
	const struct task_list *before = member->task_before ? member->task_before->threads : NULL;
	size_t unread = 0;
	size_t read = 0;

	rule_context_want(context, member->task, PROC_FILE(FROM_THREADS));
	for (size_t i = 0; threads && before && i < threads->count; i++) {
		const struct task *thread = threads->tasks[i];
		const struct member pair = thread_member(member, thread);

		/* A helper that wakes now and then does not widen the workers' CPUs. */
		if (task_share(context->interval, &pair, FIELD_CPU_TIME).number < BARELY_BUSY &&
		    thread->fields[FIELD_STATE] != 'R')
			continue;
		rule_context_want(context, thread, PROC_FILE(FROM_STATUS));
		if (add_allowed(thread, cpus))
			read++;
		else
			unread++;
	}
	return read > unread;
}

/* False unless the process waits much, and it is known where. */
static bool find_queue(struct rule_context *context, const struct member *member, int_array *cpus,
		       struct queue *queue)
{
	const struct interval *interval = context->interval;
	const int64_t threads = member->task->fields[FIELD_THREADS];
	const double running = task_share(interval, member, FIELD_CPU_TIME).number;
	const double waiting = task_share(interval, member, FIELD_CPU_WAIT).number;
	const bool waits_much = waiting >= BUSY && waiting >= 0.15 * (running + waiting);

	if (waits_much || may_be_waiting(interval, member, running))
		rule_context_want(context, member->task, PROC_FILE(FROM_SCHEDSTAT));
	if (!waits_much)
		return false;
	cpus->count = 0;
	rule_context_want(context, member->task, PROC_FILE(FROM_STATUS));
	if (threads > 1 && threads <= MOST_THREADS_READ
		    ? !add_threads_allowed(context, member, cpus)
		    : !add_allowed(member->task, cpus))
		return false;
	*queue = (struct queue){
		.subject = subject_of(member->task),
		.cpus = (double)cpus->count,
		.running = running,
		.waiting = waiting,
		.longest_waiting = waiting,
		.process_count = 1,
	};
	for (size_t i = 0; i < cpus->count; i++)
		queue->cpus_hash = queue->cpus_hash * 1000003 + (uint64_t)cpus->items[i] + 1;
	add_allowed(member->task, cpus);
	/* A mask can name CPUs that are not there. */
	queue->cpus = fmin(queue->cpus, online_cpus(interval->now));
	queue->cpus_unbound = fmin((double)cpus->count, online_cpus(interval->now));
	return true;
}

/* The least that its step, job and cgroups are given, in CPUs; INFINITY where none says. */
static double least_given(const struct snapshot *now, const struct task *process,
			  enum alloc_field field)
{
	const struct allocations allocations = allocations_of(now, process);
	double least = INFINITY;

	for (size_t i = 0; i < allocations.count; i++)
		if (entity_has(allocations.items[i], field))
			least = fmin(least, (double)allocations.items[i]->fields[field] / 1000);
	return least;
}

static const char *advice_for_queue(const struct snapshot *now, const struct queue *queue,
				    double runnable)
{
	const bool is_batch = queue->subject.allocation != NULL;
	const bool is_capped = least_given(now, queue->subject.process, ALLOC_CPUS) <= queue->cpus;

	if (queue->cpus_unbound > queue->cpus && is_batch && is_capped)
		return "its step has only a part of the job's CPUs: give each task its share (srun "
		       "-c)";
	if (queue->cpus_unbound > queue->cpus && !is_capped)
		return runnable < crowded.to_raise * queue->cpus_unbound
			       ? "they are bound to only some of the available CPUs: bind each to "
				 "its own, or do not bind them"
			       : "they are bound to only some of the available CPUs: bind each to "
				 "its own, and start fewer";
	if (queue->cpus >= online_cpus(now))
		return "start fewer: the node has no other CPU";
	if (is_batch)
		return "start fewer, or ask for more CPUs for each task";
	return is_capped ? "start fewer, or give their cgroup more CPUs"
			 : "start fewer, or widen their binding (taskset, OMP_PLACES) or cpuset";
}

static bool report_if_crowded(struct rule_context *context, const struct queue *queue)
{
	const struct snapshot *now = context->interval->now;
	const double runnable = (queue->running + queue->waiting) / 100;
	const double threads = fmax(round(runnable), queue->cpus + 1);
	const bool are_processes = (double)queue->process_count >= round(runnable);

	/* More CPU time than the CPUs have means that some threads are allowed others. */
	if (runnable < queue->cpus * rule_context_threshold(context, queue->subject, crowded) ||
	    queue->running > 110 * queue->cpus)
		return false;

	/* Other CPUs would not help threads that wait for a quota. */
	const double quota = least_given(now, queue->subject.process, ALLOC_QUOTA);
	if (quota < queue->cpus && queue->running >= QUOTA_USED_UP * quota)
		return false;

	struct pending_finding *pending = rule_context_report(
		context, queue->subject, advice_for_queue(now, queue, runnable),
		"%.0f %s share %.0f allowed CPU%s and wait %.0f%% of the time", threads,
		are_processes && queue->process_count > 1 ? "processes" : "threads", queue->cpus,
		plural(queue->cpus, "s"), queue->waiting / runnable);
	pending_finding_set(pending, NUMBER_THREADS, threads);
	pending_finding_set(pending, NUMBER_CPUS_ALLOWED, queue->cpus);
	pending_finding_set(pending, NUMBER_CPU_WAIT, queue->waiting / runnable);
	return true;
}

typedef ARRAY_OF(struct queue) queue_array;

static int compare_queues(const void *left, const void *right)
{
	const struct finding_subject *a = &((const struct queue *)left)->subject;
	const struct finding_subject *b = &((const struct queue *)right)->subject;

	if (a->allocation != b->allocation)
		return COMPARE((uintptr_t)a->allocation, (uintptr_t)b->allocation);
	return a->group != b->group ? COMPARE(a->group, b->group)
				    : COMPARE(a->process->id.pid, b->process->id.pid);
}

static void join(struct queue *shared, const struct queue *queue)
{
	shared->running += queue->running;
	shared->waiting += queue->waiting;
	shared->process_count++;
	shared->cpus_unbound = fmax(shared->cpus_unbound, queue->cpus_unbound);
	/* Equals must not take turns in standing for the group. */
	if (queue->waiting > 1.5 * shared->longest_waiting) {
		shared->longest_waiting = queue->waiting;
		shared->subject.process = queue->subject.process;
	}
}

/* Leaves one for each job and set of CPUs, and those of a job side by side. */
static void join_queues(queue_array *queues)
{
	struct queue *all = queues->items;
	size_t kept = 0;

	ARRAY_SORT(queues, compare_queues);
	for (size_t i = 0; i < queues->count; i++) {
		if (kept && all[kept - 1].subject.allocation == all[i].subject.allocation &&
		    all[kept - 1].subject.group == all[i].subject.group)
			join(&all[kept - 1], &all[i]);
		else
			all[kept++] = all[i];
	}
	queues->count = kept;
}

/* Other binding helps only if the job has CPUs on which none of its processes runs. */
static void examine_queues(struct rule_context *context, struct queue *queues, size_t count)
{
	const struct entity *job = queues->subject.allocation;
	const struct cgroup_totals *totals =
		cgroup_totals_of(&context->totals_list, context->interval->now, job);
	const bool knows_cpus = totals && entity_has(job, ALLOC_CPUS);
	double idle = knows_cpus ? fmin((double)job->fields[ALLOC_CPUS] / 1000,
					online_cpus(context->interval->now)) -
					   totals->cpu / 100
				 : 0;

	for (size_t i = 0; i < count; i++)
		idle -= queues[i].cpus - queues[i].running / 100;
	for (size_t i = 0; i < count; i++) {
		if (knows_cpus)
			queues[i].cpus_unbound = queues[i].cpus + fmax(round(idle), 0);
		if (job || queues[i].process_count > 1)
			report_if_crowded(context, &queues[i]);
	}
}

/*
 * A batch job's processes count together. Others count alone, or else together with those on the
 * same few CPUs: a node that is merely busy confines nobody.
 */
void rule_cpu_confined(struct rule_context *context)
{
	const struct snapshot *now = context->interval->now;
	queue_array queues = { 0 };
	int_array cpus = { 0 };

	for (size_t i = 0; i < context->active.count; i++) {
		const struct task *process = context->active.items[i].task;
		struct queue queue;

		if (!find_queue(context, &context->active.items[i], &cpus, &queue))
			continue;
		if (job_kind_is_batch(task_job_kind(process)))
			queue.subject.allocation = snapshot_job(now, process);
		if (!queue.subject.allocation &&
		    (report_if_crowded(context, &queue) || !now->lists[LIST_CPUS] ||
		     queue.cpus >= online_cpus(now)))
			continue;
		queue.subject.group = queue.cpus_hash << 2 | 2;
		(void)ARRAY_PUSH(&queues, queue);
	}
	join_queues(&queues);
	for (size_t first = 0, end = 0; first < queues.count; first = end) {
		while (end < queues.count && queues.items[end].subject.allocation ==
						     queues.items[first].subject.allocation)
			end++;
		examine_queues(context, &queues.items[first], end - first);
	}
	free(queues.items);
	free(cpus.items);
}
