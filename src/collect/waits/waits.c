/*
 * What processes wait for. Each sample reads the threads of those that are wanted and have run,
 * and of the blockers that they lead to. Between samples, the sampler splits their blocked time.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/clock.h"
#include "proctop/model/job.h"
#include "watched.h"

/* A thread is sampled for so long after it last ran. */
#define SAMPLED_NS (10 * NS_PER_S)

enum {
	LONGEST_CHAIN = 256,
	/* At first, a thread is sampled if it has run for this part of its process's life. */
	LIVELY_PART = 1000,
};

struct waits {
	struct provider_context context;
	ARRAY_OF(struct watched *) all;
	struct describer describer;
	struct call_policy policy;
	struct wait_sampler *sampler;
	sampled_thread_array sampled; /* spare, for the next swap */
	bool sampled_may_differ;
	uint64_t marks;
};

struct reading_work {
	struct process_work base;
	struct watched *watched; /* the scanner's, which keeps it meanwhile */
	struct call_policy *policy;
	bool needs_lock; /* any other wait of the main thread ends the reading */
	struct wait_reading reading;
};

static struct waits *waits_of(struct provider_context *context)
{
	return CONTAINER_OF(context, struct waits, context);
}

static struct watched **slot_of(struct provider_context *context, struct proc_entry *proc)
{
	return context_process_state(context, proc);
}

/* NULL where it has ended. */
static struct proc_entry *proc_of(struct waits *self, const struct watched *watched)
{
	struct proc_entry *proc = proc_table_find_task(self->context.procs, watched->id);

	return proc && *slot_of(&self->context, proc) == watched ? proc : NULL;
}

/* Reading */

static struct reading_work *reading_work_of(struct work *work)
{
	return CONTAINER_OF(work, struct reading_work, base.work);
}

static void read_waits(struct work *work)
{
	struct reading_work *self = reading_work_of(work);
	const pid_t pid = self->base.id.pid;
	char name[WCHAN_SIZE];

	if (self->needs_lock && !is_lock_or_futex(wchan_read(self->base.proc_fd, pid, 0, name)))
		self->base.result = -ENODATA;
	else
		self->base.result = wait_reading_renew(&self->reading, self->base.proc_fd, pid,
						       self->policy, self->base.now_ns());
}

static void set_status(struct watched *watched, enum status status)
{
	watched->is_changed |= watched->status != status;
	watched->status = status;
}

static void finish_reading(struct work *work, struct provider_context *context)
{
	struct reading_work *self = reading_work_of(work);
	struct watched *watched = self->watched;
	const struct wait_reading old = watched->reading;

	watched->work = NULL;
	watched->reading = self->reading;
	self->reading = old;
	if (!old.read_ns && watched->asleep_since_ns)
		wait_reading_backdate(&watched->reading, watched->clock_ns,
				      watched->asleep_since_ns);
	watched->lacks_lock = self->base.result == -ENODATA;
	set_status(watched,
		   watched->lacks_lock ? STATUS_PENDING : status_of_errno(self->base.result));
	if (self->base.result < 0) { /* the next reading is a first one */
		watched->reading.threads.count = 0;
		watched->reading.read_ns = 0;
	}
	watched->has_new_times = true;
	watched->described_until_ns = 0;
	waits_of(context)->sampled_may_differ = true;
}

static void destroy_reading(struct work *work)
{
	free(reading_work_of(work)->reading.threads.items);
	free(reading_work_of(work));
}

/* It does not take the process's one slow read: a held mmap lock is when the wait matters most. */
static void start_reading(struct waits *self, struct watched *watched)
{
	static const struct work_ops ops = { read_waits, finish_reading, destroy_reading, false };
	const size_t count = watched->reading.threads.count;
	struct reading_work *work = malloc(sizeof *work);
	struct thread_wait *threads = malloc(MAX(count, 1) * sizeof *threads);

	if (!work || !threads) {
		free(work);
		free(threads);
		context_check(&self->context, -ENOMEM);
		watched->cpu_time_ns = -1;
		return;
	}
	*work = (struct reading_work){
		.base = { .proc_fd = self->context.proc_fd,
			  .id = watched->id,
			  .now_ns = self->context.now_ns },
		.watched = watched,
		.policy = &self->policy,
		.needs_lock = watched->level == WATCH_LOCKS,
		.reading = watched->reading,
	};
	for (size_t i = 0; i < count; i++)
		threads[i] = watched->reading.threads.items[i];
	work->reading.threads = (thread_wait_array){ threads, count, count };
	watched->work = &work->base.work;
	context_submit(&self->context, watched->work, &ops);
}

static bool all_are_still(const struct wait_reading *reading)
{
	for (size_t i = 0; i < reading->threads.count; i++)
		if (!reading->threads.items[i].is_still)
			return false;
	return true;
}

static void repeat_reading(struct waits *self, struct watched *watched)
{
	if (!all_are_still(&watched->reading))
		watched->described_until_ns = 0;
	wait_reading_repeat(&watched->reading, self->context.now_ns());
	watched->has_new_times = true;
	self->sampled_may_differ = true;
}

/* A process that hangs in exec would hang a reading too. */
static bool hangs(const struct watched *watched, const struct proc_entry *proc)
{
	return watched->work ? work_hangs(watched->work) : proc->stuck & PROC_FILE(FROM_STAT);
}

static bool is_due(const struct waits *self, const struct watched *watched)
{
	if (watched->work)
		return false;
	return watched->lacks_lock ? watched->level > WATCH_LOCKS
				   : watched->read_in != self->context.sample;
}

static void refresh(struct waits *self, struct watched *watched, const struct proc_entry *proc)
{
	const struct task *task = proc->task;
	const int64_t state = task->fields[FIELD_STATE];
	const int64_t clock_ns = task->fields[FIELD_CPU_TIME];
	const bool has_slept = watched->cpu_time_ns == clock_ns && state != 'R' && state != 'D';

	if (!task_has_memory(task) || hangs(watched, proc)) {
		set_status(watched, task_has_memory(task) ? STATUS_BLOCKED : STATUS_NONE);
		return;
	}
	if (!is_due(self, watched))
		return;
	watched->read_in = self->context.sample;
	watched->reading.is_thorough = watched->is_thorough;
	watched->clock_growth_ns = clock_ns - watched->clock_ns;
	watched->clock_ns = clock_ns;
	watched->cpu_time_ns = task->exact_cpu ? clock_ns : -1;
	/* The clock is stored only when it has moved, and at first sight. */
	watched->asleep_since_ns =
		task->exact_cpu && task->read_ns[FROM_CLOCK] < self->context.sample_ns
			? task->read_ns[FROM_CLOCK]
			: 0;
	if (has_slept && watched->status == STATUS_OK && wait_reading_is_settled(&watched->reading))
		repeat_reading(self, watched);
	else
		start_reading(self, watched);
}

/* Choosing */

/* NULL when memory runs out. */
static struct watched *watch(struct waits *self, struct proc_entry *proc, enum watch_level level)
{
	struct watched **slot = slot_of(&self->context, proc);

	if (!*slot) {
		struct watched *watched = malloc(sizeof *watched);

		if (!watched || !ARRAY_PUSH(&self->all, watched)) {
			free(watched);
			context_check(&self->context, -ENOMEM);
			return NULL;
		}
		*watched = (struct watched){ .id = proc->task->id,
					     .cpu_time_ns = -1,
					     .status = STATUS_PENDING };
		*slot = watched;
	}
	(*slot)->level = MAX((*slot)->level, level);
	return *slot;
}

static void want(struct provider_context *context, struct proc_entry *proc, struct want wanted)
{
	const enum watch_level level = wanted.proc_files & PROC_FILE(FROM_WAIT_TIMES) ? WATCH_TIMES
				       : wanted.proc_files & PROC_FILE(FROM_WAIT)     ? WATCH_WAIT
										      : WATCH_LOCKS;
	const struct want *named = demand_find(context->demand, proc->pid, 0);
	struct watched *watched = watch(waits_of(context), proc, level);

	if (!watched || level == WATCH_LOCKS)
		return;
	/* The findings name a process with the least urgency; a view shows it or asks for all. */
	watched->is_thorough |= context->demand->of_all & PROC_FILE(FROM_WAIT) ||
				wanted.urgency > URGENCY_LISTED ||
				job_kind_is_batch(task_job_kind(proc->task));
	if (watched->is_in_sight || !named)
		return;
	watched->is_in_sight = true;
	watched->described_until_ns = 0;
}

static void choose(struct provider_context *context)
{
	static const enum proc_file files[] = { FROM_WAIT, FROM_WAIT_TIMES, FROM_LOCK_WAIT };
	const struct demand *demand = context->demand;
	proc_file_set asked = demand->of_all;

	for (size_t i = 0; i < demand->wants.count; i++)
		asked |= demand->wants.items[i].proc_files;
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (asked & PROC_FILE(files[i]))
			context_each_wanted(context, files[i], want);
}

/* Blockers are read whether or not they are selected, so that a chain leads to its root. */
static void follow_chain(struct waits *self, struct watched *watched)
{
	while (watched && watched->visited < watched->level) {
		struct proc_entry *proc = proc_of(self, watched);

		watched->visited = watched->level;
		refresh(self, watched, proc);
		watched_describe(watched, &self->describer, proc);

		struct proc_entry *blocker =
			watched->blocker &&
					(watched->kind != WAIT_FUTEX ||
					 !wait_reading_find(&watched->reading, watched->blocker))
				? proc_table_find(self->context.procs, watched->blocker)
				: NULL;
		watched->next = blocker && blocker->task ? watch(self, blocker, WATCH_WAIT) : NULL;
		if (watched->next)
			watched->next->is_thorough |= watched->is_thorough;
		watched = watched->next;
	}
}

/* Chains */

static bool leads_back(const struct watched *first)
{
	const struct watched *watched = first;

	for (int step = 0; step < LONGEST_CHAIN && watched && watched->is_bound; step++) {
		watched = watched->next;
		if (watched == first)
			return true;
	}
	return false;
}

/* The last blocker, or the first in a deadlock. 0 where there is none, or it is too far. */
static pid_t root_of(struct waits *self, struct watched *first)
{
	struct watched *watched = first;

	self->marks++;
	for (int step = 0; step < LONGEST_CHAIN; step++) {
		watched->mark = self->marks;
		if (!watched->next || watched->next->mark == self->marks ||
		    (watched != first && watched->is_deadlocked))
			return watched == first ? (first->next ? first->id.pid : 0)
						: watched->id.pid;
		watched = watched->next;
	}
	return 0;
}

static void trace_chains(struct waits *self)
{
	for (size_t i = 0; i < self->all.count; i++) {
		struct watched *watched = self->all.items[i];
		const bool is_deadlocked = leads_back(watched);

		watched->is_changed |= is_deadlocked != watched->is_deadlocked;
		watched->is_deadlocked = is_deadlocked;
	}
	for (size_t i = 0; i < self->all.count; i++) {
		struct watched *watched = self->all.items[i];
		const pid_t root = root_of(self, watched);

		watched->is_changed |= root != watched->root;
		watched->root = root;
	}
}

/* Sampling */

static bool is_worth_sampling(const struct watched *watched, const struct thread_wait *thread,
			      int64_t age_ns)
{
	if (thread->active_ns)
		return watched->reading.read_ns - thread->active_ns < SAMPLED_NS;
	return !watched->reading.wall_ns && thread->run_ns >= age_ns / LIVELY_PART;
}

static void list_sampled(struct waits *self, const struct watched *watched, int64_t boot_ns)
{
	if (watched->level < WATCH_TIMES || watched->status != STATUS_OK ||
	    watched->reading.is_denied)
		return;
	for (size_t i = 0; i < watched->reading.threads.count; i++) {
		const struct thread_wait *thread = &watched->reading.threads.items[i];

		if (is_worth_sampling(watched, thread, boot_ns - watched->id.start_ns))
			(void)ARRAY_PUSH(&self->sampled,
					 ((struct sampled_thread){ .pid = watched->id.pid,
								   .tid = thread->tid }));
	}
}

/* Counters may need all descriptors, and a made-up tree's files may be replaced. */
static size_t spare_fds(const struct provider_context *context)
{
	return context->is_local && !context->demand->counted.count ? cached_fds_share() / 2 : 0;
}

/* Without a sampler, the readings at the two ends of an interval are its only samples. */
static void direct_sampler(struct waits *self)
{
	const int64_t boot_ns = clock_read_ns(CLOCK_BOOTTIME);

	self->sampled_may_differ = false;
	self->sampled.count = 0;
	for (size_t i = 0; i < self->all.count; i++)
		list_sampled(self, self->all.items[i], boot_ns);
	if (self->sampler && (!self->sampled.count || wait_sampler_hangs(self->sampler))) {
		wait_sampler_stop(self->sampler);
		self->sampler = NULL;
	}
	if (!self->sampler && self->sampled.count)
		self->sampler =
			wait_sampler_start(self->context.proc_fd, spare_fds(&self->context));
	if (self->sampler)
		wait_sampler_swap(self->sampler, &self->sampled);
}

/* The provider */

static void free_watched(struct watched *watched)
{
	free(watched->reading.threads.items);
	text_drop(watched->words);
	free(watched);
}

static void store_and_sweep(struct waits *self)
{
	size_t kept = 0;

	for (size_t i = 0; i < self->all.count; i++) {
		struct watched *watched = self->all.items[i];
		struct proc_entry *proc = proc_of(self, watched);

		if (watched->level != watched->stored_level) {
			watched->stored_level = watched->level;
			watched->is_changed = self->sampled_may_differ = true;
		}
		if (proc)
			watched_store(watched, &self->describer, proc, self->sampler);
		if (watched->level || watched->work) {
			self->all.items[kept++] = watched;
			continue;
		}
		if (proc)
			*slot_of(&self->context, proc) = NULL;
		free_watched(watched);
	}
	self->all.count = kept;
}

static void update(struct provider_context *context)
{
	struct waits *self = waits_of(context);

	for (size_t i = 0; i < self->all.count; i++) {
		self->all.items[i]->level = self->all.items[i]->visited = WATCH_NONE;
		self->all.items[i]->next = NULL;
	}
	choose(context);
	self->describer.context = context;
	self->describer.searched = (struct fd_request){ 0 };
	for (size_t i = 0; i < self->all.count; i++)
		follow_chain(self, self->all.items[i]);
	trace_chains(self);
	store_and_sweep(self);
	if (self->sampled_may_differ)
		direct_sampler(self);
	if (!self->all.count)
		node_tables_clear(&self->describer.tables);
}

static void close_waits(struct provider_context *context)
{
	struct waits *self = waits_of(context);

	wait_sampler_stop(self->sampler);
	for (size_t i = 0; i < self->all.count; i++)
		free_watched(self->all.items[i]);
	free(self->all.items);
	free(self->sampled.items);
	node_tables_clear(&self->describer.tables);
}

DEFINE_PROVIDER(waits) = {
	.state_size = sizeof(struct waits),
	.process_state_size = sizeof(struct watched *),
	.update = update,
	.close = close_waits,
};
