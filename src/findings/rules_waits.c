/* Jobs and processes that have stopped making progress: deadlocked, stopped or blocked. */
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/derive/rates.h"
#include "proctop/derive/waits.h"
#include "rules.h"

#define SEARCH_PERIOD_NS (4 * NS_PER_S)
/* For how long a wait must have been seen. */
#define DEADLOCKED_NS (2 * NS_PER_S)
#define STALLED_NS (7 * NS_PER_S)
#define BUSY_NS NS_PER_S
#define YOUNG_NS (600 * NS_PER_S)
/* In per cent of one CPU: now, and over a process's life. */
#define IDLE 1.0
#define BUSY_FOR_LIFE 5.0

enum {
	MOST_READ_OF_JOB = 64,
	MOST_BUSY_READ = 256,
	MOST_YOUNG_READ = 64,
	MOST_YOUNG_THREADS = 16,
};

static int64_t age_ns(const struct interval *interval, const struct task *process)
{
	return interval->now->boot_ns - process->id.start_ns;
}

static bool has_been_busy(const struct interval *interval, const struct task *process)
{
	const int64_t cpu_ns = process->fields[FIELD_CPU_TIME];

	return cpu_ns >= BUSY_NS && interval->now->boot_ns &&
	       100 * (double)cpu_ns >= BUSY_FOR_LIFE * (double)age_ns(interval, process);
}

static bool is_idle(const struct interval *interval, const struct task *process)
{
	const struct member member = { process,
				       task_list_find_id(interval->before->processes, process->id),
				       .process = process };

	return member.task_before && task_cpu_with_children(interval, &member) < IDLE;
}

/* NULL outside a batch job. */
static struct cgroup_totals *job_of(struct rule_context *context, const struct task *process)
{
	const struct snapshot *now = context->interval->now;

	return job_kind_is_batch(task_job_kind(process))
		       ? cgroup_totals_of(&context->totals_list, now, snapshot_job(now, process))
		       : NULL;
}

static bool job_is_idle(const struct cgroup_totals *job)
{
	return job->cpu + job->cpu_wait < IDLE;
}

static struct finding_subject subject_in(const struct cgroup_totals *job,
					 const struct task *process)
{
	return (struct finding_subject){ .process = process,
					 .allocation = job ? job->allocation.entity : NULL };
}

static const struct task *parent_of(const struct snapshot *now, const struct task *process)
{
	return task_list_find(now->processes, (pid_t)process->fields[FIELD_PPID], 0);
}

/* As the workers of one program are. */
static bool are_alike(const struct task *a, const struct task *b)
{
	return a && b && a->fields[FIELD_SESSION] == b->fields[FIELD_SESSION] &&
	       strcmp(text_chars(a->texts[TEXT_NAME]), text_chars(b->texts[TEXT_NAME])) == 0;
}

/* "it", or in a sentence about a job, the process's name. */
static struct name name_within(struct finding_subject subject)
{
	return subject.allocation ? name_of_process(subject.process) : (struct name){ "it" };
}

static void set_numbers(struct rule_context *context, struct pending_finding *pending,
			const struct task *process)
{
	const struct snapshot *now = context->interval->now;
	const int64_t waited_ns = task_waited_ns(now, process);

	rule_context_want(context, process, PROC_FILE(FROM_WAIT));
	pending_finding_set(pending, NUMBER_WAITED, seconds(waited_ns));
	if (task_field(process, FIELD_BLOCKER))
		pending_finding_set(pending, NUMBER_BLOCKER,
				    (double)process->fields[FIELD_BLOCKER]);
	if (task_field(process, FIELD_ROOT_BLOCKER))
		pending_finding_set(pending, NUMBER_ROOT_BLOCKER,
				    (double)process->fields[FIELD_ROOT_BLOCKER]);
	if (pending)
		pending->finding.since_wall_ns =
			MIN(pending->finding.since_wall_ns,
			    now->wall_ns - waited_ns / NS_PER_S * NS_PER_S);
}

/* Deadlocks */

static void report_deadlock(struct rule_context *context, struct finding_subject subject)
{
	struct span words = span_of(text_chars(subject.process->texts[TEXT_WAITING_FOR]));
	struct pending_finding *pending;

	span_strip_prefix(&words, DEADLOCK_PREFIX);
	if (task_wait_kind(subject.process) == WAIT_FUTEX)
		pending = rule_context_report(
			context, subject,
			"they cannot go on: take their stacks with gdb -p, then end it",
			"deadlock among %s%s: one waits for %.*s",
			subject.allocation ? "the threads of " : "its threads",
			subject.allocation ? name_of_process(subject.process).text : "",
			SPAN_ARG(words));
	else
		pending = rule_context_report(
			context, subject, "none of them can go on: end one",
			"deadlock: %s waits for %.*s, whose own wait leads back to it",
			name_within(subject).text, SPAN_ARG(words));
	set_numbers(context, pending, subject.process);
}

/* An idle daemon or the worker of a pool can look the same. */
static void examine_suspected_deadlock(struct rule_context *context,
				       const struct cgroup_totals *job, const struct task *process)
{
	const struct interval *interval = context->interval;
	const bool is_of_job = job && job_is_idle(job);
	const struct finding_subject subject = subject_in(is_of_job ? job : NULL, process);

	if (task_waited_ns(interval->now, process) < STALLED_NS ||
	    are_alike(process, parent_of(interval->now, process)) ||
	    !(is_of_job || has_been_busy(interval, process) ||
	      rule_context_recall(context, subject)))
		return;
	set_numbers(context,
		    rule_context_report(
			    context, subject,
			    "unless it is meant to idle, take its stacks with gdb -p",
			    "probably a deadlock: all %lld threads of %s have waited on "
			    "futexes for at least %s",
			    (long long)process->fields[FIELD_THREADS],
			    is_of_job ? name_of_process(process).text : "the process",
			    units_duration(seconds(task_waited_ns(interval->now, process))).text),
		    process);
}

/* Its clock is stored only when it has moved, and at first sight. */
static bool has_just_fallen_asleep(const struct interval *interval, const struct member *member)
{
	const int64_t ran_ns = member->task->read_ns[FROM_CLOCK];

	return !member_may_have_run(member) && ran_ns <= interval->now->time_ns - DEADLOCKED_NS &&
	       ran_ns >= interval->before->time_ns - DEADLOCKED_NS - SEARCH_PERIOD_NS;
}

/* Idle processes are too many to read: only those that have been busy, and young ones once. */
static void search_processes(struct rule_context *context)
{
	const struct interval *interval = context->interval;
	size_t busy = 0;
	size_t young = 0;

	for (size_t i = context->processes->count; i-- > 0;) {
		const struct member *member = &context->processes->items[i];
		const struct task *process = member->task;

		if (!task_has_memory(process))
			continue;
		if (busy < MOST_BUSY_READ && has_been_busy(interval, process) &&
		    is_idle(interval, process)) {
			rule_context_want(context, process, PROC_FILE(FROM_WAIT));
			busy++;
		} else if (young < MOST_YOUNG_READ && age_ns(interval, process) < YOUNG_NS &&
			   process->fields[FIELD_THREADS] <= MOST_YOUNG_THREADS &&
			   has_just_fallen_asleep(interval, member)) {
			rule_context_want(context, process, PROC_FILE(FROM_LOCK_WAIT));
			young++;
		}
	}
}

void rule_deadlock(struct rule_context *context)
{
	const struct interval *interval = context->interval;
	const bool is_due = interval->before->sample == 1 ||
			    interval->now->time_ns / SEARCH_PERIOD_NS !=
				    interval->before->time_ns / SEARCH_PERIOD_NS;

	if (is_due && !interval->is_past) /* nothing more can be read of the past */
		search_processes(context);
	for (size_t i = 0; i < context->waiting.count; i++) {
		const struct task *process = context->waiting.items[i];

		if (!task_wait_is(process, WAIT_IS_DEADLOCK | WAIT_MAY_BE_DEADLOCK))
			continue;

		const struct cgroup_totals *job = job_of(context, process);
		if (job && job->is_held_back) /* one is enough for a job */
			continue;
		if (!task_wait_is(process, WAIT_IS_DEADLOCK))
			examine_suspected_deadlock(context, job, process);
		else if (task_waited_ns(interval->now, process) >= DEADLOCKED_NS)
			report_deadlock(context, subject_in(job, process));
	}
}

/* Stopped workers */

/* A scheduler that suspends a job stops all of it. */
static bool job_goes_on(const struct rule_context *context, const struct cgroup_totals *job)
{
	size_t cursor = job->first_member;

	for (const struct task *member;
	     (member = totals_list_next(&context->totals_list, &cursor));)
		if (member->fields[FIELD_STATE] != 'T')
			return true;
	return false;
}

/* Without a scheduler, a worker is known by a parent or a running sibling that is like it. */
static bool program_goes_on(const struct rule_context *context, const struct task *process)
{
	const struct task *parent = parent_of(context->interval->now, process);

	if (are_alike(process, parent))
		return parent->fields[FIELD_STATE] != 'T';
	for (const struct member *member = NULL;
	     (member = process_index_next(context->index, member,
					  TRAIT_CHANGED | TRAIT_UNINTERRUPTIBLE));) {
		const struct task *other = member->task;

		if (other->fields[FIELD_PPID] == process->fields[FIELD_PPID] &&
		    (member_may_have_run(member) || other->fields[FIELD_STATE] == 'D') &&
		    task_has_memory(other) && other->fields[FIELD_STATE] != 'T' &&
		    are_alike(process, other))
			return true;
	}
	return false;
}

static void report_stopped(struct rule_context *context, struct finding_subject subject)
{
	char advice[64];

	rule_context_want(context, subject.process, PROC_FILE(FROM_WAIT));
	if (task_wait_kind(subject.process) != WAIT_STOPPED ||
	    task_wait_is(subject.process, WAIT_IS_FOR_WORK))
		return;
	string_printf(advice, sizeof advice, "unless that is intended, resume it: kill -CONT %d",
		      subject.process->id.pid);

	struct pending_finding *pending = rule_context_report(
		context, subject, advice, "%s is stopped, and the rest of its %s is not",
		name_within(subject).text, subject.allocation ? "job" : "program");

	set_numbers(context, pending, subject.process);
	/* A process that only polls is found stopped a sample late: see task_stat_lags(). */
	if (pending && pending->first_ns == context->interval->now->time_ns)
		pending->first_ns = MAX(subject.process->read_ns[FROM_CLOCK],
					context->interval->before->time_ns);
}

void rule_stopped(struct rule_context *context)
{
	const struct cgroup_totals *suspended = NULL;

	for (size_t i = 0; i < context->waiting.count; i++) {
		const struct task *process = context->waiting.items[i];

		if (process->fields[FIELD_STATE] != 'T')
			continue;

		const struct cgroup_totals *job = job_of(context, process);
		if (job && (job == suspended || job->is_held_back))
			continue;
		if (job ? job_goes_on(context, job) : program_goes_on(context, process))
			report_stopped(context, subject_in(job, process));
		else if (job)
			suspended = job;
	}
}

/* Blocked jobs and processes */

static const struct task *root_of(const struct snapshot *now, const struct task *process)
{
	return task_blocker(now, process, FIELD_ROOT_BLOCKER);
}

/* Whether the other end of a pipe is slow, or awaits the user, and so is not at fault. */
static bool pipe_flows(const struct interval *interval, const struct task *process)
{
	const struct task *root = root_of(interval->now, process);

	if (!root || task_wait_kind(root) == WAIT_UNKNOWN)
		return false;
	if (!is_idle(interval, root) || task_wait_kind(root) == WAIT_TERMINAL ||
	    task_wait_is(root, WAIT_IS_FOR_WORK))
		return true;
	/* A logger is silent for as long as it is given nothing, while the writer goes on. */
	return !task_wait_is(process, WAIT_IS_FOR_ROOM) && !has_been_busy(interval, process) &&
	       task_waited_ns(interval->now, root) < STALLED_NS;
}

/* Pool workers, and watchdogs such as that of srun, idle on a pipe or socket from their parent. */
static bool awaits_its_parent(const struct snapshot *now, const struct task *process)
{
	const int64_t blocker = task_field(process, FIELD_BLOCKER);

	return !task_wait_is(process, WAIT_IS_FOR_ROOM) &&
	       are_alike(process, parent_of(now, process)) &&
	       (blocker == process->fields[FIELD_PPID] ||
		(!blocker && task_wait_kind(process) == WAIT_PIPE));
}

/* The workers of a server take turns at accepting connections under a lock. */
static bool awaits_its_turn(const struct snapshot *now, const struct task *process)
{
	const struct task *root = root_of(now, process);

	return are_alike(process, root) && task_wait_kind(root) == WAIT_SOCKET &&
	       task_wait_is(root, WAIT_IS_FOR_WORK);
}

/* State D has a rule of its own. */
static bool is_stalled(const struct interval *interval, const struct task *process)
{
	const enum wait_kind kind = task_wait_kind(process);

	if (task_waited_ns(interval->now, process) < STALLED_NS ||
	    process->fields[FIELD_STATE] == 'D' ||
	    task_wait_is(process, WAIT_IS_FOR_WORK | WAIT_IS_DEADLOCK))
		return false;
	if (kind == WAIT_PIPE || kind == WAIT_SOCKET)
		return !awaits_its_parent(interval->now, process) &&
		       (kind == WAIT_SOCKET || !pipe_flows(interval, process));
	if (kind == WAIT_LOCK)
		return !awaits_its_turn(interval->now, process);
	return kind == WAIT_NETFS || (kind == WAIT_FUTEX && task_field(process, FIELD_BLOCKER));
}

static const char *advice_for_blocked(const struct task *process, const struct task *root)
{
	if (root && task_wait_is(root, WAIT_IS_DEADLOCK))
		return "end one of the processes in that deadlock";
	if (root && task_wait_kind(root) == WAIT_STOPPED)
		return "it continues once that process is resumed";
	switch (task_wait_kind(process)) {
	case WAIT_LOCK:
		return "it goes on when the lock is released: look at its holder";
	case WAIT_PIPE:
		return "look at the other end";
	case WAIT_NETFS:
		return "check the file server, or the program that serves the mount";
	case WAIT_FUTEX:
		return "look at its threads: --view waits -H";
	default:
		return "look at the peer, and at the network between them";
	}
}

static void describe_root(const struct task *process, const struct task *root, char *out,
			  size_t size)
{
	const enum wait_kind kind = root && root != process ? task_wait_kind(root) : WAIT_UNKNOWN;

	out[0] = '\0';
	if (root && root != process && root->id.pid != task_field(process, FIELD_BLOCKER))
		string_append(out, size, ", and in the end for %s", name_of_process(root).text);
	if (kind == WAIT_UNKNOWN)
		return;
	if (task_wait_is(root, WAIT_IS_DEADLOCK))
		string_append(out, size, ", which is in a deadlock");
	else if (kind <= WAIT_CPU || root->fields[FIELD_STATE] == 'T')
		string_append(out, size, ", which is %s", kind <= WAIT_CPU ? "running" : "stopped");
	else
		string_append(out, size, ", which waits for %s",
			      text_chars(root->texts[TEXT_WAITING_FOR]));
}

static void report_blocked(struct rule_context *context, struct finding_subject subject)
{
	const struct snapshot *now = context->interval->now;
	const struct task *process = subject.process;
	const struct task *root = root_of(now, process);
	char ending[160];

	describe_root(process, root, ending, sizeof ending);
	set_numbers(context,
		    rule_context_report(context, subject, advice_for_blocked(process, root),
					"blocked for at least %s: %s waits for %s%s",
					units_duration(seconds(task_waited_ns(now, process))).text,
					name_within(subject).text,
					text_chars(process->texts[TEXT_WAITING_FOR]), ending),
		    process);
}

static bool has_child(const struct rule_context *context, const struct cgroup_totals *job,
		      const struct task *process)
{
	size_t cursor = job->first_member;

	for (const struct task *member;
	     (member = totals_list_next(&context->totals_list, &cursor));)
		if (member->fields[FIELD_PPID] == process->id.pid)
			return true;
	return false;
}

/* With the whole job idle, any futex but a launcher's counts, and a poll of one connection. */
static bool stalls_job(const struct rule_context *context, const struct cgroup_totals *job,
		       const struct task *process)
{
	const struct interval *interval = context->interval;
	const enum wait_kind kind = task_wait_kind(process);

	if (is_stalled(interval, process))
		return true;
	if (task_waited_ns(interval->now, process) < STALLED_NS)
		return false;
	if (kind == WAIT_FUTEX)
		return has_been_busy(interval, process) || !has_child(context, job, process);
	return kind == WAIT_POLL && task_wait_is(process, WAIT_IS_GUESS) &&
	       process->fields[FIELD_CPU_TIME] >= BUSY_NS;
}

static bool tells_more(const struct task *a, const struct task *b)
{
	const int order = COMPARE(wait_concern_of(task_wait_kind(a), 0),
				  wait_concern_of(task_wait_kind(b), 0));

	return order ? order > 0 : a->fields[FIELD_CPU_TIME] >= b->fields[FIELD_CPU_TIME];
}

static void examine_job(struct rule_context *context, const struct cgroup_totals *job)
{
	const struct interval *interval = context->interval;
	const struct task *stalled = NULL;
	size_t cursor = job->first_member;
	bool flows = false;

	for (size_t count = 0; count < MOST_READ_OF_JOB; count++) {
		const struct task *process = totals_list_next(&context->totals_list, &cursor);

		if (!process)
			break;
		rule_context_want(context, process, PROC_FILE(FROM_WAIT));

		/* Slow I/O takes little CPU time, and a shell's prompt none. */
		const enum wait_kind kind = task_wait_kind(process);
		flows |= kind == WAIT_TERMINAL ||
			 (wait_concern_of(kind, 0) >= CONCERN_PEER &&
			  task_waited_ns(interval->now, process) < STALLED_NS);
		if (stalls_job(context, job, process) && (!stalled || tells_more(process, stalled)))
			stalled = process;
	}
	if (stalled && !flows)
		report_blocked(context, subject_in(job, stalled));
}

void rule_blocked(struct rule_context *context)
{
	const struct interval *interval = context->interval;

	for (size_t i = 0; i < context->totals_list.all.count; i++) {
		const struct cgroup_totals *job = &context->totals_list.all.items[i];

		if (job->allocation.entity->kind == ENTITY_JOB &&
		    allocation_is_batch(job->allocation.entity) && job->largest &&
		    job_is_idle(job) && !job->is_held_back && job_goes_on(context, job))
			examine_job(context, job);
	}
	for (size_t i = 0; i < context->waiting.count; i++) {
		const struct task *process = context->waiting.items[i];

		if (!is_stalled(interval, process) || !is_idle(interval, process))
			continue;

		const struct cgroup_totals *job = job_of(context, process);
		if (!(job && job->is_held_back) &&
		    (has_been_busy(interval, process) ||
		     rule_context_recall(context, subject_of(process))))
			report_blocked(context, subject_of(process));
	}
}
