#include "smaps_reads.h"

#include <errno.h>
#include <stdlib.h>

#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/model/job.h"
#include "proctop/procfs/smaps.h"

/* The promise is 2% of one CPU; the rest is left for choosing what to walk. */
#define BUDGET_PER_MILLE 17
/* To hand a walk out and store its result. That is not small beside a tiny process's walk. */
#define HANDLING_NS (12 * NS_PER_US)
#define CONSIDERING_NS 200
#define REST_PER_WALK 100
/* How far new rows in sight may overdraw the budget for their first value. */
#define OVERDRAFT_NS (500 * NS_PER_MS)

#define SMALL_WALK_NS (50 * NS_PER_US)
#define BYTES_WALKED_PER_NS 128

/* The forks of a smaller process are too many to follow, and change little. */
#define LARGE_FORK_BYTES (INT64_C(16) << 20)

/* As the time of a reading, this keeps it from ever going stale. */
#define FOR_GOOD_NS INT64_MAX

/* What is remembered of each process. */
struct last_walk {
	int64_t read_ns;
	int64_t cost_ns;
	int64_t rss;
	int64_t faults;
	int64_t forked_ns; /* when it last gained a child that shares its memory */
};

enum walk_rank {
	WALK_AGAIN,
	WALK_FIRST,
	WALK_FIRST_VISIBLE,
};

struct walk_candidate {
	struct proc_entry *proc;
	enum walk_rank rank;
	int64_t need; /* orders those of one rank */
};

struct smaps_reads {
	struct provider_context context;
	int64_t credit_ns; /* CPU time left to spend; one long walk overdraws it */
	int64_t earned_ns; /* when that last grew */
	unsigned waiting;
	bool has_put_off;     /* a walk, for lack of credit */
	uint64_t all_seen_in; /* the last sample in which every process was considered */
	ARRAY_OF(struct walk_candidate) candidates;
};

struct walk_work {
	struct process_work base;
	int64_t reserved_ns;
	bool is_free;
	struct smaps_sum sum;
};

static struct smaps_reads *smaps_reads_of(struct provider_context *context)
{
	return CONTAINER_OF(context, struct smaps_reads, context);
}

static struct last_walk *last_walk(const struct provider_context *context, struct proc_entry *proc)
{
	return context_process_state(context, proc);
}

static struct walk_work *walk_work_of(struct work *work)
{
	return CONTAINER_OF(work, struct walk_work, base.work);
}

static int sum_file(struct walk_work *self, const char *name)
{
	const struct proc_path path = process_work_path(&self->base, name);
	struct line_reader reader;
	struct span line;
	int result = line_reader_open(&reader, self->base.proc_fd, path.text);

	while (result >= 0 && (result = line_reader_next(&reader, &line)) > 0)
		smaps_add_line(&self->sum, line);
	line_reader_close(&reader);
	return result;
}

static void walk(struct work *work)
{
	struct walk_work *self = walk_work_of(work);
	/* The start, as a fork after it may be in the reading or not: see derive/pss_bounds.c. */
	const int64_t began_ns = self->base.now_ns();
	int result = sum_file(self, "smaps_rollup");

	if (result == -ENOENT) /* before Linux 4.14 */
		result = sum_file(self, "smaps");
	process_work_done(&self->base, result);
	self->base.read_ns = began_ns;
}

static void store(struct provider_context *context, struct proc_entry *proc,
		  const struct smaps_sum *sum, enum status status, int64_t read_ns)
{
	struct last_walk *last = last_walk(context, proc);
	struct task copy;
	struct task *draft = &copy;

	task_copy(draft, proc->task);
	last->read_ns = read_ns;
	last->rss = draft->fields[FIELD_RSS];
	last->faults = draft->fields[FIELD_MINOR_FAULTS];
	smaps_store(sum, draft);
	/* If the process grew after `stat` was read, take the RSS of the walk; but not in a pause.
	 */
	if (read_ns >= draft->read_ns[FROM_STAT] &&
	    read_ns - context->sample_ns <= context->demand->delay_ns &&
	    sum->figures[SMAPS_PSS] > draft->fields[FIELD_RSS])
		task_set(draft, FIELD_RSS, MAX(sum->figures[SMAPS_RSS], draft->fields[FIELD_RSS]));
	task_set_status(draft, FROM_SMAPS, status, read_ns);
	context_commit(context, proc, draft);
}

static void finish_walk(struct work *work, struct provider_context *context)
{
	struct walk_work *self = walk_work_of(work);
	struct proc_entry *proc = process_work_claim(&self->base, context);

	if (!self->is_free)
		smaps_reads_of(context)->credit_ns += self->reserved_ns - work->cpu_ns;
	if (!proc)
		return;
	last_walk(context, proc)->cost_ns = work->cpu_ns;
	store(context, proc, &self->sum, status_of_errno(self->base.result), self->base.read_ns);
}

static void destroy_walk(struct work *work)
{
	free(walk_work_of(work));
}

static const struct work_ops walk_ops = { walk, finish_walk, destroy_walk, true };

static void start_walk(struct provider_context *context, struct proc_entry *proc, bool is_free)
{
	struct walk_work *self = process_work_new(context, proc, sizeof *self);

	if (!self)
		return;
	self->is_free = is_free;
	self->reserved_ns =
		last_walk(context, proc)->cost_ns
			? last_walk(context, proc)->cost_ns
			: SMALL_WALK_NS + proc->task->fields[FIELD_RSS] / BYTES_WALKED_PER_NS;
	if (!is_free)
		smaps_reads_of(context)->credit_ns -= self->reserved_ns + HANDLING_NS;
	context_submit(context, &self->base.work, &walk_ops);
}

bool walk_is_allowed(int64_t walked_ns, int64_t cost_ns, int64_t now_ns)
{
	return now_ns - walked_ns >= REST_PER_WALK * cost_ns;
}

/* Copy-on-write raises PSS and not RSS, by at most a page for each fault. */
static bool may_have_copied(const struct provider_context *context, struct proc_entry *proc)
{
	const struct task *task = proc->task;
	const int64_t pss = task_field(task, FIELD_PSS);
	const int64_t faults = task->fields[FIELD_MINOR_FAULTS] - last_walk(context, proc)->faults;

	return MIN(faults, (task->fields[FIELD_RSS] - pss) / context->units.page_bytes) >
	       pss / 20 / context->units.page_bytes;
}

/* NULL unless the process is a large fork. */
static struct proc_entry *forked_from(const struct provider_context *context,
				      const struct task *task)
{
	return task_is_fork(task) && task->fields[FIELD_RSS] >= LARGE_FORK_BYTES
		       ? proc_table_find(context->procs, (pid_t)task->fields[FIELD_PPID])
		       : NULL;
}

static void note_fork(struct provider_context *context, const struct task *process)
{
	struct proc_entry *parent = forked_from(context, process);

	if (parent && !context_earlier_record(context, process->id))
		last_walk(context, parent)->forked_ns = context->sample_ns;
}

/* A new fork takes its share from the parent and from its siblings, though none of them runs. */
static bool has_new_sharer(const struct provider_context *context, struct proc_entry *proc)
{
	const struct last_walk *last = last_walk(context, proc);
	struct proc_entry *parent = forked_from(context, proc->task);

	return last->forked_ns > last->read_ns ||
	       (parent && last_walk(context, parent)->forked_ns > last->read_ns);
}

/* For a recorder: a sleeper outside any job. */
static bool can_wait_long(const struct provider_context *context, struct proc_entry *proc)
{
	return proc->task->read_ns[FROM_CLOCK] < last_walk(context, proc)->read_ns &&
	       proc->task->fields[FIELD_JOB_KIND] == JOB_NONE;
}

/* The budget is a ceiling, not a target: an unchanged process out of focus can wait. */
static int64_t useful_age_ns(const struct provider_context *context, struct proc_entry *proc,
			     struct want want)
{
	const int64_t change = llabs(proc->task->fields[FIELD_RSS] - last_walk(context, proc)->rss);

	if (want.urgency == URGENCY_FOCUSED || has_new_sharer(context, proc) ||
	    (want.urgency == URGENCY_VISIBLE && change > last_walk(context, proc)->rss / 100))
		return 0;
	if (change || (want.urgency >= URGENCY_MEMBER && may_have_copied(context, proc)))
		return 3 * NS_PER_S;
	if (want.urgency == URGENCY_VISIBLE)
		return 10 * NS_PER_S;
	if (!(want.proc_files & PROC_FILE(FROM_RECORDER)))
		return 20 * NS_PER_S;
	return (can_wait_long(context, proc) ? 600 : 60) * NS_PER_S;
}

/* A kernel thread can exec, and a zombie comes back when another of its threads does. */
static bool lacks_a_walk(const struct provider_context *context, struct proc_entry *proc)
{
	const enum status status = proc->task->status[FROM_SMAPS];

	return status == STATUS_PENDING || status == STATUS_BLOCKED ||
	       last_walk(context, proc)->read_ns == FOR_GOOD_NS;
}

static void consider(struct provider_context *context, struct proc_entry *proc, struct want want)
{
	const struct task *task = proc->task;
	const int64_t age_ns = context->sample_ns - last_walk(context, proc)->read_ns;
	struct walk_candidate candidate = { proc, WALK_AGAIN, age_ns };

	if (!proc_can_take_work(proc, context->sample))
		return;
	if (!task_has_memory(task)) {
		store(context, proc, &(struct smaps_sum){ .present = ~0U }, STATUS_OK, FOR_GOOD_NS);
		return;
	}
	if (lacks_a_walk(context, proc)) {
		/* PSS is at most RSS, so large ones first finds the top of the order soonest. */
		candidate.rank = want.urgency >= URGENCY_MEMBER ? WALK_FIRST_VISIBLE : WALK_FIRST;
		candidate.need = task->fields[FIELD_RSS];
	} else if (age_ns <= useful_age_ns(context, proc, want) ||
		   !walk_is_allowed(last_walk(context, proc)->read_ns,
				    last_walk(context, proc)->cost_ns, context->sample_ns)) {
		return;
	} else if (want.urgency >= URGENCY_MEMBER) {
		candidate.need *= 10; /* ahead of the rest, without starving them */
	}
	if (!ARRAY_PUSH(&smaps_reads_of(context)->candidates, candidate))
		smaps_reads_of(context)->waiting++;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct walk_candidate *a = left;
	const struct walk_candidate *b = right;

	return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(b->need, a->need);
}

/* Going through everyone again is worth it only with credit to spend, or a count to keep true. */
static void find_candidates(struct provider_context *context)
{
	struct smaps_reads *self = smaps_reads_of(context);
	const bool is_settled =
		self->all_seen_in == context->sample && !self->waiting &&
		self->credit_ns < (int64_t)context->procs->all.count * CONSIDERING_NS;
	const bool has_put_off = self->has_put_off || self->waiting;

	self->waiting = 0;
	self->candidates.count = 0;
	if (is_settled) {
		context_each_named(context, FROM_SMAPS, consider);
		return;
	}
	self->has_put_off = false;
	(has_put_off ? context_each_wanted : context_each_changed)(context, FROM_SMAPS, consider);
	if (context->demand->of_all & PROC_FILE(FROM_SMAPS))
		self->all_seen_in = context->sample;
}

static void update(struct provider_context *context)
{
	struct smaps_reads *self = smaps_reads_of(context);

	find_candidates(context);
	ARRAY_SORT(&self->candidates, compare_candidates);
	for (size_t i = 0; i < self->candidates.count; i++) {
		const struct walk_candidate *next = &self->candidates.items[i];
		const bool is_first_visible = next->rank == WALK_FIRST_VISIBLE;

		/* A first walk is free only for processes present at the start: new ones keep
		 * coming. */
		const bool is_free = is_first_visible && !next->proc->is_newcomer;
		if (is_free || self->credit_ns > (is_first_visible ? -OVERDRAFT_NS : 0)) {
			start_walk(context, next->proc, is_free);
			continue;
		}
		self->waiting += next->rank != WALK_AGAIN;
		self->has_put_off = true;
	}
}

static void earn(struct provider_context *context)
{
	struct smaps_reads *self = smaps_reads_of(context);
	const int64_t elapsed_ns = context->sample > 1 ? context->sample_ns - self->earned_ns : 0;

	/* Credit is not saved up: that would allow a burst later. */
	self->credit_ns = MIN(self->credit_ns, 0) + elapsed_ns / 1000 * BUDGET_PER_MILLE;
	self->earned_ns = context->sample_ns;
}

static void publish(struct provider_context *context, struct snapshot *snapshot)
{
	snapshot->restrictions.pss_waiting = smaps_reads_of(context)->waiting;
}

static void free_candidates(struct provider_context *context)
{
	free(smaps_reads_of(context)->candidates.items);
}

DEFINE_PROVIDER(smaps) = {
	.state_size = sizeof(struct smaps_reads),
	.process_state_size = sizeof(struct last_walk),
	.sample = earn,
	.see_process = note_fork,
	.update = update,
	.publish = publish,
	.close = free_candidates,
};

void smaps_charge(const struct provider_context *asking, int64_t cpu_ns)
{
	smaps_reads_of(context_of(asking, &smaps_provider))->credit_ns -= cpu_ns;
}
