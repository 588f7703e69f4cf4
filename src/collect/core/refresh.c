#include "refresh.h"

#include <errno.h>
#include <string.h>

#include "proc_files.h"
#include "proctop/base/clock.h"
#include "thread_list.h"

/* Why a process is being read. */
struct occasion {
	bool has_run;
	bool reads_stat; /* and the other files that can change while it sleeps */
	bool is_routine; /* it merely ran: the demand does not name it, and its turn has not come */
	bool is_followed; /* the demand has it read at every sample */
	int64_t cpu_ns;	  /* negative where unknown */
	int64_t cpu_read_ns;
};

int64_t process_cpu_ns(const struct collector *collector, pid_t pid)
{
	/* The id that clock_getcpuclockid(3) gives, without its probing system call. */
	const clockid_t clock = (clockid_t)(~(unsigned)pid << 3 | 2);

	return collector->is_local ? clock_read_ns(clock) : -ENOTSUP;
}

/* Idle processes are spread over the period, so that each sample reads a similar share. */
static int64_t next_due_ns(const struct collector *collector, const struct proc_entry *proc)
{
	const int64_t period_ns =
		MAX(oldest_sleeper_ns(&collector->demand) - 2 * collector->demand.delay_ns, 1);
	const int64_t phase_ns =
		(int64_t)((uint32_t)proc->pid * UINT64_C(2654435761) % 1024) * (period_ns / 1024);

	return collector->sample_ns + period_ns - (collector->sample_ns + phase_ns) % period_ns;
}

/* Once the main thread has exited, `stat` says zombie and no memory; a live thread knows better. */
static void follow_live_thread(struct collector *collector, struct proc_entry *proc)
{
	struct task *draft = &collector->pass.process;
	const int_array *tids = &collector->pass.tids;

	proc->live_tid = 0;
	if (draft->fields[FIELD_STATE] != 'Z' || draft->fields[FIELD_THREADS] < 2 ||
	    thread_list_ids(collector, proc) < 0)
		return;
	for (size_t i = 0; i < tids->count && !proc->live_tid; i++) {
		struct task_stat stat;
		struct task live;

		if (proc_file_read_stat(collector, proc, tids->items[i], &stat) < 0 ||
		    stat.state == 'Z')
			continue;
		proc->live_tid = tids->items[i];
		task_init(&live, draft->id);
		stat_store(&stat, collector->units, &live);
		task_set(draft, FIELD_STATE, live.fields[FIELD_STATE]);
		task_set(draft, FIELD_RSS, live.fields[FIELD_RSS]);
		task_set(draft, FIELD_VSIZE, live.fields[FIELD_VSIZE]);
		task_set(draft, FIELD_THREADS, draft->fields[FIELD_THREADS] - 1);
	}
}

static void start_afresh(struct collector *collector, struct proc_entry *proc, struct task_id id)
{
	/* This may be the retry of a first read that hung, which must not hang again. */
	const proc_file_set stuck = proc->task ? 0 : proc->stuck;

	proc_table_remove(&collector->proc_table, proc);
	proc->stuck = stuck;
	proc->is_newcomer = collector->sample > 2; /* the first report takes two */
	task_clear(&collector->pass.process);
	task_init(&collector->pass.process, id);
	task_set(&collector->pass.process, FIELD_CPU_CHILDREN, 0);
}

static void note_parent(struct collector *collector, struct proc_entry *proc)
{
	const struct task *draft = &collector->pass.process;
	const int64_t ppid = draft->fields[FIELD_PPID];
	struct proc_entry *parent = proc->task && proc->task->fields[FIELD_PPID] == ppid
					    ? NULL
					    : proc_table_find(&collector->proc_table, (pid_t)ppid);

	if (parent)
		parent->is_parent = true;
	proc->is_parent |= draft->fields[FIELD_REAPED_FAULTS] || draft->fields[FIELD_REAPED_TIME];
}

/* A first child that came and went in an earlier interval must not count for this one. */
static void pass_over_old_children(struct proc_entry *proc, const struct task *draft,
				   const struct occasion *occasion)
{
	if (proc->unread_run_ns > MAX(occasion->cpu_ns - draft->fields[FIELD_CPU_TIME], 0))
		proc->credited_reaped_ns = draft->fields[FIELD_REAPED_TIME];
	proc->unread_run_ns = 0;
}

static void note_events(struct collector *collector, const struct proc_entry *proc)
{
	const struct task *draft = &collector->pass.process;
	const bool was_zombie = proc->task && proc->task->fields[FIELD_STATE] == 'Z';

	if (draft->fields[FIELD_STATE] == 'Z' && !was_zombie && proc->is_parent &&
	    collector->pass.stage == STAGE_PROCESSES &&
	    !ARRAY_PUSH(&collector->pass.exited, proc->pid))
		collector_check(collector, -ENOMEM);
	if (draft->fields[FIELD_REAPED_TIME] != proc->credited_reaped_ns &&
	    !ARRAY_PUSH(&collector->pass.reapers, proc->pid))
		collector_check(collector, -ENOMEM);
}

/* Another CPU's clock moves only at its ticks, so it misses a task that has just woken there. */
static bool has_just_run(const struct task_stat *stat, const struct task *draft)
{
	return stat->state == 'R' || stat_reaped_faults(stat) != draft->fields[FIELD_REAPED_FAULTS];
}

/* Only `stat` decides whether a process exists, and which one it is. */
static int read_identity(struct collector *collector, struct proc_entry *proc,
			 struct occasion *occasion)
{
	struct task *draft = &collector->pass.process;
	struct task_stat stat;
	const int result = proc_file_read_stat(collector, proc, 0, &stat);

	if (result == -EWOULDBLOCK) {
		/* The row stays, with what was last known and whatever the CPU clock still tells.
		 */
		proc_file_block_stat(draft);
		if (!draft->exact_cpu)
			draft->status[FROM_CLOCK] = STATUS_BLOCKED;
		return 0;
	}
	if (result < 0)
		return result;

	const struct task_id id = { proc->pid, 0,
				    ticks_to_ns(stat.at[STAT_STARTTIME], collector->units) };
	if (!proc->task || !task_id_equal(id, draft->id)) {
		if (!occasion->cpu_read_ns) /* between samples: the next one will meet it */
			return -ESRCH;
		start_afresh(collector, proc, id);
		occasion->has_run = true;
	}
	occasion->has_run |= occasion->cpu_read_ns && has_just_run(&stat, draft);
	proc_file_store_stat(collector, &stat, draft);
	if (proc->task && proc->task->texts[TEXT_NAME] &&
	    proc->task->texts[TEXT_NAME] != draft->texts[TEXT_NAME])
		proc_files_forget(draft, PROC_FILE(FROM_CMDLINE)); /* probably an exec */
	follow_live_thread(collector, proc);
	note_parent(collector, proc);
	if (proc->unread_run_ns)
		pass_over_old_children(proc, draft, occasion);
	note_events(collector, proc);
	return 0;
}

static void store_cpu_time(struct task *draft, const struct occasion *occasion)
{
	draft->exact_cpu = occasion->cpu_ns >= 0;
	if (draft->exact_cpu) {
		task_set(draft, FIELD_CPU_TIME, occasion->cpu_ns);
		task_set_status(draft, FROM_CLOCK, STATUS_OK, occasion->cpu_read_ns);
	} else {
		proc_file_store_ticks(draft);
	}
}

/* Resident and swapped memory cannot change without a change in one of these. */
static uint32_t memory_mark(const struct task *draft)
{
	static const enum field fields[] = { FIELD_RSS, FIELD_VSIZE, FIELD_MINOR_FAULTS,
					     FIELD_MAJOR_FAULTS };
	uint64_t mark = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		mark = hash_mix(mark, (uint64_t)draft->fields[fields[i]]);
	return (uint32_t)(mark >> 32);
}

/* Forgets what can change during sleep. Returns whether the memory figures still hold. */
static bool forget_drifting(struct collector *collector, struct proc_entry *proc, bool is_routine)
{
	struct task *draft = &collector->pass.process;
	const uint32_t mark = memory_mark(draft);
	const bool is_steady = is_routine && proc->task && mark == proc->memory_mark;

	if (proc->task && mark != proc->memory_mark)
		proc->steady_from_ns = collector->sample_ns + OLDEST_VALUE_NS;
	proc->memory_mark = mark;
	proc_files_forget(draft, proc_files_with(REFRESH_WITH_STAT) |
					 (is_steady ? 0 : proc_files_with(REFRESH_WITH_MEMORY)));
	if (is_steady) /* statm's figure is finer than that of stat */
		draft->fields[FIELD_RSS] = proc->task->fields[FIELD_RSS];
	return is_steady;
}

static void forget_after_running(struct task *draft, proc_file_set spared)
{
	proc_files_forget(draft, proc_files_with(REFRESH_AFTER_RUNNING) & ~spared);
	if (draft->status[FROM_CMDLINE] < STATUS_PENDING)
		draft->command_is_due = true;
}

static int fill_draft(struct collector *collector, struct proc_entry *proc, proc_file_set wanted,
		      struct occasion occasion)
{
	struct task *draft = &collector->pass.process;
	const uint32_t mark_before = proc->memory_mark;
	proc_file_set spared = 0;

	if (occasion.reads_stat) {
		const int result = read_identity(collector, proc, &occasion);

		if (result < 0)
			return result;
		if (forget_drifting(collector, proc, occasion.is_routine))
			spared = PROC_FILE(FROM_OWNER) & ~wanted;
		else if (proc->owner_is_due)
			proc_files_forget(draft, PROC_FILE(FROM_OWNER));
		proc->owner_is_due = spared;
		draft->is_followed = occasion.is_followed;
		if (wanted & proc_files_with(REFRESH_SELDOM) &&
		    collector->sample_ns >= proc->seldom_due_ns) {
			proc_files_forget(draft, proc_files_with(REFRESH_SELDOM));
			proc->seldom_due_ns = collector->sample_ns + OLDEST_VALUE_NS;
		}
	}
	if (occasion.has_run) {
		store_cpu_time(draft, &occasion);
		draft->read_ns[FROM_STAT] =
			proc_file_time_ns(collector, draft, draft->read_ns[FROM_STAT]);
		forget_after_running(draft, spared);
	}

	const int result = proc_files_read(collector, proc, wanted | PROC_FILE(FROM_OWNER), draft);
	if (result < 0)
		return result;
	/* The kernel's count of RSS can lag for as long as the process sleeps; smaps has corrected
	 * it. */
	if (proc->task && proc->memory_mark == mark_before &&
	    draft->fields[FIELD_RSS] < task_field(draft, FIELD_PSS))
		draft->fields[FIELD_RSS] = proc->task->fields[FIELD_RSS];
	if (!(wanted & PROC_FILE(FROM_THREADS))) {
		task_list_drop(draft->threads);
		draft->threads = NULL;
		return 0;
	}
	return thread_list_refresh(collector, proc, occasion.has_run);
}

static void read_process(struct collector *collector, struct proc_entry *proc, proc_file_set wanted,
			 struct occasion occasion)
{
	struct task *draft = &collector->pass.process;

	if (proc->task)
		task_copy(draft, proc->task);
	else
		task_init(draft, (struct task_id){ .pid = proc->pid });

	const int result = fill_draft(collector, proc, wanted, occasion);
	if (result < 0) {
		task_clear(draft);
		if (collector_check(collector, result) != collector->failure)
			proc_table_remove(&collector->proc_table, proc);
		return;
	}
	if (occasion.reads_stat) {
		proc->stat_sample = collector->sample;
		proc->due_ns = next_due_ns(collector, proc);
	}
	collector_commit(collector, proc, draft);
	proc->has_threads = proc->task && proc->task->threads;
	proc->lacks_clock = proc->task && !proc->task->exact_cpu;
	if (proc->task)
		collector_show_process(collector, proc->task);
}

/* A task in R or D can change state without getting any CPU time. */
static bool is_unsettled(const struct task *task)
{
	return task->fields[FIELD_STATE] == 'R' || task->fields[FIELD_STATE] == 'D' ||
	       task->status[FROM_STAT] != STATUS_OK;
}

static bool is_followed(const struct collector *collector, const struct task *task,
			const struct want *named)
{
	return (named && named->urgency >= URGENCY_VISIBLE) ||
	       (collector->demand.of_all & PROC_FILE(FROM_SLEEPERS) && task &&
		task_has_memory(task));
}

/* Whether the consumer can do without the files of a process that has barely run. */
static bool takes_clocks_only(const struct collector *collector, const struct want *named)
{
	const proc_file_set harmless = PROC_FILE(FROM_JOB) | PROC_FILE(FROM_USER_NAMES) |
				       PROC_FILE(FROM_GPUS) | PROC_FILE(FROM_CLOCK);

	return !named && (collector->demand.of_all & ~harmless) == PROC_FILE(FROM_CLOCKS_ONLY);
}

/* Between samples, a process is read if it has just come into sight, or its `stat` is needed. */
static struct occasion amend_occasion(const struct collector *collector,
				      const struct proc_entry *proc, const struct want *named)
{
	struct occasion occasion = { .cpu_ns = -1,
				     .is_followed = is_followed(collector, proc->task, named) };

	occasion.reads_stat = (occasion.is_followed &&
			       (proc->stat_sample != collector->sample ||
				task_memory_is_stale(proc->task, collector->sample_ns))) ||
			      (proc->unread_run_ns && !takes_clocks_only(collector, named));
	return occasion;
}

static struct occasion sample_occasion(const struct collector *collector,
				       const struct proc_entry *proc, const struct want *named,
				       int64_t cpu_ns)
{
	const struct task *task = proc->task;
	struct occasion occasion = { .cpu_ns = cpu_ns };

	occasion.has_run = !task || !task->exact_cpu || occasion.cpu_ns < 0 ||
			   occasion.cpu_ns != task->fields[FIELD_CPU_TIME];
	occasion.is_followed = is_followed(collector, task, named);
	occasion.reads_stat = occasion.has_run || occasion.is_followed || task->is_followed ||
			      is_unsettled(task) || proc->unread_run_ns ||
			      collector->sample_ns >= proc->due_ns;
	occasion.is_routine = occasion.has_run && occasion.cpu_ns >= 0 &&
			      collector->sample_ns < proc->due_ns && !named;
	if (occasion.reads_stat)
		occasion.cpu_read_ns = collector->now_ns();
	return occasion;
}

/*
 * A daemon that polls runs for microseconds in every interval. It is read once that has added up,
 * in its turn, or as soon as it stops: it may then be a zombie, stopped or stuck. A parent is
 * always read, as it takes over its children's CPU time at once.
 */
static bool only_polls(const struct collector *collector, const struct proc_entry *proc,
		       const struct occasion *occasion)
{
	const struct task *task = proc->task;

	if (!occasion->is_routine || !proc->run_ns || proc->is_parent || !task ||
	    collector->sample_ns < proc->steady_from_ns)
		return false;

	const int64_t run_ns = occasion->cpu_ns - task->fields[FIELD_CPU_TIME];
	return run_ns > 0 && proc->unread_run_ns + run_ns < BRIEF_RUN_NS && task->exact_cpu &&
	       !task->is_followed && !task->threads && !is_unsettled(task);
}

static void store_only_clock(struct collector *collector, struct proc_entry *proc,
			     const struct occasion *occasion)
{
	if (collector_check(collector, task_unshare(&proc->task)) < 0)
		return;
	proc->unread_run_ns += occasion->cpu_ns - proc->task->fields[FIELD_CPU_TIME];
	proc->owner_is_due = true;
	store_cpu_time(proc->task, occasion);
	forget_after_running(proc->task, PROC_FILE(FROM_OWNER));
}

static bool lacks_something(const struct collector *collector, const struct task *task,
			    struct want want)
{
	/* Which of its threads are in sight may have changed. */
	if (want.proc_files & PROC_FILE(FROM_THREADS) &&
	    (!task->threads || want.urgency >= URGENCY_VISIBLE))
		return true;
	return proc_files_missing(task, want.proc_files) ||
	       thread_list_lacks_something(collector, task);
}

static void note_run(struct proc_entry *proc, int64_t cpu_ns)
{
	const bool is_exact = proc->task && proc->cpu_ns > 0 && cpu_ns >= proc->cpu_ns &&
			      proc->task->fields[FIELD_REAPED_TIME] == proc->credited_reaped_ns;

	proc->run_ns = is_exact ? (int32_t)MIN(cpu_ns - proc->cpu_ns, BRIEF_RUN_NS) : BRIEF_RUN_NS;
	proc->cpu_ns = cpu_ns;
}

static void refresh_awake(struct collector *collector, struct proc_entry *proc,
			  const struct want *named, int64_t cpu_ns)
{
	const bool is_sample = collector->pass.kind == PASS_SAMPLE;
	const struct occasion occasion = is_sample ? sample_occasion(collector, proc, named, cpu_ns)
						   : amend_occasion(collector, proc, named);
	struct want want = named ? *named : (struct want){ .pid = proc->pid };

	want.proc_files |= collector->demand.of_all;
	proc->is_at_rest = false;
	cached_fds_expire(&collector->proc_table.fd_cache, &proc->cached);
	if (takes_clocks_only(collector, named) && only_polls(collector, proc, &occasion))
		store_only_clock(collector, proc, &occasion);
	else if (occasion.reads_stat || lacks_something(collector, proc->task, want))
		read_process(collector, proc, want.proc_files, occasion);
	else
		proc->is_at_rest = is_sample && !proc->cached.samples_read;
	if (is_sample)
		note_run(proc, cpu_ns);
}

void refresh_process(struct collector *collector, struct proc_entry *proc, const struct want *named)
{
	if (collector->pass.kind != PASS_SAMPLE) {
		if (proc->task)
			refresh_awake(collector, proc, named, -1);
		return;
	}

	/* Most processes end here, and their records are not even loaded. */
	const int64_t cpu_ns = process_cpu_ns(collector, proc->pid);
	if (!proc->is_at_rest || cpu_ns != proc->cpu_ns || named ||
	    collector->sample_ns >= proc->due_ns || collector->pass.asks_for_more)
		refresh_awake(collector, proc, named, cpu_ns);
}

void refresh_orphan(struct collector *collector, struct proc_entry *proc)
{
	proc->is_at_rest = false;
	read_process(collector, proc, collector_want(collector, proc->pid, 0).proc_files,
		     (struct occasion){ .reads_stat = true,
					.is_followed = proc->task->is_followed,
					.cpu_ns = -1 });
}
