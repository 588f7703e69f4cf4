#include "description.h"
#include "proctop/model/task_name.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void inquiry_say(struct wait_inquiry *inquiry, const char *format, ...)
{
	char *words = inquiry->out.words;
	const size_t length = strlen(words);
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(words + length, sizeof inquiry->out.words - length, format, arguments);
	va_end(arguments);
}

void inquiry_name(struct wait_inquiry *inquiry, pid_t pid)
{
	const struct proc_entry *proc = proc_table_find(inquiry->describer->context->procs, pid);

	if (proc && proc->task)
		inquiry_say(inquiry, "%s", task_name(proc->task).text);
	else
		inquiry_say(inquiry, "process %d", pid);
}

int64_t inquiry_as_of_ns(const struct wait_inquiry *inquiry)
{
	const int64_t sample_ns = inquiry->describer->context->sample_ns;

	return CLAMP(inquiry->thread->since_ns, sample_ns - DESCRIPTION_LIFE_NS / 2, sample_ns);
}

static const struct fd_table *ask_descriptors(struct wait_inquiry *inquiry, struct proc_entry *proc,
					      int64_t as_of_ns, bool wants_details)
{
	const struct fd_answer answer = fds_ask(inquiry->describer->context, proc,
						(struct fd_request){ .as_of_ns = as_of_ns,
								     .wants_details = wants_details,
								     .is_urgent = true });

	inquiry->out.is_pending |= answer.status == STATUS_PENDING || answer.status == STATUS_STALE;
	return answer.table;
}

const struct fd_table *inquiry_descriptors(struct wait_inquiry *inquiry, bool wants_details)
{
	return ask_descriptors(inquiry, inquiry->proc, inquiry_as_of_ns(inquiry), wants_details);
}

static void search_all(struct wait_inquiry *inquiry, int64_t as_of_ns, bool wants_details)
{
	struct describer *describer = inquiry->describer;
	struct fd_request *searched = &describer->searched;

	if (as_of_ns > searched->as_of_ns || wants_details > searched->wants_details) {
		searched->as_of_ns = MAX(searched->as_of_ns, as_of_ns);
		searched->wants_details |= wants_details;
		describer->is_searched = fds_ask_all(describer->context, *searched);
	}
	inquiry->out.is_pending |= !describer->is_searched;
}

struct fd_holders inquiry_holders(struct wait_inquiry *inquiry, struct file_id id,
				  bool wants_details)
{
	const struct provider_context *context = inquiry->describer->context;
	const struct fd_holders holders = fds_holders(context, id);
	bool has_others = false;

	for (size_t i = 0; i < holders.count; i++) {
		struct proc_entry *proc =
			proc_table_find_task(context->procs, holders.items[i].table->process);

		has_others |= proc && proc != inquiry->proc;
		if (proc)
			ask_descriptors(inquiry, proc, inquiry_as_of_ns(inquiry), wants_details);
	}
	/* A pipeline that flows begins a new wait at each sample, but keeps its members. */
	search_all(inquiry,
		   has_others && !inquiry->thread->is_still
			   ? MAX(context->sample_ns - DESCRIPTION_LIFE_NS, 1)
			   : inquiry_as_of_ns(inquiry),
		   wants_details);
	return holders;
}

/* Shells and supervisors wait for their children in sigsuspend() too. */
static void describe_children(struct wait_inquiry *inquiry)
{
	struct describer *describer = inquiry->describer;
	const struct child_list children =
		node_tables_children(&describer->tables, describer->context, inquiry->proc->pid);
	struct wait_description *out = &inquiry->out;
	bool is_named = false;

	if (!children.count)
		return;
	for (size_t i = 0; i < children.count; i++)
		is_named |= children.items[i].child == inquiry->thread->call.awaited;
	out->kind = WAIT_CHILD;
	out->blocker =
		is_named ? inquiry->thread->call.awaited : children.items[children.count - 1].child;
	out->is_bound = inquiry->thread->cause == CAUSE_CHILD && (is_named || children.count == 1);
	inquiry_say(inquiry, "%sits child ",
		    inquiry->thread->cause == CAUSE_SIGNAL ? "a signal, or " : "");
	inquiry_name(inquiry, out->blocker);
	if (!is_named && children.count > 1)
		inquiry_say(inquiry, " and %zu more", children.count - 1);
}

/* Without `syscall` a timeout cannot be seen, and so this is never more than a suspicion. */
static bool all_threads_wait_for_each_other(const struct wait_reading *reading)
{
	for (size_t i = 0; i < reading->threads.count; i++) {
		const struct thread_wait *thread = &reading->threads.items[i];

		if (thread->cause != CAUSE_FUTEX || !thread->is_still ||
		    (thread->call.kind == CALL_FUTEX && !thread->call.is_endless))
			return false;
	}
	return reading->threads.count > 1;
}

static void describe_futex(struct wait_inquiry *inquiry)
{
	const struct thread_wait *thread = inquiry->thread;
	const pid_t awaited = thread->call.awaited;
	struct wait_description *out = &inquiry->out;

	if (wait_reading_find(inquiry->reading, awaited)) {
		out->blocker = awaited;
		out->flags = thread->is_deadlocked ? WAIT_IS_DEADLOCK : 0;
		inquiry_say(inquiry,
			    thread->call.is_join     ? "thread %d to end"
			    : awaited == thread->tid ? "a mutex that thread %d holds itself"
						     : "a mutex held by thread %d",
			    awaited);
	} else if (awaited && proc_table_find(inquiry->describer->context->procs, awaited)) {
		out->blocker = awaited;
		inquiry_say(inquiry, "a mutex held by ");
		inquiry_name(inquiry, awaited);
	} else if (all_threads_wait_for_each_other(inquiry->reading)) {
		out->flags = WAIT_MAY_BE_DEADLOCK;
		inquiry_say(inquiry, "deadlock? all %zu threads wait on futexes",
			    inquiry->reading->threads.count);
	} else if (thread->call.is_endless) {
		inquiry_say(inquiry, inquiry->reading->threads.count > 1 ? "another thread"
									 : "a futex or a signal");
	} else if (inquiry->reading->threads.count == 1) {
		inquiry_say(inquiry, "a futex: another process or a timer");
	}
}

static void describe_running(struct wait_inquiry *inquiry)
{
	const struct thread_wait *thread = inquiry->thread;

	/* The kernel does not say whether it is on a CPU at this instant. */
	if (inquiry->reading->wall_ns && inquiry->reading->has_times &&
	    2 * thread->queued_ns >= thread->ran_ns && thread->cause_before == CAUSE_NONE) {
		inquiry->out.kind = WAIT_CPU;
		inquiry_say(inquiry, "a CPU");
	}
}

static void describe_by_cause(struct wait_inquiry *inquiry)
{
	const enum wait_cause cause = inquiry->thread->cause;

	switch (cause) {
	case CAUSE_NONE:
		describe_running(inquiry);
		break;
	case CAUSE_FILE_LOCK:
		describe_lock(inquiry);
		break;
	case CAUSE_FUTEX:
		describe_futex(inquiry);
		break;
	case CAUSE_CHILD:
	case CAUSE_SIGNAL:
		describe_children(inquiry);
		break;
	case CAUSE_STOPPED:
		inquiry->out.flags = inquiry->reading->is_suspended ? WAIT_IS_FOR_WORK : 0;
		break;
	case CAUSE_DISK:
	case CAUSE_NETFS:
	case CAUSE_MEMORY:
	case CAUSE_OTHER:
		inquiry_say(inquiry, "%s, in %s", wait_cause_words(cause), inquiry->thread->wchan);
		break;
	case CAUSE_TIMER:
	case CAUSE_FIFO_OPEN:
	case CAUSE_TERMINAL:
	case CAUSE_TRACED:
	case CAUSE_FROZEN:
	case CAUSE_UNKNOWN:
		break;
	default:
		describe_peer(inquiry);
	}
}

struct wait_description wait_describe(struct wait_inquiry inquiry)
{
	const struct thread_wait *thread = inquiry.thread;
	const enum wait_cause cause = thread->call.is_timer ? CAUSE_TIMER : thread->cause;

	inquiry.out = (struct wait_description){ .kind = wait_cause_kind(cause) };
	if (!thread->call.is_timer)
		describe_by_cause(&inquiry);
	if (!inquiry.out.words[0])
		inquiry_say(&inquiry, "%s", wait_cause_words(cause));
	if (cause == CAUSE_ACCEPT)
		inquiry.out.flags |= WAIT_IS_FOR_WORK;
	inquiry.out.is_bound &=
		thread->is_still && !inquiry.out.is_pending && !(inquiry.out.flags & WAIT_IS_GUESS);
	return inquiry.out;
}
