/* Processes that make no headway in state D, in their main thread or in another. */
#include <stdlib.h>
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/derive/summary.h"
#include "proctop/derive/trends.h"
#include "rules.h"

#define SEARCH_PERIOD_NS (10 * NS_PER_S)
/* One stuck thread raises the load by this much in about 40 s. */
#define UNEXPLAINED_LOAD 0.5

enum {
	SEARCHED_AT_ONCE = 16
};

static bool is_uninterruptible(const struct task *task)
{
	return task && task->fields[FIELD_STATE] == 'D';
}

/* Where only its clock was asked then, it was in state D too unless it has run since. */
static bool was_uninterruptible(const struct task *now, const struct task *before)
{
	return is_uninterruptible(before) ||
	       (before && task_stat_lags(before) &&
		now->fields[FIELD_CPU_TIME] == before->fields[FIELD_CPU_TIME]);
}

/* Heavy I/O is in state D at most samples too, but gets some CPU time between them. */
static bool is_motionless(const struct task *now, const struct task *before)
{
	return is_uninterruptible(now) && was_uninterruptible(now, before) &&
	       now->fields[FIELD_CPU_TIME] == before->fields[FIELD_CPU_TIME];
}

static const struct task *main_thread(const struct task *process)
{
	return task_list_find(process->threads, process->id.pid, process->id.pid);
}

/* By a part of the kernel function's name, which changes between kernels. */
static const char *advice_for(const char *wchan)
{
	static const struct {
		const char *parts[4]; /* up to a NULL */
		const char *advice;
	} waits[] = {
		{ { "refrigerator" },
		  "its cgroup is frozen: thaw or resume it when it should go on" },
		{ { "handle_over_high" },
		  "the kernel throttles it at memory.high: raise that, or use less" },
		{ { "mem_cgroup_oom" },
		  "it waits at its memory limit, with the OOM killer off: raise the limit" },
		{ { "vfork", "kernel_clone", "do_fork" },
		  "it waits for a child to call exec: look at that child" },
		{ { "nfs", "rpc_", "ptlrpc" }, "check the file server, the network, and dmesg" },
		{ { "fuse_", "request_wait_answer" },
		  "check the program that serves its FUSE mount" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
		for (const char *const *part = waits[i].parts; *part; part++)
			if (strstr(wchan, *part))
				return waits[i].advice;
	return "check the disk, file server or process that it waits for, and dmesg";
}

/* `task` is the process itself, or one of its threads. */
static void report_stuck(struct rule_context *context, const struct task *process,
			 const struct task *task)
{
	const struct pending_finding *earlier = rule_context_recall(context, subject_of(process));
	const enum status status = task->status[FROM_WCHAN];
	const char *wchan = status == STATUS_OK ? text_chars(task->texts[TEXT_WCHAN]) : "";
	char thread[32] = "";
	char place[96] = "";

	rule_context_want(context, task, PROC_FILE(FROM_WCHAN));
	if (task->id.tid)
		string_printf(thread, sizeof thread, "thread %d is ", task->id.tid);
	if (wchan[0])
		string_printf(place, sizeof place, ", in %s", wchan);
	else if (status == STATUS_DENIED)
		string_printf(place, sizeof place, " (only its owner can see where)");

	/* A pause after which it ran again does not add to this one. */
	const bool goes_on = earlier && earlier->tid == task->id.tid &&
			     earlier->last_ns == context->interval->before->time_ns;
	const double waited_s =
		(goes_on ? earlier->tally : 0) +
		seconds(context->interval->now->time_ns - context->interval->before->time_ns);
	struct pending_finding *pending =
		rule_context_report(context, subject_of(process), advice_for(wchan),
				    "%sstuck in state D for at least %s%s", thread,
				    units_duration(waited_s).text, place);
	if (!pending)
		return;
	pending_finding_set(pending, NUMBER_STUCK_TIME, waited_s);
	if (task->id.tid)
		pending_finding_set(pending, NUMBER_TID, task->id.tid);
	pending->tally = waited_s;
	pending->tid = task->id.tid;
	if (!goes_on && !(earlier && earlier->is_raised))
		rule_context_restart(context, pending);
}

static bool has_few_threads(const struct task *process)
{
	return process->fields[FIELD_THREADS] > 1 &&
	       process->fields[FIELD_THREADS] <= MOST_THREADS_READ;
}

/* Returns the number of processes whose main thread is in state D. */
static size_t examine_main_threads(struct rule_context *context)
{
	size_t waiting = 0;

	for (size_t i = 0; i < context->active.count; i++) {
		const struct task *process = context->active.items[i].task;
		const struct task *before = context->active.items[i].task_before;

		if (!is_uninterruptible(process) || !was_uninterruptible(process, before))
			continue;
		waiting++;

		/* The state is the main thread's, but the CPU time may be that of the others. */
		const bool has_run = !is_motionless(process, before);
		if (has_run && has_few_threads(process))
			rule_context_want(context, process, PROC_FILE(FROM_THREADS));
		if (!has_run || is_motionless(main_thread(process), main_thread(before)))
			report_stuck(context, process, process);
	}
	return waiting;
}

/* The one that was stuck at the last sample comes first, so that its wait adds up. */
static void examine_other_threads(struct rule_context *context, const struct member *member)
{
	const struct task *process = member->task;
	const struct pending_finding *earlier = rule_context_recall(context, subject_of(process));
	const struct task *stuck = NULL;

	for (size_t i = 0; i < process->threads->count; i++) {
		const struct task *thread = process->threads->tasks[i];

		if (!is_uninterruptible(thread) || thread->id.tid == process->id.pid)
			continue;
		if (!member_may_have_run(member)) /* the search looks only once */
			rule_context_want(context, process, PROC_FILE(FROM_THREADS));
		if (is_motionless(thread, task_list_find(member->task_before->threads,
							 process->id.pid, thread->id.tid)) &&
		    (!stuck || (earlier && earlier->tid == thread->id.tid)))
			stuck = thread;
	}
	if (!stuck)
		return;
	rule_context_want(context, process, PROC_FILE(FROM_THREADS));
	report_stuck(context, process, stuck);
}

/* The load counts every thread in state D, at no cost to us. */
static bool load_is_unexplained(const struct interval *interval, size_t waiting)
{
	const struct value load = interval->now->system[SYSTEM_LOAD_1];
	double explained = (double)waiting;

	if (!value_is_known(load) || load.number < explained + UNEXPLAINED_LOAD)
		return false;
	for (size_t i = 0; i < summary_cpu_count(interval); i++)
		explained += summary_cpu_load(interval, i).busy.number / 100;
	return MIN(load.number, trends_fresh_load(interval->trends)) >=
	       explained + UNEXPLAINED_LOAD;
}

static int compare_to_cleared(const void *pid, const void *cleared)
{
	return COMPARE(*(const pid_t *)pid, ((const struct cleared_process *)cleared)->id.pid);
}

static bool was_cleared(const struct rule_context *context, const struct task *process)
{
	const struct cleared_process *found =
		ARRAY_FIND(&context->cleared, &process->id.pid, compare_to_cleared);

	return found && task_id_equal(found->id, process->id) &&
	       found->cpu_ns == process->fields[FIELD_CPU_TIME];
}

/* A thread in state R may only just have woken, and not yet have moved the clock. */
static bool all_threads_sleep(const struct member *member)
{
	const struct task_list *threads = member->task->threads;

	for (size_t i = 0; threads && i < threads->count; i++)
		if (threads->tasks[i]->status[FROM_STAT] != STATUS_OK ||
		    threads->tasks[i]->fields[FIELD_STATE] != 'S')
			return false;
	return threads && (int64_t)threads->count == member->task->fields[FIELD_THREADS] &&
	       !member_may_have_run(member);
}

/* Not at an amendment, or each search would lead to the next at once. */
static void note_cleared(struct rule_context *context)
{
	cleared_array cleared = { 0 };

	if (!context->is_new || !context->threaded.count || !context->present.searches)
		return;
	for (const struct member *member = NULL;
	     (member = process_index_next(context->index, member, TRAIT_MULTITHREADED));) {
		const struct cleared_process process = { member->task->id,
							 member->task->fields[FIELD_CPU_TIME] };

		if (was_cleared(context, member->task) || all_threads_sleep(member))
			(void)ARRAY_PUSH(&cleared, process);
	}
	free(context->cleared.items);
	context->cleared = cleared;
}

static const struct member *next_suspect(const struct rule_context *context,
					 const struct member *member)
{
	while ((member = process_index_next(context->index, member, TRAIT_MULTITHREADED))) {
		const struct task *process = member->task;

		if (has_few_threads(process) && member->task_before &&
		    process->fields[FIELD_CPU_TIME] ==
			    member->task_before->fields[FIELD_CPU_TIME] &&
		    !was_cleared(context, process))
			break;
	}
	return member;
}

/* Has the threads of a few idle processes read, and in the next period those of the next few. */
static void search_idle_processes(struct rule_context *context)
{
	size_t count = 0;
	size_t seen = 0;

	for (const struct member *member = NULL; (member = next_suspect(context, member));)
		count++;
	if (!count)
		return;

	const uint64_t turn = context->present.searches++ % ((count - 1) / SEARCHED_AT_ONCE + 1);
	for (const struct member *member = NULL; (member = next_suspect(context, member));)
		if (seen++ / SEARCHED_AT_ONCE == turn)
			rule_context_want_once(context, member->task, PROC_FILE(FROM_THREADS));
}

void rule_stuck(struct rule_context *context)
{
	const struct interval *interval = context->interval;
	const int64_t period = interval->now->time_ns / SEARCH_PERIOD_NS;
	const size_t waiting = examine_main_threads(context);

	for (size_t i = 0; i < context->threaded.count; i++)
		if (!is_uninterruptible(context->threaded.items[i].task))
			examine_other_threads(context, &context->threaded.items[i]);
	note_cleared(context);
	if (period != interval->before->time_ns / SEARCH_PERIOD_NS &&
	    load_is_unexplained(interval, waiting))
		search_idle_processes(context);
}
