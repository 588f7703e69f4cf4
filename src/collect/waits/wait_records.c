/* From a watched process to the records of the snapshot. */
#include <errno.h>
#include <stdlib.h>

#include "proctop/base/clock.h"
#include "watched.h"

/* A lock changes hands without waking all its waiters. */
#define LOCK_DESCRIPTION_LIFE_NS (DESCRIPTION_LIFE_NS / 2)

static struct wait_description describe(const struct watched *watched, struct describer *describer,
					struct proc_entry *proc, struct thread_wait *thread)
{
	struct wait_description found = wait_describe((struct wait_inquiry){
		describer, proc, &watched->reading, thread, .is_in_sight = watched->is_in_sight });

	if (thread->cause != CAUSE_NONE &&
	    (!found.is_pending || found.kind != wait_cause_kind(thread->cause))) {
		thread->described_cause = thread->cause;
		thread->described_kind = found.kind;
	}
	if (found.is_pending && !found.blocker)
		found.flags |= WAIT_IS_PENDING;
	return found;
}

static bool is_told(const struct watched *watched)
{
	if (watched->level != WATCH_LOCKS || watched->status != STATUS_OK)
		return watched->level > WATCH_LOCKS;

	return is_lock_or_futex((int)wait_reading_lead(&watched->reading, watched->id.pid)->cause);
}

/* Another thread could free what the blocker waits for, unless it only waits for the first. */
static bool has_no_free_thread(const struct wait_reading *reading, const struct thread_wait *lead)
{
	for (size_t i = 0; i < reading->threads.count; i++) {
		const struct thread_wait *thread = &reading->threads.items[i];

		if (thread != lead &&
		    !(thread->is_still && thread->cause == CAUSE_FUTEX &&
		      (thread->call.kind == CALL_UNKNOWN || thread->call.is_endless)))
			return false;
	}
	return true;
}

static bool blocker_has_ended(const struct watched *watched, const struct provider_context *context)
{
	const struct proc_entry *proc = proc_table_find(context->procs, watched->blocker);

	return watched->blocker && !wait_reading_find(&watched->reading, watched->blocker) &&
	       !(proc && proc->task && task_has_memory(proc->task));
}

void watched_describe(struct watched *watched, struct describer *describer, struct proc_entry *proc)
{
	struct provider_context *context = describer->context;

	if (watched->status != STATUS_OK || !is_told(watched)) {
		watched->blocker = 0;
		watched->described_until_ns = 0;
		return;
	}
	if (context->sample_ns < watched->described_until_ns &&
	    !blocker_has_ended(watched, context))
		return;

	struct thread_wait *lead = wait_reading_lead(&watched->reading, watched->id.pid);
	const struct wait_description found = describe(watched, describer, proc, lead);

	watched->described_until_ns =
		found.is_pending
			? 0
			: context->sample_ns + (found.kind == WAIT_LOCK ? LOCK_DESCRIPTION_LIFE_NS
									: DESCRIPTION_LIFE_NS);
	/* While the same wait is looked up again, what was known of it stands. */
	if (found.is_pending && watched->blocker && watched->since_ns == lead->since_ns &&
	    !blocker_has_ended(watched, context))
		return;
	watched->since_ns = lead->since_ns;
	watched->kind = found.kind;
	watched->flags = found.flags;
	watched->blocker = found.blocker;
	watched->is_bound = found.is_bound && has_no_free_thread(&watched->reading, lead);
	watched->is_changed = true;
	context_check(context, text_update(&watched->words, span_of(found.words)));
}

/* One task's wait, as its record has it. */
struct wait_record {
	enum wait_kind kind;
	unsigned flags;
	pid_t blocker;
	pid_t root;
	int64_t since_ns;
	const char *words;
};

static void set_unless_zero(struct task *draft, enum field field, int64_t number)
{
	task_set(draft, field, number);
	bits_put(draft->known, field, number != 0);
}

static int store_wait(const struct watched *watched, struct wait_record wait, struct task *draft)
{
	char words[sizeof((struct wait_description *)0)->words + 16];

	if (wait.kind == WAIT_UNKNOWN) {
		/* A kernel without symbols never tells; any other does at the next reading. */
		draft->status[FROM_WAIT] = watched->reading.is_denied ? STATUS_DENIED
					   : wait.since_ns < watched->reading.read_ns
						   ? STATUS_UNSUPPORTED
						   : STATUS_PENDING;
		return 0;
	}
	draft->status[FROM_WAIT] = STATUS_OK;
	task_set(draft, FIELD_WAIT_KIND, wait.kind);
	set_unless_zero(draft, FIELD_WAIT_FLAGS, wait.flags);
	set_unless_zero(draft, FIELD_WAIT_SINCE, wait.kind > WAIT_CPU ? wait.since_ns : 0);
	set_unless_zero(draft, FIELD_BLOCKER, wait.blocker);
	set_unless_zero(draft, FIELD_ROOT_BLOCKER, wait.root);
	string_printf(words, sizeof words, "%s%s",
		      wait.flags & WAIT_IS_DEADLOCK ? DEADLOCK_PREFIX : "", wait.words);
	return text_update(&draft->texts[TEXT_WAITING_FOR], span_of(words));
}

static void store_times(const struct watched *watched, const struct time_split *times,
			struct task *draft)
{
	if (watched->level < WATCH_TIMES || !watched->reading.has_times) {
		draft->status[FROM_WAIT_TIMES] =
			watched->level < WATCH_TIMES ? STATUS_PENDING : STATUS_UNSUPPORTED;
		return;
	}
	draft->status[FROM_WAIT_TIMES] = STATUS_OK;
	for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
		task_set(draft, wait_time_field(kind),
			 task_field(draft, wait_time_field(kind)) + times->ns[kind]);
}

/* One update of the records of a process. */
struct record_writer {
	struct watched *watched;
	struct describer *describer;
	struct proc_entry *proc;
	struct task_list *threads; /* the new list; NULL where threads are not listed */
};

static int store_thread(const struct record_writer *writer, struct thread_wait *thread,
			const struct time_split *times, struct task *draft)
{
	struct watched *watched = writer->watched;
	const struct wait_description found =
		describe(watched, writer->describer, writer->proc, thread);
	const bool has_chain = found.blocker && found.blocker == watched->blocker;

	watched->is_changed |= found.is_pending;
	store_times(watched, times, draft);
	return store_wait(
		watched,
		(struct wait_record){
			found.kind,
			found.flags | (has_chain && watched->is_deadlocked ? WAIT_IS_DEADLOCK : 0),
			found.blocker, has_chain ? watched->root : 0, thread->since_ns,
			found.words },
		draft);
}

static bool precedes_thread(const void *record, const void *tid)
{
	return (*(struct task *const *)record)->id.tid < *(const pid_t *)tid;
}

static void update_thread(const struct record_writer *writer, struct thread_wait *thread,
			  const struct time_split *times)
{
	struct task_list *list = writer->threads;
	const size_t place = list ? array_bisect(&thread->tid, list->tasks, list->count,
						 sizeof(struct task *), precedes_thread)
				  : 0;
	struct task draft;

	if (!list || place == list->count || list->tasks[place]->id.tid != thread->tid)
		return;
	task_copy(&draft, list->tasks[place]);
	context_check(writer->describer->context, store_thread(writer, thread, times, &draft));
	context_check(writer->describer->context, task_commit(&list->tasks[place], &draft));
	task_clear(&draft);
}

/* Returns the process's times since the last call. */
static struct time_split update_threads(const struct record_writer *writer,
					struct wait_sampler *sampler)
{
	const struct watched *watched = writer->watched;
	const struct wait_reading *reading = &watched->reading;
	const bool has_times = watched->has_new_times && watched->level == WATCH_TIMES;
	struct process_split split = process_split_begin(reading, watched->id.pid);

	for (size_t i = 0; i < reading->threads.count; i++) {
		struct thread_wait *thread = &reading->threads.items[i];
		struct sampled_thread sampled = { .pid = watched->id.pid, .tid = thread->tid };
		struct time_split times = { { 0 } };

		if (has_times) {
			wait_sampler_take(sampler, &sampled);
			times = thread_time_split(reading, thread, sampled.counts);
		}
		process_split_add(&split, thread, &times);
		update_thread(writer, thread, &times);
	}
	return process_split_end(&split, has_times ? reading->wall_ns : 0,
				 has_times ? watched->clock_growth_ns : 0);
}

static struct task_list *copy_list(const struct task_list *list)
{
	struct task_list *copy = list ? task_list_new(list->count) : NULL;

	for (size_t i = 0; copy && i < list->count; i++)
		copy->tasks[copy->count++] = task_hold(list->tasks[i]);
	return copy;
}

static void set_statuses(struct task *draft, enum status status)
{
	draft->status[FROM_WAIT] = draft->status[FROM_WAIT_TIMES] = (uint8_t)status;
}

/* What is not read any more must not pass for the present. */
static void withdraw(const struct record_writer *writer, enum status status, struct task *process)
{
	set_statuses(process, status);
	for (size_t i = 0; writer->threads && i < writer->threads->count; i++) {
		struct task draft;

		task_copy(&draft, writer->threads->tasks[i]);
		set_statuses(&draft, status);
		context_check(writer->describer->context,
			      task_commit(&writer->threads->tasks[i], &draft));
		task_clear(&draft);
	}
}

static bool has_new_thread(const struct task *process)
{
	for (size_t i = 0; process->threads && i < process->threads->count; i++)
		if (process->threads->tasks[i]->status[FROM_WAIT] == STATUS_PENDING)
			return true;
	return false;
}

static void store_process(const struct record_writer *writer, struct wait_sampler *sampler,
			  struct task *draft)
{
	const struct watched *watched = writer->watched;
	const struct time_split times = update_threads(writer, sampler);
	const unsigned flags = watched->flags | (watched->is_deadlocked ? WAIT_IS_DEADLOCK : 0);

	store_times(watched, &times, draft);
	context_check(writer->describer->context,
		      store_wait(watched,
				 (struct wait_record){ watched->kind, flags, watched->blocker,
						       watched->root, watched->since_ns,
						       text_chars(watched->words) },
				 draft));
}

void watched_store(struct watched *watched, struct describer *describer, struct proc_entry *proc,
		   struct wait_sampler *sampler)
{
	const bool has_new_times = watched->has_new_times && watched->level == WATCH_TIMES;
	struct record_writer writer = { watched, describer, proc, NULL };
	struct task draft;

	if (!watched->is_changed && !has_new_times && !has_new_thread(proc->task))
		return;
	watched->is_changed = false;
	writer.threads = copy_list(proc->task->threads);
	task_copy(&draft, proc->task);
	if (!is_told(watched))
		withdraw(&writer, STATUS_PENDING, &draft);
	else if (watched->status != STATUS_OK)
		withdraw(&writer, watched->status, &draft);
	else
		store_process(&writer, sampler, &draft);
	if (writer.threads) {
		task_list_drop(draft.threads);
		draft.threads = writer.threads;
	} else if (draft.threads) {
		context_check(describer->context, -ENOMEM);
	}
	watched->has_new_times = false;
	context_commit(describer->context, proc, &draft);
}
