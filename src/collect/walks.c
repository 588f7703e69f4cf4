#include "walks.h"

#include <errno.h>
#include <stdlib.h>

#include "process_job.h"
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

struct walk_job {
	struct process_job base;
	int64_t reserved_ns;
	bool is_free;
	struct smaps_sum sum;
};

static struct walk_job *walk_job_of(struct job *job)
{
	return CONTAINER_OF(process_job_of(job), struct walk_job, base);
}

static int sum_file(struct walk_job *self, const char *name)
{
	const struct proc_path path = process_job_path(&self->base, name);
	struct line_reader reader;
	struct span line;
	int result = line_reader_open(&reader, self->base.proc_fd, path.text);

	while (result >= 0 && (result = line_reader_next(&reader, &line)) > 0)
		smaps_add_line(&self->sum, line);
	line_reader_close(&reader);
	return result;
}

static void walk(struct job *job)
{
	struct walk_job *self = walk_job_of(job);
	int result = sum_file(self, "smaps_rollup");

	if (result == -ENOENT) /* before Linux 4.14 */
		result = sum_file(self, "smaps");
	process_job_done(&self->base, result);
}

static void store(struct collector *collector, struct watched *watched, const struct smaps_sum *sum,
		  enum status status, int64_t read_ns)
{
	struct task *draft = &collector->pass.process;

	watched->walked_ns = read_ns;
	watched->walked_rss = watched->task->fields[FIELD_RSS];
	watched->walked_faults = watched->task->fields[FIELD_MINOR_FAULTS];
	task_copy(draft, watched->task);
	smaps_store(sum, draft);
	/* It has grown since its RSS was read, which the walk has counted too; but a pause stays
	 * still. */
	if (read_ns >= draft->read_ns[FROM_STAT] &&
	    read_ns - collector->sample_ns <= collector->demand.delay_ns &&
	    sum->figures[SMAPS_PSS] > draft->fields[FIELD_RSS])
		task_set(draft, FIELD_RSS, MAX(sum->figures[SMAPS_RSS], draft->fields[FIELD_RSS]));
	task_set_status(draft, FROM_SMAPS, status, read_ns);
	collector_commit(collector, watched, draft);
}

static void finish_walk(struct job *job, struct collector *collector)
{
	struct walk_job *self = walk_job_of(job);
	struct watched *watched = process_job_claim(&self->base, collector);

	if (!self->is_free)
		collector->walks.credit_ns += self->reserved_ns - job->cpu_ns;
	if (!watched)
		return;
	watched->walk_cost_ns = job->cpu_ns;
	store(collector, watched, &self->sum, status_of_errno(self->base.result),
	      self->base.read_ns);
}

static void destroy_walk(struct job *job)
{
	free(walk_job_of(job));
}

static const struct job_ops walk_ops = { walk, finish_walk, destroy_walk, true };

static void start_walk(struct collector *collector, struct watched *watched, bool is_free)
{
	struct process_job *job =
		process_job_new(collector, watched, &walk_ops, sizeof(struct walk_job));

	if (!job)
		return;

	struct walk_job *self = walk_job_of(&job->job);
	self->is_free = is_free;
	self->reserved_ns =
		watched->walk_cost_ns
			? watched->walk_cost_ns
			: SMALL_WALK_NS + watched->task->fields[FIELD_RSS] / BYTES_WALKED_PER_NS;
	if (!is_free)
		collector->walks.credit_ns -= self->reserved_ns + HANDLING_NS;
	pool_submit(collector->pool, &job->job);
}

bool walk_is_allowed(int64_t walked_ns, int64_t cost_ns, int64_t now_ns)
{
	return now_ns - walked_ns >= REST_PER_WALK * cost_ns;
}

/* Copy-on-write raises PSS and not RSS, by at most a page for each fault. */
static bool may_have_copied(const struct collector *collector, const struct watched *watched)
{
	const struct task *task = watched->task;
	const int64_t pss = task_field(task, FIELD_PSS);
	const int64_t faults = task->fields[FIELD_MINOR_FAULTS] - watched->walked_faults;

	return MIN(faults, (task->fields[FIELD_RSS] - pss) / collector->units.page_bytes) >
	       pss / 20 / collector->units.page_bytes;
}

/* The budget is a ceiling, not a target: an unchanged process out of focus can wait. */
static int64_t useful_age_ns(const struct collector *collector, const struct watched *watched,
			     struct want want)
{
	const int64_t change = llabs(watched->task->fields[FIELD_RSS] - watched->walked_rss);

	if (want.urgency == URGENCY_FOCUSED ||
	    (want.urgency == URGENCY_VISIBLE && change > watched->walked_rss / 100))
		return 0;
	if (change || (want.urgency >= URGENCY_MEMBER && may_have_copied(collector, watched)))
		return 3 * NS_PER_S;
	if (want.urgency == URGENCY_VISIBLE)
		return 10 * NS_PER_S;
	return (want.origins & ORIGIN(FROM_RECORDER) ? 60 : 20) * NS_PER_S;
}

/* A kernel thread can exec, and a zombie comes back when another of its threads does. */
static bool lacks_a_walk(const struct watched *watched)
{
	const enum status status = watched->task->status[FROM_SMAPS];

	return status == STATUS_PENDING || status == STATUS_BLOCKED ||
	       watched->walked_ns == FOR_GOOD_NS;
}

static void consider(struct collector *collector, struct watched *watched, struct want want)
{
	const struct task *task = watched->task;
	const int64_t age_ns = collector->sample_ns - watched->walked_ns;
	struct walk_candidate candidate = { watched, WALK_AGAIN, age_ns };

	if (!watched_can_take_job(watched, collector->sample))
		return;
	if (!task_has_memory(task)) {
		store(collector, watched, &(struct smaps_sum){ .present = ~0U }, STATUS_OK,
		      FOR_GOOD_NS);
		return;
	}
	if (lacks_a_walk(watched)) {
		/* PSS is at most RSS, so large ones first finds the top of the order soonest. */
		candidate.rank = want.urgency >= URGENCY_MEMBER ? WALK_FIRST_IN_SIGHT : WALK_FIRST;
		candidate.need = task->fields[FIELD_RSS];
	} else if (age_ns <= useful_age_ns(collector, watched, want) ||
		   !walk_is_allowed(watched->walked_ns, watched->walk_cost_ns,
				    collector->sample_ns)) {
		return;
	} else if (want.urgency >= URGENCY_MEMBER) {
		candidate.need *= 10; /* ahead of the rest, without starving them */
	}
	if (!ARRAY_PUSH(&collector->walks.candidates, candidate))
		collector->walks.waiting++;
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
	struct walks *walks = &collector->walks;
	const bool is_settled =
		walks->surveyed_in == collector->sample && !walks->waiting &&
		walks->credit_ns < (int64_t)collector->roster.all.count * CONSIDERING_NS;

	walks->waiting = 0;
	walks->candidates.count = 0;
	if (is_settled) {
		collector_each_named(collector, ORIGIN(FROM_SMAPS), consider);
		return;
	}
	collector_each_wanted(collector, ORIGIN(FROM_SMAPS), consider);
	if (collector->demand.of_all & ORIGIN(FROM_SMAPS))
		walks->surveyed_in = collector->sample;
}

void walks_dispatch(struct collector *collector)
{
	struct walks *walks = &collector->walks;

	find_candidates(collector);
	ARRAY_SORT(&walks->candidates, compare_candidates);
	for (size_t i = 0; i < walks->candidates.count; i++) {
		const struct walk_candidate *next = &walks->candidates.items[i];
		const bool is_first_in_sight = next->rank == WALK_FIRST_IN_SIGHT;

		/* Those there at the start are few enough; newcomers never stop coming. */
		if (is_first_in_sight && !next->watched->is_newcomer)
			start_walk(collector, next->watched, true);
		else if (walks->credit_ns > (is_first_in_sight ? -OVERDRAFT_NS : 0))
			start_walk(collector, next->watched, false);
		else
			walks->waiting += next->rank != WALK_AGAIN;
	}
}

void walks_earn(struct walks *walks, int64_t elapsed_ns)
{
	/* Credit is not saved up: that would allow a burst later. */
	walks->credit_ns = MIN(walks->credit_ns, 0) + elapsed_ns / 1000 * BUDGET_PER_MILLE;
}

void walks_publish(const struct walks *walks, struct snapshot *snapshot)
{
	snapshot->limits.pss_waiting = walks->waiting;
}

void walks_free(struct walks *walks)
{
	free(walks->candidates.items);
}
