#include "ended_list.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "proctop/base/clock.h"

enum {
	FLAG_EXITING = 0x4,
	FLAG_KERNEL_THREAD = 0x00200000,
	KTHREADD = 2,
};

/* Start times are in ticks, rounded down. */
#define START_STEP_NS (10 * NS_PER_MS)

static int compare_entries(const void *left, const void *right)
{
	const struct task *a = ((const struct ended_entry *)left)->record;
	const struct task *b = ((const struct ended_entry *)right)->record;

	return a->id.pid != b->id.pid ? COMPARE(a->id.pid, b->id.pid)
				      : COMPARE(a->id.start_ns, b->id.start_ns);
}

static int compare_to_entry(const void *pid, const void *entry)
{
	return COMPARE(*(const pid_t *)pid, ((const struct ended_entry *)entry)->record->id.pid);
}

void ended_entries_sort(ended_entries *entries)
{
	ARRAY_SORT(entries, compare_entries);
}

struct ended_entry *ended_entries_find(const ended_entries *entries, size_t count, pid_t pid)
{
	return pid ? array_find(&pid, entries->items, count, sizeof *entries->items,
				compare_to_entry)
		   : NULL;
}

static int64_t wall_time_of(const struct snapshot *now, const struct process_exit *exit)
{
	return now->wall_ns + (exit->end_ns - now->boot_ns);
}

/* The draft has what its last sample showed, if any. Returns how much more the total is. */
static int64_t raise_to(struct task *draft, enum field field, int64_t total)
{
	const int64_t shown = task_field(draft, field);

	task_set(draft, field, MAX(total, shown));
	return MAX(total - shown, 0);
}

/* `may_name` is false where no sample has shown what part of its use is old. */
static void take_io(struct task *draft, const struct process_exit *exit, bool is_whole,
		    bool may_name)
{
	draft->status[FROM_STATUS] = STATUS_OK;
	raise_to(draft, FIELD_RSS_PEAK, exit->rss_peak);
	draft->status[FROM_IO] = is_whole && !exit->lacks_threads ? STATUS_OK : STATUS_PARTIAL;
	for (unsigned i = 0; i < IO_COUNTER_COUNT; i++) {
		const int64_t more = raise_to(draft, FIELD_READ_TOTAL + i, exit->io[i]);

		if (may_name && more)
			task_set(draft, FIELD_NAMED_READ + i, more);
	}
}

static void take_exit(struct task *draft, const struct process_exit *exit, bool is_whole,
		      bool is_zombie)
{
	const bool was_seen = bits_has(draft->known, FIELD_CPU_TIME);
	const bool had_io = status_is_known(draft->status[FROM_IO]);
	const int64_t more = raise_to(draft, FIELD_CPU_TIME, MAX(exit->cpu_ns, exit->group_cpu_ns));

	if (!is_zombie) {
		draft->status[FROM_CLOCK] = is_whole ? STATUS_OK : STATUS_PARTIAL;
		task_set(draft, FIELD_NAMED_CPU, more);
	}
	task_set(draft, FIELD_PPID, exit->ppid);
	task_set(draft, FIELD_ANCESTOR, exit->ancestor);
	if (!exit->has_status)
		return;
	draft->status[FROM_EXIT] = STATUS_OK;
	task_set(draft, FIELD_WAIT_STATUS, exit->wait_status);
	task_set(draft, FIELD_USER_TIME, exit->user_ns);
	task_set(draft, FIELD_SYSTEM_TIME, exit->system_ns);
	if (exit->rss_peak)
		take_io(draft, exit, is_whole, !is_zombie && (had_io || !was_seen));
}

static void take_name_and_user(struct task *draft, const struct process_exit *exit)
{
	text_update(&draft->texts[TEXT_NAME], span_of(exit->name));
	text_assign(&draft->texts[TEXT_COMMAND], NULL);
	draft->status[FROM_CMDLINE] = STATUS_UNSUPPORTED;
	if (exit->has_status) {
		draft->status[FROM_OWNER] = STATUS_OK;
		task_set(draft, FIELD_UID, exit->uid);
	}
}

static void complete(struct ended_round *round, struct ended_entry *entry,
		     const struct process_exit *exit)
{
	const struct task *last = task_list_find_id(round->before->processes, entry->record->id);
	const bool is_whole = !exit->may_be_thread || (last && last->fields[FIELD_THREADS] == 1);
	struct task draft;

	task_copy(&draft, entry->record);
	/* It has called exec since. The names of the kernel's workers are longer in /proc. */
	if (exit->name[0] && !task_is_kernel_thread(&draft) &&
	    strcmp(text_chars(draft.texts[TEXT_NAME]), exit->name) != 0)
		take_name_and_user(&draft, exit);
	task_set(&draft, FIELD_END_TIME, wall_time_of(round->now, exit) / NS_PER_MS);
	task_set(&draft, FIELD_ELAPSED, exit->elapsed_ns / NS_PER_US);
	draft.fields[FIELD_END_SLACK] = 0;
	bits_put(draft.known, FIELD_END_SLACK, false);
	take_exit(&draft, exit, is_whole, entry->is_zombie);
	draft.fields[FIELD_NAMED_CPU] += entry->unshown_ns;
	round->lost += task_commit(&entry->record, &draft) < 0;
	task_clear(&draft);
	entry->is_told = true;
}

/* Only the first `seen` entries are of processes that a sample has seen. */
static const struct task *find_ancestor(const struct ended_round *round, size_t seen, pid_t pid)
{
	const struct ended_entry *ended = ended_entries_find(round->entries, seen, pid);

	return ended ? ended->record : task_list_find(round->now->processes, pid, 0);
}

/* These are in no job themselves, so they say nothing about their children's. */
static bool starts_jobs(const struct task *process)
{
	const struct span name = span_of(text_chars(process->texts[TEXT_NAME]));

	return span_is(name, "slurmstepd") || span_is(name, "slurmd");
}

static void take_ancestor(struct task *draft, const struct task *ancestor)
{
	if (!starts_jobs(ancestor))
		ended_take_owner(draft, ancestor);
	if (ancestor->id.pid == KTHREADD && task_is_kernel_thread(ancestor) &&
	    !task_field(draft, FIELD_RSS_PEAK))
		task_set(draft, FIELD_FLAGS, FLAG_KERNEL_THREAD);
}

static void add_unseen(struct ended_round *round, size_t seen, const struct process_exit *exit)
{
	const struct task *ancestor = find_ancestor(round, seen, exit->ancestor);
	const int64_t start_ns = MAX(exit->end_ns - exit->elapsed_ns, 0);
	struct ended_entry entry = { .is_told = true };
	struct task draft;

	ended_init(&draft, (struct task_id){ exit->pid, 0, start_ns - start_ns % START_STEP_NS },
		   wall_time_of(round->now, exit), exit->elapsed_ns);
	draft.status[FROM_EXIT] = draft.status[FROM_STATUS] = draft.status[FROM_IO] =
		(uint8_t)round->untold;
	if (exit->count > 1)
		task_set(&draft, FIELD_ENDED_COUNT, exit->count);
	take_exit(&draft, exit, true, false);
	if (ancestor)
		take_ancestor(&draft, ancestor);
	take_name_and_user(&draft, exit);
	if (task_commit(&entry.record, &draft) < 0 || !ARRAY_PUSH(round->entries, entry)) {
		task_drop(entry.record);
		round->lost += exit->count;
	}
	task_clear(&draft);
}

enum fate {
	FATE_DONE,
	FATE_HELD, /* until /proc agrees that it has ended */
	FATE_UNSEEN,
};

static enum fate match(struct ended_round *round, const struct process_exit *exit)
{
	struct ended_entry *entry =
		ended_entries_find(round->entries, round->entries->count, exit->pid);
	const struct task *listed = task_list_find(round->now->processes, exit->pid, 0);

	if (entry && !entry->is_told && entry->record->id.start_ns <= exit->end_ns) {
		complete(round, entry, exit);
		return FATE_DONE;
	}
	if (listed && listed->id.start_ns <= exit->end_ns && !process_is_dead(listed)) {
		/* Perf also lets go of a process at a setuid exec, and a main thread can leave
		 * early. */
		const bool is_ending = listed->fields[FIELD_FLAGS] & FLAG_EXITING &&
				       !(exit->may_be_thread && !exit->wait_status);

		return is_ending || exit->end_ns >= round->now->boot_ns ? FATE_HELD : FATE_DONE;
	}
	return exit->may_be_thread ? FATE_DONE : FATE_UNSEEN;
}

/* It, or its parent, may have started after /proc was listed, and be in the next sample. */
static bool is_too_new(const struct ended_round *round, const struct process_exit *exit)
{
	return exit->pid && exit->end_ns >= round->now->boot_ns &&
	       (!find_ancestor(round, round->entries->count, exit->ancestor) ||
		kill(exit->pid, 0) == 0 || errno != ESRCH);
}

static void swap(struct process_exit *a, struct process_exit *b)
{
	const struct process_exit first = *a;

	*a = *b;
	*b = first;
}

void ended_take_log(struct ended_round *round, struct exit_log *log)
{
	struct process_exit *exits = log->ended.items;
	const size_t seen = round->entries->count;
	size_t count = 0;
	size_t held = 0;

	if (!log->ended.count)
		return;
	for (size_t i = 0; i < log->ended.count; i++) {
		const enum fate fate = match(round, &exits[i]);

		if (fate != FATE_DONE)
			exits[count++] = exits[i];
		if (fate == FATE_HELD)
			swap(&exits[held++], &exits[count - 1]);
	}
	exits_skip_unseen(exits + held, count - held);
	for (size_t i = held; i < count; i++)
		if (is_too_new(round, &exits[i]))
			swap(&exits[held++], &exits[i]);
	count = held + exits_condense(exits + held, count - held);
	for (size_t i = held; i < count; i++)
		add_unseen(round, seen, &exits[i]);
	log->condensed = log->ended.count = held;
}

/* Where memory runs out, the record stays as it was. */
static void amend_record(struct task **record, const struct snapshot *now)
{
	const struct task *ancestor =
		task_list_find(now->processes, (pid_t)task_field(*record, FIELD_ANCESTOR), 0);
	struct task draft;

	if (!ancestor || starts_jobs(ancestor) ||
	    ((*record)->status[FROM_JOB] != STATUS_UNRECORDED &&
	     (*record)->status[FROM_CGROUP] != STATUS_UNRECORDED))
		return;
	task_copy(&draft, *record);
	ended_take_owner(&draft, ancestor);
	task_commit(record, &draft);
	task_clear(&draft);
}

struct task_list *ended_amend(struct task_list *ended, const struct snapshot *now)
{
	struct task_list *amended = ended ? task_list_new(ended->count) : NULL;
	bool has_changed = false;

	for (size_t i = 0; amended && i < ended->count; i++) {
		amended->tasks[amended->count++] = task_hold(ended->tasks[i]);
		amend_record(&amended->tasks[i], now);
		has_changed |= amended->tasks[i] != ended->tasks[i];
	}
	if (has_changed)
		return amended;
	task_list_drop(amended);
	return task_list_hold(ended);
}
