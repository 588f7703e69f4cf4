#include "exit_log.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/clock.h"

/* A thread's record can come so long after that of the last thread of its process. */
#define STRAGGLING_NS NS_PER_S

enum {
	RECENT = 64, /* how far back such a one's process is looked for */
	CONDENSED_FROM = 2048,
	MOST_HELD = 1 << 17, /* only processes that samples have seen can be so many */
};

void exit_log_free(struct exit_log *log)
{
	free(log->running.items);
	free(log->ended.items);
	*log = (struct exit_log){ 0 };
}

static bool has_lower_pid(const void *exit, const void *pid)
{
	return ((const struct process_exit *)exit)->pid < *(const pid_t *)pid;
}

static struct process_exit *find_running(const struct exit_log *log, pid_t pid)
{
	const size_t index = ARRAY_BISECT(&log->running, &pid, has_lower_pid);

	return index < log->running.count && log->running.items[index].pid == pid
		       ? &log->running.items[index]
		       : NULL;
}

struct process_exit *exit_log_running(struct exit_log *log, pid_t pid)
{
	exit_array *running = &log->running;
	const size_t index = ARRAY_BISECT(running, &pid, has_lower_pid);

	if (index < running->count && running->items[index].pid == pid)
		return &running->items[index];
	if (!ARRAY_RESERVE(running, running->count + 1))
		return NULL;
	memmove(running->items + index + 1, running->items + index,
		(running->count++ - index) * sizeof *running->items);
	running->items[index] = (struct process_exit){ .pid = pid };
	return &running->items[index];
}

static struct process_exit *find_recent(const struct exit_log *log, pid_t pid, int64_t now_ns)
{
	for (size_t back = 1; back <= MIN(log->ended.count, RECENT); back++) {
		struct process_exit *exit = &log->ended.items[log->ended.count - back];

		if (exit->pid == pid && now_ns - exit->end_ns < STRAGGLING_NS)
			return exit;
	}
	return NULL;
}

static void add_ended(struct exit_log *log, struct process_exit exit, int64_t now_ns)
{
	exit.end_ns = now_ns;
	exit.ancestor = exit.ppid;
	exit.count = 1;
	log->lost += log->ended.count >= MOST_HELD || !ARRAY_PUSH(&log->ended, exit);
}

static void conclude(struct exit_log *log, struct process_exit *process, int64_t now_ns)
{
	const size_t after = (size_t)(log->running.items + --log->running.count - process);

	add_ended(log, *process, now_ns);
	memmove(process, process + 1, after * sizeof *process);
}

/* A process goes by the name of its main thread. */
static void add_thread(struct process_exit *process, const struct thread_exit *thread)
{
	struct process_exit use = { .cpu_ns = thread->cpu_ns,
				    .user_ns = thread->user_ns,
				    .system_ns = thread->system_ns,
				    .rss_peak = thread->rss_peak };

	memcpy(use.io, thread->io, sizeof use.io);
	exit_add_use(process, &use);
	if (thread->tid == process->pid || !process->name[0])
		memcpy(process->name, thread->name, sizeof process->name);
}

static void take_ending(struct process_exit *process, const struct thread_exit *thread)
{
	process->has_status = true;
	process->ppid = thread->ppid;
	process->uid = thread->uid;
	process->wait_status = thread->wait_status;
	process->elapsed_ns = thread->elapsed_ns;
	process->group_cpu_ns = thread->group_cpu_ns;
}

void exit_log_add_thread(struct exit_log *log, const struct thread_exit *thread, int64_t now_ns)
{
	if (!thread->pid) {
		struct process_exit lone = { .pid = thread->tid, .may_be_thread = true };

		add_thread(&lone, thread);
		take_ending(&lone, thread);
		add_ended(log, lone, now_ns);
		return;
	}

	struct process_exit *process =
		thread->is_last ? NULL : find_recent(log, thread->pid, now_ns);
	if (!process && !(process = exit_log_running(log, thread->pid))) {
		log->lost++;
		return;
	}
	add_thread(process, thread);
	if (!thread->is_last)
		return;
	take_ending(process, thread);
	process->lacks_threads =
		thread->had_siblings && now_ns - thread->elapsed_ns < log->since_ns;
	conclude(log, process, now_ns);
}

static void add_fork(struct exit_log *log, const struct task_event *event)
{
	const struct process_exit *parent = find_running(log, event->parent);
	struct process_exit born = {
		.pid = event->pid, .ppid = event->parent, .threads = 1, .forked_ns = event->time_ns
	};

	if (parent)
		memcpy(born.name, parent->name, sizeof born.name);

	struct process_exit *process = exit_log_running(log, event->pid);
	if (process)
		*process = born;
	else
		log->lost++;
}

static void add_exit(struct exit_log *log, struct process_exit *process,
		     const struct task_event *event, int64_t now_ns)
{
	process->cpu_ns += event->cpu_ns;
	if (--process->threads > 0)
		return;
	if (event->parent != event->pid)
		process->ppid = event->parent;
	/* That of a process which was there before has been counted up to `end_ns`. */
	process->elapsed_ns += process->forked_ns ? (int64_t)(event->time_ns - process->forked_ns)
						  : now_ns - process->end_ns;
	conclude(log, process, now_ns);
}

void exit_log_add_event(struct exit_log *log, const struct task_event *event, int64_t now_ns)
{
	struct process_exit *process = find_running(log, event->pid);

	if (!process && event->kind == TASK_TIMED)
		process = find_recent(log, event->pid, now_ns);
	if (event->kind == TASK_FORKED && event->pid == event->tid)
		add_fork(log, event);
	else if (!process)
		return;
	else if (event->kind == TASK_FORKED)
		process->threads++;
	else if (event->kind == TASK_EXITED)
		add_exit(log, process, event, now_ns);
	else if (event->kind == TASK_TIMED)
		process->cpu_ns += event->cpu_ns;
	else if (event->pid == event->tid)
		memcpy(process->name, event->name, sizeof process->name);
}

void exit_log_bound(struct exit_log *log)
{
	struct process_exit *exits = log->ended.items;
	size_t seen = 0;
	size_t end = log->ended.count;

	if (end < MAX(2 * log->condensed, CONDENSED_FROM))
		return;
	for (size_t i = 0; i < end;) {
		const struct process_exit next = exits[i];

		if (next.pid && next.end_ns - next.elapsed_ns <= log->unseen_ns) {
			exits[i++] = exits[seen];
			exits[seen++] = next;
		} else if (next.may_be_thread) {
			exits[i] = exits[--end];
		} else {
			i++;
		}
	}
	exits_skip_unseen(exits + seen, end - seen);
	log->condensed = log->ended.count = seen + exits_condense(exits + seen, end - seen);
}

/* Its last record may be on its way, so a process has to be missed twice. */
void exit_log_sweep(struct exit_log *log, const struct task_list *living)
{
	size_t kept = 0;

	for (size_t i = 0; i < log->running.count; i++) {
		struct process_exit *process = &log->running.items[i];
		const bool was_missed = process->is_missed;

		process->is_missed = !task_list_find(living, process->pid, 0) &&
				     kill(process->pid, 0) && errno == ESRCH;
		if (was_missed && process->is_missed)
			log->lost += process->threads > 0;
		else
			log->running.items[kept++] = *process;
	}
	log->running.count = kept;
}
