#include "thread_waits.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "collect/core/proc_table.h"
#include "proctop/base/dir.h"
#include "proctop/base/error.h"
#include "proctop/base/file.h"
#include "proctop/procfs/task_files.h"

enum {
	/* The kernel logs refusals. One may be that process's own; a few are the node's policy. */
	MOST_REFUSALS = 3,
	YAMA_NOBODY = 3,
	SMALL_FILE_LIMIT = 4096,
	LONGEST_MUTEX_CYCLE = 64,
	MUTEX_CONTENDED = 2,
};

/* The start of glibc's pthread_mutex_t, on 64-bit machines. */
struct mutex_head {
	uint32_t lock;
	uint32_t count;
	int32_t owner;
	uint32_t users;
};

struct thread_reader {
	struct wait_reading *reading;
	int proc_fd;
	pid_t pid;
	struct call_policy *policy;
	bool may_read_memory;
	struct buffer text;
};

static int compare_to_thread(const void *tid, const void *thread)
{
	return COMPARE(*(const pid_t *)tid, ((const struct thread_wait *)thread)->tid);
}

struct thread_wait *wait_reading_find(const struct wait_reading *reading, pid_t tid)
{
	return ARRAY_FIND(&reading->threads, &tid, compare_to_thread);
}

static int read_small(struct thread_reader *reader, pid_t tid, const char *name)
{
	return file_read_record(reader->proc_fd, proc_path(reader->pid, tid, name).text,
				SMALL_FILE_LIMIT, &reader->text);
}

/* The system call */

/* Under Yama only root and a process's ancestors may ask, and proctop's reader is no ancestor. */
static bool may_read_call(const struct thread_reader *reader)
{
	struct call_policy *policy = reader->policy;
	int64_t scope = 0;

	if (!policy->is_known) {
		file_read_number(reader->proc_fd, "sys/kernel/yama/ptrace_scope", &scope);
		policy->refusals_left =
			scope == 0 || (scope < YAMA_NOBODY && geteuid() == 0) ? MOST_REFUSALS : 0;
		policy->is_known = true;
	}
	return policy->refusals_left > 0 && !reader->reading->is_call_refused;
}

static void note_refusal(struct thread_reader *reader, int result)
{
	if (!error_is_denial(result))
		return;
	reader->reading->is_call_refused = true;
	reader->policy->refusals_left--;
}

/* It needs the same right as `syscall`, and does not attach to the process either. */
static bool read_memory(struct thread_reader *reader, pid_t tid, uint64_t address, void *into,
			size_t size)
{
	if (!reader->may_read_memory)
		return false;

	const int fd = file_open(reader->proc_fd, proc_path(reader->pid, tid, "mem").text);
	const bool is_read = fd >= 0 && pread(fd, into, size, (off_t)address) == (ssize_t)size;

	note_refusal(reader, fd);
	file_close(fd);
	return is_read;
}

static void inspect_futex(struct thread_reader *reader, struct thread_wait *thread,
			  const uint64_t *arguments)
{
	const int command = (int)arguments[1] & FUTEX_CMD_MASK;
	const bool is_private = arguments[1] & FUTEX_PRIVATE_FLAG;
	const uint32_t expected = (uint32_t)arguments[2];
	struct wait_call *call = &thread->call;
	struct mutex_head mutex;

	/* pthread_join() waits for the kernel to clear a word that holds the thread's id. */
	call->is_join = !is_private && command != FUTEX_LOCK_PI &&
			wait_reading_find(reader->reading, (pid_t)expected);
	if (call->is_join)
		call->awaited = (pid_t)expected;
	else if ((expected == MUTEX_CONTENDED || expected & FUTEX_WAITERS ||
		  command == FUTEX_LOCK_PI) &&
		 read_memory(reader, thread->tid, arguments[0], &mutex, sizeof mutex) &&
		 mutex.users && mutex.owner > 0 &&
		 (mutex.lock == MUTEX_CONTENDED ||
		  (mutex.lock & FUTEX_TID_MASK) == (uint32_t)mutex.owner))
		call->awaited = mutex.owner;

	const bool awaits_sibling = wait_reading_find(reader->reading, call->awaited);
	if (is_private && !awaits_sibling) /* no mutex, or the id of another PID namespace */
		call->awaited = 0;
	call->is_endless = !arguments[3] && (is_private || awaits_sibling);
}

/* Libraries wait in poll() on one descriptor to give a read a timeout. */
static void inspect_poll(struct thread_reader *reader, struct thread_wait *thread,
			 const struct system_call *call)
{
	const int count = (int)call->arguments[call->kind == CALL_POLL ? 1 : 0];
	struct pollfd polled;

	thread->call.is_timer = count == 0;
	if (count != 1)
		return;
	if (call->kind == CALL_SELECT && call->arguments[1]) {
		thread->call.fd = STDIN_FILENO;
	} else if (call->kind == CALL_POLL &&
		   read_memory(reader, thread->tid, call->arguments[0], &polled, sizeof polled)) {
		thread->call.fd = MAX(polled.fd, -1);
		thread->call.writes = !(polled.events & POLLIN);
	}
}

/* A call that does not fit the cause is a later one, or has another architecture's number. */
static bool call_fits(enum call_kind kind, enum wait_cause cause)
{
	const enum wait_kind waits = cause == CAUSE_WOKEN ? WAIT_SOCKET : wait_cause_kind(cause);

	switch (kind) {
	case CALL_READ:
	case CALL_WRITE:
	case CALL_CONNECT:
		return waits == WAIT_PIPE || waits == WAIT_SOCKET || waits == WAIT_TERMINAL;
	case CALL_LOCK:
		return waits == WAIT_LOCK;
	case CALL_POLL:
	case CALL_SELECT:
		return waits == WAIT_POLL;
	case CALL_FUTEX:
		return waits == WAIT_FUTEX;
	case CALL_WAIT:
		return waits == WAIT_CHILD;
	default:
		return false;
	}
}

static bool any_call_fits(enum wait_cause cause)
{
	for (enum call_kind kind = CALL_READ; kind <= CALL_WAIT; kind++)
		if (call_fits(kind, cause))
			return true;
	return false;
}

static void inspect_call(struct thread_reader *reader, struct thread_wait *thread)
{
	struct system_call call;

	if (!any_call_fits(thread->cause) || !may_read_call(reader))
		return;

	const int result = read_small(reader, thread->tid, "syscall");
	note_refusal(reader, result);
	if (result < 0 || !syscall_parse(buffer_span(&reader->text), &call) ||
	    !call_fits(call.kind, thread->cause))
		return;
	thread->call.kind = call.kind;
	thread->call.writes = call.kind == CALL_WRITE;
	if (call.kind == CALL_FUTEX)
		inspect_futex(reader, thread, call.arguments);
	else if (call.kind == CALL_POLL || call.kind == CALL_SELECT)
		inspect_poll(reader, thread, &call);
	else if (call.kind == CALL_WAIT)
		thread->call.awaited = MAX((pid_t)call.arguments[0], 0);
	else
		thread->call.fd = MAX((int)call.arguments[0], -1);
}

/* A thread that waits in the kernel may hold the mmap lock, and then a read of `mem` hangs. */
static bool may_hold_mmap_lock(enum wait_cause cause)
{
	return cause == CAUSE_DISK || cause == CAUSE_NETFS || cause == CAUSE_MEMORY ||
	       cause == CAUSE_OTHER;
}

/* Unless it is asked for, only what could be a deadlock is worth a look that audits may log. */
static void inspect_calls(struct thread_reader *reader)
{
	struct wait_reading *reading = reader->reading;
	bool all_are_locked = true;

	reader->may_read_memory = true;
	for (size_t i = 0; i < reading->threads.count; i++) {
		const enum wait_cause cause = reading->threads.items[i].cause;

		reader->may_read_memory &= !may_hold_mmap_lock(cause);
		all_are_locked &= cause == CAUSE_FUTEX || cause == CAUSE_FILE_LOCK;
	}

	const bool inspects = reading->is_thorough || all_are_locked;
	for (size_t i = 0; i < reading->threads.count; i++) {
		struct thread_wait *thread = &reading->threads.items[i];

		/* A mutex can change hands while one of its waiters sleeps on. */
		if (thread->is_still && !thread->call.awaited && reading->was_inspected)
			continue;
		thread->call = (struct wait_call){ .fd = -1 };
		if (inspects)
			inspect_call(reader, thread);
	}
	reading->was_inspected = inspects;
}

/* The threads */

/* An interactive shell leads its terminal's session, and gives each command a process group. */
static bool is_shell_job(const struct task_stat *stat)
{
	return stat->at[STAT_TTY] && stat->at[STAT_PPID] == stat->at[STAT_SESSION] &&
	       stat->at[STAT_PGRP] != stat->at[STAT_SESSION];
}

/* `wchan` is "0" for a thread that runs, for another user's, and just after one fell asleep. */
static int explain_silence(struct thread_reader *reader, struct thread_wait *thread)
{
	char target[1];

	if (reader->reading->is_denied)
		return CAUSE_UNKNOWN;

	const int cause = wchan_read(reader->proc_fd, reader->pid, thread->tid, thread->wchan);
	if (cause > CAUSE_NONE)
		return cause;
	/* The links take the same right, and say when it is lacking. */
	reader->reading->is_denied =
		readlinkat(reader->proc_fd, proc_path(reader->pid, thread->tid, "root").text,
			   target, sizeof target) < 0 &&
		error_is_denial(-errno);
	return CAUSE_UNKNOWN;
}

static int read_cause(struct thread_reader *reader, struct thread_wait *thread)
{
	const int cause = wchan_read(reader->proc_fd, reader->pid, thread->tid, thread->wchan);
	struct task_stat stat;

	if (error_is_shortage(cause) || (cause > CAUSE_NONE && cause != CAUSE_OTHER &&
					 wait_cause_kind((enum wait_cause)cause) != WAIT_STOPPED))
		return cause;

	const int result = read_small(reader, thread->tid, "stat");
	if (result < 0 || !stat_parse(buffer_span(&reader->text), &stat))
		return result < 0 ? result : -ESRCH;
	switch (stat.state) {
	case 'R':
		return CAUSE_NONE;
	case 'T':
		reader->reading->is_suspended = is_shell_job(&stat);
		return CAUSE_STOPPED;
	case 't':
		return CAUSE_TRACED;
	case 'Z':
	case 'X':
		return -ESRCH;
	default:
		return cause > CAUSE_NONE ? cause : explain_silence(reader, thread);
	}
}

static bool is_settled(const struct wait_reading *reading, const struct thread_wait *thread)
{
	return thread->cause != CAUSE_NONE &&
	       (thread->cause != CAUSE_UNKNOWN || reading->is_denied);
}

/* `thread` comes as it was at the reading before, or as zeros. */
static int read_thread(struct thread_reader *reader, struct thread_wait *thread)
{
	struct wait_reading *reading = reader->reading;
	struct schedstat times = { 0 };
	const bool has_times = read_small(reader, thread->tid, "schedstat") == 0 &&
			       schedstat_parse(buffer_span(&reader->text), &times);
	const bool has_slept = has_times && thread->since_ns && times.run_ns == thread->run_ns;

	reading->has_times |= has_times;
	thread->ran_ns = reading->wall_ns ? MAX(times.run_ns - thread->run_ns, 0) : 0;
	thread->queued_ns = reading->wall_ns ? MAX(times.wait_ns - thread->runnable_ns, 0) : 0;
	thread->run_ns = times.run_ns;
	thread->runnable_ns = times.wait_ns;
	thread->cause_before = thread->cause;
	if (thread->ran_ns)
		thread->active_ns = reading->read_ns;

	/* In state D, a thread can be frozen or thawed without running. */
	const int cause = has_slept && is_settled(reading, thread) && thread->cause != CAUSE_FROZEN
				  ? (int)thread->cause
				  : read_cause(reader, thread);
	if (cause < 0)
		return cause;
	thread->cause = (enum wait_cause)cause;
	thread->is_still =
		has_slept && cause != CAUSE_NONE && thread->cause == thread->cause_before;
	if (!thread->is_still)
		thread->since_ns = reading->read_ns;
	if (cause != CAUSE_NONE && cause != CAUSE_UNKNOWN)
		thread->last_sleep = thread->cause;
	return 0;
}

/* Waits that are read one after another can feign a cycle, unless none of them has ended. */
static bool is_in_cycle(const struct wait_reading *reading, const struct thread_wait *first)
{
	const struct thread_wait *thread = first;

	for (int step = 0; step < LONGEST_MUTEX_CYCLE; step++) {
		if (!thread || !thread->is_still || !thread->call.is_endless)
			return false;
		thread = wait_reading_find(reading, thread->call.awaited);
		if (thread == first)
			return true;
	}
	return false;
}

static void mark_deadlocks(struct wait_reading *reading)
{
	for (size_t i = 0; i < reading->threads.count; i++)
		reading->threads.items[i].is_deadlocked =
			is_in_cycle(reading, &reading->threads.items[i]);
}

static void begin(struct wait_reading *reading, int64_t now_ns)
{
	reading->wall_ns = reading->read_ns ? MAX(now_ns - reading->read_ns, 0) : 0;
	reading->read_ns = MAX(now_ns, reading->read_ns);
}

static int read_threads(struct thread_reader *reader, const int_array *tids)
{
	thread_wait_array threads = { malloc(tids->count * sizeof(struct thread_wait)), 0,
				      tids->count };
	int result = 0;

	if (!threads.items)
		return -ENOMEM;
	for (size_t i = 0; i < tids->count && !error_is_shortage(result); i++) {
		const struct thread_wait *known =
			wait_reading_find(reader->reading, tids->items[i]);
		struct thread_wait *thread = &threads.items[threads.count];

		*thread = known ? *known : (struct thread_wait){ .tid = tids->items[i] };
		result = read_thread(reader, thread);
		threads.count += result == 0;
	}
	free(reader->reading->threads.items);
	reader->reading->threads = threads;
	return threads.count && !error_is_shortage(result) ? 0 : result;
}

int wait_reading_renew(struct wait_reading *reading, int proc_fd, pid_t pid,
		       struct call_policy *policy, int64_t now_ns)
{
	struct thread_reader reader = { reading, proc_fd, pid, policy, .may_read_memory = false };
	int_array tids = { 0 };
	int result = dir_list_numbers(proc_fd, proc_path(pid, 0, "task").text, &tids);

	begin(reading, now_ns);
	reading->is_suspended &=
		reading->threads.count && reading->threads.items[0].cause == CAUSE_STOPPED;
	if (result == 0)
		result = tids.count ? read_threads(&reader, &tids) : -ESRCH;
	if (result == 0) {
		inspect_calls(&reader);
		mark_deadlocks(reading);
	}
	buffer_free(&reader.text);
	free(tids.items);
	return result;
}

void wait_reading_repeat(struct wait_reading *reading, int64_t now_ns)
{
	begin(reading, now_ns);
	for (size_t i = 0; i < reading->threads.count; i++) {
		struct thread_wait *thread = &reading->threads.items[i];

		thread->ran_ns = thread->queued_ns = 0;
		thread->cause_before = thread->cause;
		thread->is_still = true;
	}
	mark_deadlocks(reading);
}

void wait_reading_backdate(struct wait_reading *reading, int64_t cpu_ns, int64_t since_ns)
{
	for (size_t i = 0; i < reading->threads.count; i++)
		cpu_ns -= reading->threads.items[i].run_ns;
	if (!reading->has_times || cpu_ns < 0) /* it has run since the clock was read */
		return;
	for (size_t i = 0; i < reading->threads.count; i++) {
		struct thread_wait *thread = &reading->threads.items[i];

		thread->is_still = thread->cause != CAUSE_NONE;
		thread->since_ns = since_ns;
	}
	mark_deadlocks(reading);
}

bool wait_reading_is_settled(const struct wait_reading *reading)
{
	for (size_t i = 0; i < reading->threads.count; i++)
		if (!is_settled(reading, &reading->threads.items[i]))
			return false;
	return reading->threads.count > 0 && (reading->was_inspected || !reading->is_thorough);
}
