#include "smaps_reads.h"

#include <errno.h>
#include <stdlib.h>

#include "collect/core/process_work.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/procfs/smaps.h"

/* The promise is 2% of one CPU; the rest is left for choosing what to walk. */
#define BUDGET_PER_MILLE 17
/* To hand a walk out and store its result. Beside that of a tiny process, this is not small. */
#define HANDLING_NS (12 * NS_PER_US)
#define CONSIDERING_NS 200
#define REST_PER_WALK 100
/* How far new rows in sight may overdraw the budget for their first value. */
#define OVERDRAFT_NS (500 * NS_PER_MS)

#define SMALL_WALK_NS (50 * NS_PER_US)
#define BYTES_WALKED_PER_NS 128

/* As the time of a reading, this keeps it from ever going stale. */
#define FOR_GOOD_NS INT64_MAX

struct walk_work {
	struct process_work base;
	int64_t reserved_ns;
	bool is_free;
	struct smaps_sum sum;
};

static struct walk_work *walk_work_of(struct work *work)
{
	return CONTAINER_OF(process_work_of(work), struct walk_work, base);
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
	int result = sum_file(self, "smaps_rollup");

	if (result == -ENOENT) /* before Linux 4.14 */
		result = sum_file(self, "smaps");
	process_work_done(&self->base, result);
}

static void store(struct collector *collector, struct proc_entry *proc, const struct smaps_sum *sum,
		  enum status status, int64_t read_ns)
{
	struct task *draft = &collector->pass.process;

	proc->walked_ns = read_ns;
	proc->walked_rss = proc->task->fields[FIELD_RSS];
	proc->walked_faults = proc->task->fields[FIELD_MINOR_FAULTS];
	task_copy(draft, proc->task);
	smaps_store(sum, draft);
	/* It has grown since its RSS was read, which the walk has counted too; but a pause stays
	 * still. */
	if (read_ns >= draft->read_ns[FROM_STAT] &&
	    read_ns - collector->sample_ns <= collector->demand.delay_ns &&
	    sum->figures[SMAPS_PSS] > draft->fields[FIELD_RSS])
		task_set(draft, FIELD_RSS, MAX(sum->figures[SMAPS_RSS], draft->fields[FIELD_RSS]));
	task_set_status(draft, FROM_SMAPS, status, read_ns);
	collector_commit(collector, proc, draft);
}

static void finish_walk(struct work *work, struct collector *collector)
{
	struct walk_work *self = walk_work_of(work);
	struct proc_entry *proc = process_work_claim(&self->base, collector);

	if (!self->is_free)
		collector->smaps_reads.credit_ns += self->reserved_ns - work->cpu_ns;
	if (!proc)
		return;
	proc->walk_cost_ns = work->cpu_ns;
	store(collector, proc, &self->sum, status_of_errno(self->base.result), self->base.read_ns);
}

static void destroy_walk(struct work *work)
{
	free(walk_work_of(work));
}

static const struct work_ops walk_ops = { walk, finish_walk, destroy_walk, true };

static void start_walk(struct collector *collector, struct proc_entry *proc, bool is_free)
{
	struct process_work *work =
		process_work_new(collector, proc, &walk_ops, sizeof(struct walk_work));

	if (!work)
		return;

	struct walk_work *self = walk_work_of(&work->work);
	self->is_free = is_free;
	self->reserved_ns = proc->walk_cost_ns ? proc->walk_cost_ns
					       : SMALL_WALK_NS + proc->task->fields[FIELD_RSS] /
									 BYTES_WALKED_PER_NS;
	if (!is_free)
		collector->smaps_reads.credit_ns -= self->reserved_ns + HANDLING_NS;
	pool_submit(collector->pool, &work->work);
}

bool walk_is_allowed(int64_t walked_ns, int64_t cost_ns, int64_t now_ns)
{
	return now_ns - walked_ns >= REST_PER_WALK * cost_ns;
}

/* Copy-on-write raises PSS and not RSS, by at most a page for each fault. */
static bool may_have_copied(const struct collector *collector, const struct proc_entry *proc)
{
	const struct task *task = proc->task;
	const int64_t pss = task_field(task, FIELD_PSS);
	const int64_t faults = task->fields[FIELD_MINOR_FAULTS] - proc->walked_faults;

	return MIN(faults, (task->fields[FIELD_RSS] - pss) / collector->units.page_bytes) >
	       pss / 20 / collector->units.page_bytes;
}

/* The budget is a ceiling, not a target: an unchanged process out of focus can wait. */
static int64_t useful_age_ns(const struct collector *collector, const struct proc_entry *proc,
			     struct want want)
{
	const int64_t change = llabs(proc->task->fields[FIELD_RSS] - proc->walked_rss);

	if (want.urgency == URGENCY_FOCUSED ||
	    (want.urgency == URGENCY_VISIBLE && change > proc->walked_rss / 100))
		return 0;
	if (change || (want.urgency >= URGENCY_MEMBER && may_have_copied(collector, proc)))
		return 3 * NS_PER_S;
	if (want.urgency == URGENCY_VISIBLE)
		return 10 * NS_PER_S;
	return (want.proc_files & PROC_FILE(FROM_RECORDER) ? 60 : 20) * NS_PER_S;
}

/* A kernel thread can exec, and a zombie comes back when another of its threads does. */
static bool lacks_a_walk(const struct proc_entry *proc)
{
	const enum status status = proc->task->status[FROM_SMAPS];

	return status == STATUS_PENDING || status == STATUS_BLOCKED ||
	       proc->walked_ns == FOR_GOOD_NS;
}

static void consider(struct collector *collector, struct proc_entry *proc, struct want want)
{
	const struct task *task = proc->task;
	const int64_t age_ns = collector->sample_ns - proc->walked_ns;
	struct walk_candidate candidate = { proc, WALK_AGAIN, age_ns };

	if (!proc_can_take_work(proc, collector->sample))
		return;
	if (!task_has_memory(task)) {
		store(collector, proc, &(struct smaps_sum){ .present = ~0U }, STATUS_OK,
		      FOR_GOOD_NS);
		return;
	}
	if (lacks_a_walk(proc)) {
		/* PSS is at most RSS, so large ones first finds the top of the order soonest. */
		candidate.rank = want.urgency >= URGENCY_MEMBER ? WALK_FIRST_VISIBLE : WALK_FIRST;
		candidate.need = task->fields[FIELD_RSS];
	} else if (age_ns <= useful_age_ns(collector, proc, want) ||
		   !walk_is_allowed(proc->walked_ns, proc->walk_cost_ns, collector->sample_ns)) {
		return;
	} else if (want.urgency >= URGENCY_MEMBER) {
		candidate.need *= 10; /* ahead of the rest, without starving them */
	}
	if (!ARRAY_PUSH(&collector->smaps_reads.candidates, candidate))
		collector->smaps_reads.waiting++;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct walk_candidate *a = left;
	const struct walk_candidate *b = right;

	return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(b->need, a->need);
}

/* Going through everyone again is worth it only with credit to spend, or a count to keep true. */
static void find_candidates(struct collector *collector)
{
	struct smaps_reads *smaps_reads = &collector->smaps_reads;
	const bool is_settled =
		smaps_reads->surveyed_in == collector->sample && !smaps_reads->waiting &&
		smaps_reads->credit_ns < (int64_t)collector->proc_table.all.count * CONSIDERING_NS;

	smaps_reads->waiting = 0;
	smaps_reads->candidates.count = 0;
	if (is_settled) {
		collector_each_named(collector, PROC_FILE(FROM_SMAPS), consider);
		return;
	}
	collector_each_wanted(collector, PROC_FILE(FROM_SMAPS), consider);
	if (collector->demand.of_all & PROC_FILE(FROM_SMAPS))
		smaps_reads->surveyed_in = collector->sample;
}

void smaps_reads_dispatch(struct collector *collector)
{
	struct smaps_reads *smaps_reads = &collector->smaps_reads;

	find_candidates(collector);
	ARRAY_SORT(&smaps_reads->candidates, compare_candidates);
	for (size_t i = 0; i < smaps_reads->candidates.count; i++) {
		const struct walk_candidate *next = &smaps_reads->candidates.items[i];
		const bool is_first_visible = next->rank == WALK_FIRST_VISIBLE;

		/* Those there at the start are few enough; newcomers never stop coming. */
		if (is_first_visible && !next->proc->is_newcomer)
			start_walk(collector, next->proc, true);
		else if (smaps_reads->credit_ns > (is_first_visible ? -OVERDRAFT_NS : 0))
			start_walk(collector, next->proc, false);
		else
			smaps_reads->waiting += next->rank != WALK_AGAIN;
	}
}

void smaps_reads_earn(struct smaps_reads *smaps_reads, int64_t elapsed_ns)
{
	/* Credit is not saved up: that would allow a burst later. */
	smaps_reads->credit_ns =
		MIN(smaps_reads->credit_ns, 0) + elapsed_ns / 1000 * BUDGET_PER_MILLE;
}

void smaps_reads_publish(const struct smaps_reads *smaps_reads, struct snapshot *snapshot)
{
	snapshot->restrictions.pss_waiting = smaps_reads->waiting;
}

void smaps_reads_free(struct smaps_reads *smaps_reads)
{
	free(smaps_reads->candidates.items);
}
