/* It comes last, and compares each snapshot with the one before, when both are otherwise whole. */
#include "exits.h"

#include <limits.h>
#include <stdlib.h>

#include "proctop/base/clock.h"

extern const struct provider users_provider;

/* A user whose every process was too short for a sample needs a name too. */
static void note_users(struct provider_context *context, const exit_array *ended)
{
	struct task draft;

	task_init(&draft, (struct task_id){ 0 });
	draft.status[FROM_OWNER] = STATUS_OK;
	for (size_t i = 0; i < ended->count; i++) {
		if (!ended->items[i].has_status)
			continue;
		task_set(&draft, FIELD_UID, ended->items[i].uid);
		users_provider.see_process(context_of(context, &users_provider), &draft);
	}
}

static void begin_sample(struct provider_context *context)
{
	struct listener *listener = exits_of(context)->listener;

	if (!listener)
		return;
	listener_lock(listener);
	listener->log.unseen_ns = INT64_MAX;
	note_users(context, &listener->log.ended);
	listener_unlock(listener);
}

struct snapshot_change {
	struct exits *exits;
	const struct snapshot *now;
	size_t lost;
};

static void take_status(struct exits *exits, const struct task *zombie, struct task *draft)
{
	struct proc_entry *proc =
		zombie ? proc_table_find_task(exits->context.procs, zombie->id) : NULL;
	const struct exit_watch *watch = proc ? exit_watch_of(exits, proc) : NULL;
	const int of_pidfd = pidfds_take_status(&exits->pidfds, draft->id);
	const int wait_status = watch && watch->has_status ? watch->wait_status : of_pidfd;

	draft->status[FROM_EXIT] = (uint8_t)(wait_status < 0 ? exits->untold : STATUS_OK);
	if (wait_status >= 0)
		task_set(draft, FIELD_WAIT_STATUS, wait_status);
}

static int add_gone(void *data, struct task *last, struct task *zombie)
{
	struct snapshot_change *change = data;
	struct exits *exits = change->exits;
	struct ended_entry entry = { .is_zombie = zombie != NULL };
	struct task draft;

	ended_from_samples(&draft, last, zombie, exits->previous, change->now);
	take_status(exits, zombie, &draft);
	if (!zombie && exits->context.sample > 1) {
		const struct task *shown = context_earlier_record(&exits->context, last->id);

		entry.unshown_ns = task_field(last, FIELD_CPU_TIME) -
				   (shown ? task_field(shown, FIELD_CPU_TIME) : 0);
	}
	if (task_commit(&entry.record, &draft) < 0 || !ARRAY_PUSH(&exits->gone, entry)) {
		task_drop(entry.record);
		change->lost++;
	}
	task_clear(&draft);
	return 0;
}

static void take_log(struct exits *exits, struct ended_round *round)
{
	struct exit_log *log = &exits->listener->log;
	struct timespec tick = { 0 };

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	round->tick_ns = tick.tv_nsec;
	listener_lock(exits->listener);
	round->now->restrictions.exit_sources |= listener_sources(exits->listener);
	/* No report is made of the first sample, so what has ended by then waits for the second. */
	if (round->before) {
		ended_take_log(round, log);
		exit_log_sweep(log, round->now->processes);
		round->lost += log->lost;
		log->lost = 0;
	}
	log->unseen_ns = exits->taken_ns = clock_read_ns(CLOCK_BOOTTIME);
	listener_unlock(exits->listener);
}

/* Later samples go on from the records that ended_attribute() has put in the snapshot. */
static void adopt_heirs(struct exits *exits, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < exits->gone.count; i++) {
		struct task *heir =
			task_list_find(snapshot->processes, exits->gone.items[i].heir, 0);
		struct proc_entry *proc =
			heir ? proc_table_find_task(exits->context.procs, heir->id) : NULL;

		if (proc && proc->task != heir) {
			task_drop(proc->task);
			proc->task = task_hold(heir);
		}
	}
}

static void forget_gone(ended_entries *gone)
{
	for (size_t i = 0; i < gone->count; i++)
		task_drop(gone->items[i].record);
	free(gone->items);
	*gone = (ended_entries){ 0 };
}

/* When memory runs out, what has ended is counted as lost. */
static void make_list(struct exits *exits, struct snapshot *snapshot, size_t lost)
{
	struct ended_round round = { .before = exits->previous,
				     .now = snapshot,
				     .taken_ns = exits->taken_ns,
				     .untold = exits->untold,
				     .entries = &exits->gone,
				     .lost = lost };
	ended_entries *gone = &exits->gone;

	snapshot->restrictions.exit_sources =
		EXIT_SOURCE_SAMPLES |
		(exits->pidfd_room && !exits->pidfds.are_useless ? EXIT_SOURCE_PIDFD : 0);
	ended_entries_sort(gone);
	if (exits->listener)
		take_log(exits, &round);
	if (gone->count && (snapshot->ended = task_list_new(gone->count))) {
		ended_attribute(&round);
		adopt_heirs(exits, snapshot);
		ended_entries_sort(gone);
		for (size_t i = 0; i < gone->count; i++)
			snapshot->ended->tasks[snapshot->ended->count++] =
				task_hold(gone->items[i].record);
	} else {
		round.lost += gone->count;
	}
	snapshot->restrictions.exits_lost = (unsigned)MIN(round.lost, UINT_MAX);
	forget_gone(gone);
}

static void publish(struct provider_context *context, struct snapshot *snapshot)
{
	struct exits *exits = exits_of(context);
	const struct snapshot *previous = exits->previous;
	struct snapshot_change change = { exits, snapshot, 0 };

	if (context_has_failed(context))
		return;
	pidfds_tidy(&exits->pidfds);
	if (previous)
		ended_each(previous->processes, snapshot->processes, add_gone, &change);
	if (previous && previous->sample == snapshot->sample) {
		snapshot->ended = ended_amend(previous->ended, snapshot);
		snapshot->restrictions.exit_sources = previous->restrictions.exit_sources;
		snapshot->restrictions.exits_lost =
			previous->restrictions.exits_lost + (unsigned)change.lost;
	} else {
		make_list(exits, snapshot, change.lost);
	}
	snapshot_drop(exits->previous);
	exits->previous = snapshot_hold(snapshot);
}

static void close_exits(struct provider_context *context)
{
	struct exits *exits = exits_of(context);

	listener_close(exits->listener);
	pidfds_free(&exits->pidfds);
	forget_gone(&exits->gone);
	snapshot_drop(exits->previous);
}

DEFINE_PROVIDER(exits) = {
	.state_size = sizeof(struct exits),
	.process_state_size = sizeof(struct exit_watch),
	.open = exit_sources_open,
	.sample = begin_sample,
	.see_process = exit_sources_see_process,
	.update = exit_sources_update,
	.publish = publish,
	.close = close_exits,
};
