#include "fds.h"

#include <errno.h>
#include <stdlib.h>

#include "mount_cache.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"

/* The promise is 2% of one CPU; the rest is left for choosing what to walk. */
#define BUDGET_PER_MILLE 17
#define MOST_CREDIT_NS (100 * NS_PER_MS)
/* How far first and urgent walks may overdraw the budget. */
#define OVERDRAFT_NS (500 * NS_PER_MS)
/* To hand a walk out and store its result. */
#define HANDLING_NS (12 * NS_PER_US)
#define SMALL_WALK_NS (100 * NS_PER_US)
#define BLOCKED_AFTER_NS (500 * NS_PER_MS)
/* A refusal seldom ends: only as the process changes its user, or calls exec. */
#define REFUSAL_NS (5 * NS_PER_S)
#define UNASKED_NS (60 * NS_PER_S)

enum {
	REST_PER_WALK = 100,
	/* Of a process that was there at the start: the first report takes two samples. */
	FREE_WALKS = 2,
	URGENT_WEIGHT = 10,
};

/* What is remembered of a process that has been asked for. */
struct fd_slot {
	struct task_id id;
	struct fd_table *table;
	struct fd_work *work;
	int64_t cpu_time_ns; /* the process's, before the table was read; negative if not exact */
	int64_t cost_ns;
	int64_t asked_ns;
	int64_t details_asked_ns;
	uint64_t failed_in; /* the sample */
	unsigned walks;
	bool is_queued;
	bool is_urgent;
	bool wants_details;
};

struct fd_work {
	struct process_work base;
	struct fd_slot *slot; /* the scanner's; NULL once the process has ended */
	struct fd_table *table;
	struct fd_table *earlier;
	struct mount_cache *mounts;
	int64_t cpu_time_ns;
	int64_t reserved_ns;
	bool is_free;
};

struct fd_candidate {
	struct fd_slot *slot;
	int64_t need;
};

struct fds {
	struct provider_context context;
	ARRAY_OF(struct fd_slot *) slots;
	struct mount_cache mounts;
	int64_t mounts_due_ns;
	int64_t credit_ns;
	int64_t earned_ns;
	uint64_t swept_in; /* the sample */
	uint64_t generation;
	uint64_t indexed_generation;
	ARRAY_OF(struct fd_holder) index; /* in the order of compare_holders() */
};

extern const struct provider fds_provider;

static struct fds *fds_of(const struct provider_context *any)
{
	return CONTAINER_OF(context_of(any, &fds_provider), struct fds, context);
}

static struct fd_work *fd_work_of(struct work *work)
{
	return CONTAINER_OF(work, struct fd_work, base.work);
}

static struct fd_slot **slot_of(struct fds *self, struct proc_entry *proc)
{
	return context_process_state(&self->context, proc);
}

/* Walks */

static void walk(struct work *work)
{
	struct fd_work *self = fd_work_of(work);

	self->table->read_ns = self->base.now_ns();

	const int fd = file_open_dir(self->base.proc_fd, process_work_path(&self->base, "").text);
	const int result =
		fd < 0 ? fd : fd_table_read(self->table, fd, self->earlier, self->mounts);
	if (result == -ENOENT && proc_has_ended(self->base.proc_fd, self->base.id.pid, 0))
		self->table->status = STATUS_OK;
	else
		self->table->status = result == -E2BIG ? STATUS_PARTIAL : status_of_errno(result);
	file_close(fd);
}

static void finish_walk(struct work *work, struct provider_context *context)
{
	struct fds *fds = fds_of(context);
	struct fd_work *self = fd_work_of(work);
	struct fd_slot *slot = self->slot;

	if (!self->is_free)
		fds->credit_ns += self->reserved_ns - work->cpu_ns;
	if (!slot)
		return;
	slot->work = NULL;
	if (self->table->status == STATUS_PENDING) { /* a passing failure */
		slot->failed_in = context->sample;
		return;
	}
	fd_table_drop(slot->table);
	slot->table = fd_table_hold(self->table);
	slot->cpu_time_ns = self->cpu_time_ns;
	slot->cost_ns = work->cpu_ns;
	slot->walks++;
	fds->generation++;
}

static void destroy_walk(struct work *work)
{
	struct fd_work *self = fd_work_of(work);

	fd_table_drop(self->table);
	fd_table_drop(self->earlier);
	free(self);
}

/* A task that is on a CPU has run, though its clock may not have moved yet. */
static int64_t settled_cpu_time_ns(const struct task *task)
{
	return task->exact_cpu && task->fields[FIELD_STATE] != 'R' ? task->fields[FIELD_CPU_TIME]
								   : -1;
}

/* It does not take the process's one slow read, which a held mmap lock can keep for good. */
static void start_walk(struct fds *fds, struct fd_slot *slot, const struct proc_entry *proc,
		       bool is_free)
{
	static const struct work_ops ops = { walk, finish_walk, destroy_walk, true };
	struct provider_context *context = &fds->context;
	struct fd_work *self = malloc(sizeof *self);
	struct fd_table *table = fd_table_new(slot->id, slot->wants_details);

	if (!self || !table) { /* the next pass tries again */
		free(self);
		fd_table_drop(table);
		return;
	}
	*self = (struct fd_work){
		.base = { .proc_fd = context->proc_fd,
			  .id = slot->id,
			  .live_tid = proc->live_tid,
			  .now_ns = context->now_ns },
		.slot = slot,
		.table = table,
		.earlier = fd_table_hold(slot->table),
		.mounts = &fds->mounts,
		.cpu_time_ns = settled_cpu_time_ns(proc->task),
		.reserved_ns = slot->cost_ns ? slot->cost_ns : SMALL_WALK_NS,
		.is_free = is_free,
	};
	if (!is_free)
		fds->credit_ns -= self->reserved_ns + HANDLING_NS;
	slot->work = self;
	context_submit(context, &self->base.work, &ops);
}

static bool lacks_a_walk(const struct fd_slot *slot)
{
	return !slot->table || (slot->wants_details && !slot->table->has_details);
}

static void start_if_affordable(struct fds *self, struct fd_slot *slot)
{
	const struct proc_entry *proc = proc_table_find_task(self->context.procs, slot->id);

	if (!proc) /* it has ended since the sweep */
		return;
	if (lacks_a_walk(slot))
		slot->walks = 0;

	const bool is_free = !proc->is_newcomer && slot->walks < FREE_WALKS;
	const bool may_overdraw =
		lacks_a_walk(slot) ||
		(slot->is_urgent &&
		 self->context.sample_ns - slot->table->read_ns >= REST_PER_WALK * slot->cost_ns);
	if (is_free || self->credit_ns > (may_overdraw ? -OVERDRAFT_NS : 0))
		start_walk(self, slot, proc, is_free);
}

static int compare_candidates(const void *left, const void *right)
{
	return COMPARE(((const struct fd_candidate *)right)->need,
		       ((const struct fd_candidate *)left)->need);
}

/* First walks go first, and then the oldest tables. */
static int64_t need_of(const struct fd_slot *slot, int64_t now_ns)
{
	if (lacks_a_walk(slot))
		return INT64_MAX - !slot->is_urgent;
	return (now_ns - slot->table->read_ns) * (slot->is_urgent ? URGENT_WEIGHT : 1);
}

static void start_walks(struct fds *self)
{
	ARRAY_OF(struct fd_candidate) candidates = { 0 };

	for (size_t i = 0; i < self->slots.count; i++) {
		struct fd_slot *slot = self->slots.items[i];

		if (slot->is_queued) /* where memory runs out, the next pass asks again */
			(void)ARRAY_PUSH(&candidates,
					 ((struct fd_candidate){
						 slot, need_of(slot, self->context.sample_ns) }));
		slot->is_queued = false;
	}
	ARRAY_SORT(&candidates, compare_candidates);
	for (size_t i = 0; i < candidates.count; i++)
		start_if_affordable(self, candidates.items[i].slot);
	free(candidates.items);
}

/* Asking */

static struct fd_slot *find_or_add_slot(struct fds *self, struct proc_entry *proc)
{
	struct fd_slot **place = slot_of(self, proc);

	if (*place)
		return *place;

	struct fd_slot *slot = calloc(1, sizeof *slot);
	if (!slot || !ARRAY_PUSH(&self->slots, slot)) {
		free(slot);
		return NULL;
	}
	slot->id = proc->task->id;
	return *place = slot;
}

static bool is_current(const struct fd_slot *slot, const struct task *task,
		       struct fd_request request)
{
	const struct fd_table *table = slot->table;

	if (!table)
		return false;

	const bool has_slept =
		slot->cpu_time_ns >= 0 && slot->cpu_time_ns == settled_cpu_time_ns(task);
	if (!status_is_known(table->status))
		return has_slept || table->read_ns + REFUSAL_NS >= request.as_of_ns;
	if (request.wants_details && !table->has_details)
		return false;
	return table->read_ns >= request.as_of_ns || (has_slept && !request.distrusts_sleep);
}

static bool hangs(const struct fd_slot *slot, const struct proc_entry *proc)
{
	if (!slot->work)
		return proc->stuck &
		       PROC_FILE(FROM_STAT); /* in exec, where a walk would hang too */
	return slot->work->base.work.stuck &&
	       slot->work->base.work.submitted_ns < clock_now_ns() - BLOCKED_AFTER_NS;
}

struct fd_answer fds_ask(const struct provider_context *asking, struct proc_entry *proc,
			 struct fd_request request)
{
	static const struct fd_table empty = { .has_details = true };
	struct fds *self = fds_of(asking);

	if (!task_has_memory(proc->task))
		return (struct fd_answer){ &empty, STATUS_OK };

	struct fd_slot *slot = find_or_add_slot(self, proc);
	if (!slot)
		return (struct fd_answer){ NULL, STATUS_PENDING };

	const int64_t now_ns = asking->sample_ns;
	const struct fd_table *table = slot->table;
	slot->asked_ns = now_ns;
	if (request.wants_details)
		slot->details_asked_ns = now_ns;
	/* One provider's walk must not take the details away from another. */
	slot->wants_details = request.wants_details ||
			      (slot->wants_details &&
			       now_ns - slot->details_asked_ns <= 2 * asking->demand->delay_ns);
	if (is_current(slot, proc->task, request))
		return (struct fd_answer){ status_is_known(table->status) ? table : NULL,
					   table->status };
	if (hangs(slot, proc))
		return (struct fd_answer){ NULL, STATUS_BLOCKED };
	if (!slot->work && slot->failed_in != asking->sample) {
		slot->is_urgent = request.is_urgent || (slot->is_queued && slot->is_urgent);
		slot->is_queued = true;
	}
	if (table && !status_is_known(table->status))
		return (struct fd_answer){ NULL, table->status };
	if (!table || (request.wants_details && !table->has_details))
		return (struct fd_answer){ NULL, STATUS_PENDING };
	return (struct fd_answer){ table, STATUS_STALE };
}

bool fds_ask_all(const struct provider_context *asking, struct fd_request request)
{
	const proc_array *all = &asking->procs->all;
	bool is_complete = true;

	for (size_t i = 0; i < all->count; i++) {
		if (!all->items[i]->task)
			continue;

		const enum status status = fds_ask(asking, all->items[i], request).status;
		is_complete &= status != STATUS_STALE && status != STATUS_PENDING;
	}
	return is_complete;
}

static void free_slot(struct fd_slot *slot)
{
	fd_table_drop(slot->table);
	free(slot);
}

/* Once a sample, drops the tables of processes that have ended, or that nobody asks for. */
static void sweep(struct fds *self)
{
	size_t kept = 0;

	if (self->swept_in == self->context.sample)
		return;
	self->swept_in = self->context.sample;
	for (size_t i = 0; i < self->slots.count; i++) {
		struct fd_slot *slot = self->slots.items[i];
		struct proc_entry *proc = proc_table_find_task(self->context.procs, slot->id);
		const bool is_ours = proc && *slot_of(self, proc) == slot;
		const int64_t unasked_ns = self->context.sample_ns - slot->asked_ns;

		if (is_ours && task_has_memory(proc->task) &&
		    (slot->work || unasked_ns <= UNASKED_NS + 2 * self->context.demand->delay_ns)) {
			self->slots.items[kept++] = slot;
			continue;
		}
		if (is_ours)
			*slot_of(self, proc) = NULL;
		if (slot->work)
			slot->work->slot = NULL;
		self->generation++;
		free_slot(slot);
	}
	self->slots.count = kept;
}

/* Holders */

static int compare_holders(const void *left, const void *right)
{
	const struct fd_holder *a = left;
	const struct fd_holder *b = right;
	const int by_file = file_id_compare(a->descriptor->id, b->descriptor->id);

	if (by_file)
		return by_file;
	if (a->table->process.start_ns != b->table->process.start_ns)
		return COMPARE(a->table->process.start_ns, b->table->process.start_ns);
	return a->table != b->table ? COMPARE(a->table->process.pid, b->table->process.pid)
				    : COMPARE(a->descriptor->fd, b->descriptor->fd);
}

static int build_index(struct fds *self)
{
	self->index.count = 0;
	for (size_t i = 0; i < self->slots.count; i++) {
		const struct fd_table *table = self->slots.items[i]->table;

		for (size_t n = 0; table && status_is_known(table->status) && n < table->all.count;
		     n++) {
			const struct fd_holder holder = { table, &table->all.items[n] };

			if (holder.descriptor->id.inode && holder.descriptor->id.device &&
			    !ARRAY_PUSH(&self->index, holder))
				return -ENOMEM;
		}
	}
	ARRAY_SORT(&self->index, compare_holders);
	self->indexed_generation = self->generation;
	return 0;
}

static bool holds_earlier_file(const void *holder, const void *id)
{
	return file_id_compare(((const struct fd_holder *)holder)->descriptor->id,
			       *(const struct file_id *)id) < 0;
}

uint64_t fds_generation(const struct provider_context *asking)
{
	struct fds *self = fds_of(asking);

	sweep(self); /* this provider's update() may be still to come */
	return self->generation;
}

struct fd_holders fds_holders(const struct provider_context *asking, struct file_id id)
{
	struct fds *self = fds_of(asking);

	if ((fds_generation(asking) != self->indexed_generation &&
	     context_check(&self->context, build_index(self)) < 0) ||
	    !self->index.count)
		return (struct fd_holders){ 0 };

	const size_t first = ARRAY_BISECT(&self->index, &id, holds_earlier_file);
	size_t end = first;
	while (end < self->index.count &&
	       file_id_compare(self->index.items[end].descriptor->id, id) == 0)
		end++;
	return (struct fd_holders){ &self->index.items[first], end - first };
}

/* The provider */

static void open_fds(struct provider_context *context, const struct live_options *options)
{
	(void)options;
	mount_cache_init(&fds_of(context)->mounts);
	fds_of(context)->credit_ns = MOST_CREDIT_NS;
}

static void earn(struct provider_context *context)
{
	struct fds *self = fds_of(context);
	const int64_t elapsed_ns = context->sample > 1 ? context->sample_ns - self->earned_ns : 0;

	/* A long delay earns more than may be saved up, and may spend it at once. */
	self->credit_ns =
		MIN(self->credit_ns, MOST_CREDIT_NS) + elapsed_ns / 1000 * BUDGET_PER_MILLE;
	self->earned_ns = context->sample_ns;
	if (context->sample_ns >= self->mounts_due_ns) {
		mount_cache_clear(&self->mounts);
		self->mounts_due_ns = context->sample_ns + OLDEST_VALUE_NS;
	}
}

static void update(struct provider_context *context)
{
	sweep(fds_of(context));
	start_walks(fds_of(context));
}

static void close_fds(struct provider_context *context)
{
	struct fds *self = CONTAINER_OF(context, struct fds, context);

	for (size_t i = 0; i < self->slots.count; i++)
		free_slot(self->slots.items[i]);
	free(self->slots.items);
	free(self->index.items);
	mount_cache_free(&self->mounts);
}

const struct provider fds_provider = {
	.state_size = sizeof(struct fds),
	.process_state_size = sizeof(struct fd_slot *),
	.open = open_fds,
	.sample = earn,
	.update = update,
	.close = close_fds,
};
