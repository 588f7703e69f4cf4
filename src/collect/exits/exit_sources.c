/* Starts the best sources of exits that this user has, as they come to be needed. */
#include <stdlib.h>
#include <unistd.h>

#include "exits.h"
#include "proctop/base/clock.h"

/* Until exits are asked for, only a process with this much is worth a pidfd, for the findings. */
#define NOTABLE_RSS (INT64_C(32) << 20)
#define NOTABLE_CPU_NS NS_PER_S

enum {
	/* They come out of the descriptors that the counters leave free. */
	PIDFDS_UNASKED = 64,
	LEAST_DESCRIPTORS = 512,
};

struct start_work {
	struct work work;
	struct listener *listener;
	bool tries_taskstats;
	ARRAY_OF(struct followed) processes;
};

static size_t perf_descriptors(void)
{
	return other_fds_share() / 4;
}

static bool is_notable(const struct task *process)
{
	return process->fields[FIELD_RSS] >= NOTABLE_RSS ||
	       process->fields[FIELD_CPU_TIME] >= NOTABLE_CPU_NS;
}

/* The last quarter of the room is kept for the processes that matter most. */
static void open_pidfd(struct exits *exits, struct proc_entry *proc)
{
	const struct task *process = proc->task;
	const size_t room = is_notable(process) || proc->is_newcomer ? exits->pidfd_room
								     : exits->pidfd_room / 4 * 3;

	if (exit_watch_of(exits, proc)->has_pidfd || exits->pidfds.all.count >= room ||
	    !task_has_memory(process))
		return;
	exit_watch_of(exits, proc)->has_pidfd = true;
	pidfds_add(&exits->pidfds, process->id);
}

static void finish_zombie(struct provider_context *context, const struct quick_read *read,
			  int result, struct span text)
{
	struct exit_watch *watch = exit_watch_of(exits_of(context), read->proc);
	int wait_status = 0;

	watch->has_status = result == 0 && stat_wait_status(text, &wait_status);
	watch->wait_status = (uint16_t)wait_status;
}

void exit_sources_see_process(struct provider_context *context, const struct task *process)
{
	struct exits *exits = exits_of(context);
	const bool is_zombie = exits->previous && process_is_dead(process);

	if (!is_zombie && !(exits->pidfd_room && (exits->is_asked || is_notable(process))))
		return;

	struct proc_entry *proc = proc_table_find(context->procs, process->id.pid);
	if (!is_zombie) {
		open_pidfd(exits, proc);
	} else if (!exit_watch_of(exits, proc)->is_zombie_read) {
		exit_watch_of(exits, proc)->is_zombie_read = true;
		context_read(context,
			     (struct quick_read){ finish_zombie, proc, FROM_EXIT, .path = "stat" });
	}
}

/* Half of the descriptors for open files go to pidfds, unless taskstats makes those needless. */
static void settle_sources(struct exits *exits)
{
	struct proc_table *procs = exits->context.procs;

	listener_lock(exits->listener);
	const int refusal = exits->listener->taskstats_refusal;
	listener_unlock(exits->listener);

	exits->has_tried_taskstats = true;
	exits->untold = error_is_denial(refusal) ? STATUS_DENIED : STATUS_UNSUPPORTED;
	if (refusal == 0) {
		exits->pidfd_room = 0;
		return;
	}
	exits->pidfd_room += procs->fd_cache.room / 2;
	procs->fd_cache.room -= procs->fd_cache.room / 2;
	for (size_t i = procs->all.count; i-- > 0;)
		if (procs->all.items[i]->task)
			open_pidfd(exits, procs->all.items[i]);
}

static void start(struct work *work)
{
	struct start_work *self = CONTAINER_OF(work, struct start_work, work);

	if (self->tries_taskstats)
		listener_try_taskstats(self->listener);
	for (size_t i = 0; i < self->processes.count; i++)
		listener_follow(self->listener, &self->processes.items[i], perf_descriptors());
}

static void finish_start(struct work *work, struct provider_context *context)
{
	exits_of(context)->is_starting = false;
	if (CONTAINER_OF(work, struct start_work, work)->tries_taskstats)
		settle_sources(exits_of(context));
}

static void destroy_start(struct work *work)
{
	struct start_work *self = CONTAINER_OF(work, struct start_work, work);

	free(self->processes.items);
	free(self);
}

static const struct work_ops start_ops = { start, finish_start, destroy_start, false };

static void add_followed(struct exits *exits, struct proc_entry *proc, struct start_work *work)
{
	const struct task *task = proc->task;
	struct followed process = { task->id, (pid_t)task->fields[FIELD_PPID],
				    task->fields[FIELD_CPU_TIME], "" };

	span_copy(span_of(text_chars(task->texts[TEXT_NAME])), process.name, sizeof process.name);
	exit_watch_of(exits, proc)->is_followed = true;
	if (task_has_memory(task))
		(void)ARRAY_PUSH(&work->processes, process);
}

/* Events pass only to later children, so those that are there already need their own. */
static void add_descendants(struct exits *exits, struct start_work *work)
{
	const struct proc_table *procs = exits->context.procs;

	for (bool has_grown = work->processes.count; has_grown;) {
		has_grown = false;
		for (size_t i = 0; i < procs->all.count; i++) {
			struct proc_entry *proc = procs->all.items[i];
			struct proc_entry *parent =
				proc->task && !exit_watch_of(exits, proc)->is_followed
					? proc_table_find(procs,
							  (pid_t)proc->task->fields[FIELD_PPID])
					: NULL;

			if (parent && exit_watch_of(exits, parent)->is_followed &&
			    proc->pid != getpid()) {
				add_followed(exits, proc, work);
				has_grown = true;
			}
		}
	}
}

static void add_chosen(struct exits *exits, struct start_work *work)
{
	const struct demand *demand = exits->context.demand;

	for (size_t i = 0; exits->may_use_perf && i < demand->wants.count; i++) {
		struct proc_entry *proc =
			demand->wants.items[i].proc_files & PROC_FILE(FROM_DESCENDANTS)
				? proc_table_find(exits->context.procs, demand->wants.items[i].pid)
				: NULL;

		if (proc && proc->task && !exit_watch_of(exits, proc)->is_followed)
			add_followed(exits, proc, work);
	}
	add_descendants(exits, work);
}

void exit_sources_update(struct provider_context *context)
{
	struct exits *exits = exits_of(context);

	exits->is_asked |= (context->demand->of_all & PROC_FILE(FROM_EXIT)) != 0;
	if (!exits->is_asked || !context->is_local || exits->is_starting ||
	    !(exits->listener || (exits->listener = listener_new())))
		return;

	struct start_work needed = { .listener = exits->listener,
				     .tries_taskstats = !exits->has_tried_taskstats };
	add_chosen(exits, &needed);

	struct start_work *work =
		needed.tries_taskstats || needed.processes.count ? malloc(sizeof *work) : NULL;
	if (!work) {
		free(needed.processes.items);
		return;
	}
	*work = needed;
	exits->is_starting = true;
	context_submit(context, &work->work, &start_ops);
}

/* The command waits for us, as a copy of proctop that has used nothing yet. */
static void follow_command(struct exits *exits, pid_t command)
{
	const struct followed process = {
		{ command, 0, clock_read_ns(CLOCK_BOOTTIME) }, getppid(), 0, "proctop"
	};

	if (!(exits->listener = listener_new()))
		return;
	exits->is_asked = true;
	listener_try_taskstats(exits->listener);
	listener_follow(exits->listener, &process, perf_descriptors());
	settle_sources(exits);
}

void exit_sources_open(struct provider_context *context, const struct live_options *options)
{
	struct exits *exits = exits_of(context);

	exits->may_use_perf = options->perf != NULL;
	exits->untold = context->is_local ? STATUS_UNRECORDED : STATUS_UNSUPPORTED;
	if (!context->is_local)
		return;
	exits->pidfd_room = other_fds_share() >= LEAST_DESCRIPTORS ? PIDFDS_UNASKED : 0;
	if (options->followed)
		follow_command(exits, options->followed);
}
