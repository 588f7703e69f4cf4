/* Rules about having too few CPUs, or too many. */
#include <math.h>
#include <stdlib.h>

#include "proctop/base/number_list.h"
#include "proctop/base/units.h"
#include "rates.h"
#include "rules.h"

/* In per cent of one CPU. */
#define BUSY 10.0
#define STIRRING 2.0
#define FULL 90.0

static const struct bar crowded = { 1.4, 1.2 };	      /* runnable threads for each CPU */
static const struct bar throttled_often = { 25, 10 }; /* per cent of the periods */
static const struct bar throttled_long = { 10, 5 };   /* per cent of the time */
static const struct bar little_used = { 30, 40 };     /* per cent of the allocation */

/* Threads that wait for the same CPUs. */
struct queue {
	struct concern concern;
	uint64_t cpus_hash;
	double cpus;
	double running; /* in per cent of one CPU, like the next two */
	double waiting;
	double longest_waiting; /* that of the concern's process */
	size_t process_count;
};

static bool last_cpu_is_full(const struct frame *frame, const struct task *process)
{
	const struct item_list *cpus = frame->now->lists[LIST_CPUS];
	const struct item wanted = { .kind = ITEM_CPU,
				     .number = (int)process->fields[FIELD_LAST_CPU] };
	const struct item *cpu = item_list_find(cpus, &wanted, (size_t)wanted.number);

	if (!cpus || !cpu)
		return false;

	const struct member member = item_member(frame, LIST_CPUS, (size_t)(cpu - cpus->all.items));
	const double all = cpu_ticks(frame, &member, CPU_IN_ANY).number;
	const double idle =
		cpu_ticks(frame, &member, CPU_STATE(CPU_IDLE) | CPU_STATE(CPU_IOWAIT)).number;
	return all > 0 && 100 * (all - idle) >= FULL * all;
}

/* Among many on one CPU, none gets enough of it to look busy. */
static bool may_be_waiting(const struct frame *frame, const struct member *member, double running)
{
	const struct task *task = member->task;
	const bool stays_runnable = task->fields[FIELD_STATE] == 'R' && member->task_before &&
				    member->task_before->fields[FIELD_STATE] == 'R';

	if (running >= BUSY)
		return running < FULL || task->fields[FIELD_THREADS] > 1;
	return (running >= STIRRING || stays_runnable) && last_cpu_is_full(frame, task);
}

static bool add_allowed(const struct task *task, int_array *cpus)
{
	return task->status[FROM_STATUS] == STATUS_OK &&
	       number_list_parse(span_of(text_chars(task->texts[TEXT_CPUS_ALLOWED])), HIGHEST_CPU,
				 cpus) == 0;
}

/* Each thread has CPUs of its own, and those of the main thread may say nothing of the others. */
static bool add_threads_allowed(struct inquiry *inquiry, const struct member *member,
				int_array *cpus)
{
	const struct task_list *threads = member->task->threads;
	const struct task_list *before = member->task_before ? member->task_before->threads : NULL;
	size_t unread = 0;
	size_t read = 0;

	inquiry_want(inquiry, member->task, ORIGIN(FROM_THREADS));
	for (size_t i = 0; threads && before && i < threads->count; i++) {
		const struct task *thread = threads->tasks[i];
		const struct member pair = thread_member(member, thread);

		/* A helper that wakes now and then does not widen the workers' CPUs. */
		if (task_share(inquiry->frame, &pair, FIELD_CPU_TIME).number < STIRRING &&
		    thread->fields[FIELD_STATE] != 'R')
			continue;
		inquiry_want(inquiry, thread, ORIGIN(FROM_STATUS));
		if (add_allowed(thread, cpus))
			read++;
		else
			unread++;
	}
	return read > unread;
}

/* False unless the process waits much, and it is known where. */
static bool find_queue(struct inquiry *inquiry, const struct member *member, int_array *cpus,
		       struct queue *queue)
{
	const struct frame *frame = inquiry->frame;
	const int64_t threads = member->task->fields[FIELD_THREADS];
	const double running = task_share(frame, member, FIELD_CPU_TIME).number;
	const double waiting = task_share(frame, member, FIELD_CPU_WAIT).number;
	const bool waits_much = waiting >= BUSY && waiting >= 0.15 * (running + waiting);

	if (waits_much || may_be_waiting(frame, member, running))
		inquiry_want(inquiry, member->task, ORIGIN(FROM_SCHEDSTAT));
	if (!waits_much)
		return false;
	cpus->count = 0;
	if (threads > 1 && threads <= MOST_THREADS_READ) {
		if (!add_threads_allowed(inquiry, member, cpus))
			return false;
	} else {
		inquiry_want(inquiry, member->task, ORIGIN(FROM_STATUS));
		if (!add_allowed(member->task, cpus))
			return false;
	}
	*queue = (struct queue){
		concern_of(member->task), 0, (double)cpus->count, running, waiting, waiting, 1
	};
	for (size_t i = 0; i < cpus->count; i++)
		queue->cpus_hash = queue->cpus_hash * 1000003 + (uint64_t)cpus->items[i] + 1;
	return true;
}

static bool report_if_crowded(struct inquiry *inquiry, const struct queue *queue)
{
	const double runnable = (queue->running + queue->waiting) / 100;
	const bool are_processes = (double)queue->process_count >= round(runnable);

	/* More CPU time than the CPUs have means that some threads are allowed others. */
	if (runnable < queue->cpus * inquiry_bar(inquiry, queue->concern, crowded) ||
	    queue->running > 110 * queue->cpus)
		return false;
	inquiry_report(inquiry, queue->concern,
		       queue->concern.holder ? "start fewer, or ask for more CPUs for each task"
					     : "start fewer, or allow more CPUs",
		       "%.0f %s share %.0f allowed CPU%s and wait %.0f%% of the time",
		       fmax(round(runnable), queue->cpus + 1),
		       are_processes && queue->process_count > 1 ? "processes" : "threads",
		       queue->cpus, plural(queue->cpus, "s"), queue->waiting / runnable);
	return true;
}

typedef ARRAY_OF(struct queue) queue_array;

static void join(queue_array *queues, struct queue queue)
{
	for (size_t i = 0; i < queues->count; i++) {
		struct queue *shared = &queues->items[i];

		if (shared->concern.group != queue.concern.group ||
		    shared->concern.holder != queue.concern.holder)
			continue;
		shared->running += queue.running;
		shared->waiting += queue.waiting;
		shared->process_count++;
		/* Equals must not take turns in standing for the group. */
		if (queue.waiting > 1.5 * shared->longest_waiting) {
			shared->longest_waiting = queue.waiting;
			shared->concern.process = queue.concern.process;
		}
		return;
	}
	(void)ARRAY_PUSH(queues, queue);
}

/*
 * A batch job's processes count together. Others count alone, or else together with those on the
 * same few CPUs: a node that is merely busy confines nobody.
 */
void rule_cpu_confined(struct inquiry *inquiry)
{
	const struct snapshot *now = inquiry->frame->now;
	const double online = now->lists[LIST_CPUS] ? (double)now->lists[LIST_CPUS]->all.count : 0;
	queue_array queues = { 0 };
	int_array cpus = { 0 };

	for (size_t i = 0; i < inquiry->active.count; i++) {
		const struct task *process = inquiry->active.items[i].task;
		struct queue queue;

		if (!find_queue(inquiry, &inquiry->active.items[i], &cpus, &queue))
			continue;
		if (online > 0) /* a mask can name CPUs that are not there */
			queue.cpus = fmin(queue.cpus, online);
		if (job_kind_is_batch(task_job_kind(process)))
			queue.concern.holder = snapshot_job(now, process);
		if (!queue.concern.holder &&
		    (report_if_crowded(inquiry, &queue) || queue.cpus >= online))
			continue;
		queue.concern.group = queue.cpus_hash << 2 | 2;
		join(&queues, queue);
	}
	for (size_t i = 0; i < queues.count; i++)
		if (queues.items[i].concern.holder || queues.items[i].process_count > 1)
			report_if_crowded(inquiry, &queues.items[i]);
	free(queues.items);
	free(cpus.items);
}

static struct concern busy_concern(const struct tenancy *tenancy)
{
	return (struct concern){ .process = tenancy->busiest ? tenancy->busiest : tenancy->largest,
				 .holder = tenancy->holder.item };
}

static void examine_quota(struct inquiry *inquiry, const struct tenancy *tenancy)
{
	const struct concern concern = busy_concern(tenancy);
	const struct value periods = item_growth(&tenancy->holder, ALLOC_PERIODS);
	const double throttled = item_growth(&tenancy->holder, ALLOC_THROTTLED_PERIODS).number;
	const double quota = (double)tenancy->holder.item->fields[ALLOC_QUOTA] / 1000;

	if (periods.status == STATUS_PENDING)
		inquiry_repeat(inquiry, concern);
	else if (periods.number > 0 &&
		 100 * throttled / periods.number >=
			 inquiry_bar(inquiry, concern, throttled_often) &&
		 item_share(&tenancy->holder, ALLOC_THROTTLED_TIME).number >=
			 inquiry_bar(inquiry, concern, throttled_long))
		inquiry_report(inquiry, concern, "raise the quota, or run fewer threads",
			       "held back by its quota of %.0f%% of a CPU in %.0f%% of all periods",
			       100 * quota, fmin(100 * throttled / periods.number, 100));
}

void rule_cpu_throttled(struct inquiry *inquiry)
{
	for (size_t i = 0; i < inquiry->tenancies.all.count; i++)
		if (tenancy_has_own(&inquiry->tenancies.all.items[i], inquiry->frame->now,
				    ALLOC_QUOTA))
			examine_quota(inquiry, &inquiry->tenancies.all.items[i]);
}

static void examine_allocation(struct inquiry *inquiry, const struct tenancy *tenancy)
{
	const struct concern concern = busy_concern(tenancy);
	const double cpus = (double)tenancy->holder.item->fields[ALLOC_CPUS] / 1000;
	/* The cgroup also counts processes that are hidden from this user. */
	const double used = fmax(tenancy->cpu, item_share(&tenancy->holder, ALLOC_CPU_TIME).number);

	/* A job that waits for CPUs would use them if it could. */
	if (cpus < 2 ||
	    used + tenancy->cpu_wait > cpus * inquiry_bar(inquiry, concern, little_used))
		return;
	inquiry_report(inquiry, concern, "ask for fewer CPUs, or let it use more threads or tasks",
		       "uses %s of its %.0f CPUs (%.0f%%)", units_percent(used / 100).text, cpus,
		       used / cpus);
}

void rule_cpu_idle_allocation(struct inquiry *inquiry)
{
	for (size_t i = 0; i < inquiry->tenancies.all.count; i++) {
		const struct tenancy *tenancy = &inquiry->tenancies.all.items[i];
		const struct item *job = tenancy->holder.item;

		if (job->kind == ITEM_JOB && job_kind_is_batch((enum job_kind)job->number) &&
		    item_has(job, ALLOC_CPUS) && tenancy->largest)
			examine_allocation(inquiry, tenancy);
	}
}
