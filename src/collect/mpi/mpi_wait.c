/* The CPU time that each wanted rank's main thread spends inside MPI, by sampling. */
#include <errno.h>
#include <stdlib.h>

#include "collect/perf/counter_sets.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/profile/mpi_code.h"

/* Libraries can be loaded at any time, as by Python's import. */
#define MAPS_AGAIN_NS (5 * NS_PER_S)
#define SHORTEST_PERIOD_NS NS_PER_MS

struct sampled_rank {
	struct task_id id;
	struct mpi_code code;
	struct thread_sampler *sampler; /* NULL without MPI, or where it was refused */
	int64_t delay_ns;		/* that its period suits */
	int64_t maps_due_ns;
	bool has_met_new_code;
	uint64_t wanted_in; /* the last sample */
	uint64_t drained_in;
};

struct mpi_wait {
	struct provider_context context;
	ARRAY_OF(struct sampled_rank) ranks; /* in rising order of pid */
};

/* Reads the maps and opens the sampler; or, without `perf`, only closes one. */
struct mpi_work {
	struct process_work base;
	struct perf_host *perf;
	int64_t period_ns; /* 0 where the sampler is open already */
	struct mpi_code code;
	struct thread_sampler *sampler;
	enum refusal refusal;
};

static struct mpi_wait *mpi_wait_of(struct provider_context *context)
{
	return CONTAINER_OF(context, struct mpi_wait, context);
}

static struct mpi_work *mpi_work_of(struct work *work)
{
	return CONTAINER_OF(work, struct mpi_work, base.work);
}

static int compare_ranks(const void *left, const void *right)
{
	const struct task_id *a = left;
	const struct task_id *b = right;

	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->start_ns, b->start_ns);
}

static struct sampled_rank *find_rank(struct provider_context *context, struct task_id id)
{
	return ARRAY_FIND(&mpi_wait_of(context)->ranks, &id, compare_ranks);
}

static int read_code(struct mpi_work *self)
{
	struct line_reader reader;
	struct span line;
	int result = line_reader_open(&reader, self->base.proc_fd,
				      process_work_path(&self->base, "maps").text);

	while (result >= 0 && (result = line_reader_next(&reader, &line)) > 0)
		result = mpi_code_add(&self->code, line) ? 0 : -ENOMEM;
	line_reader_close(&reader);
	return result;
}

static void run_open(struct work *work)
{
	struct mpi_work *self = mpi_work_of(work);
	const int result = read_code(self);

	if (result == 0 && self->code.has_mpi && self->period_ns)
		self->refusal = thread_sampler_open(self->perf, self->base.id.pid, self->period_ns,
						    &self->sampler);
	process_work_done(&self->base, result);
}

static void run_close(struct work *work)
{
	thread_sampler_close(mpi_work_of(work)->sampler);
	mpi_work_of(work)->sampler = NULL;
}

static void destroy_work(struct work *work)
{
	run_close(work);
	free(mpi_work_of(work)->code.ranges.items);
	free(mpi_work_of(work));
}

static void set_status(struct provider_context *context, struct proc_entry *proc,
		       enum status status, bool is_sampled)
{
	struct task draft;

	task_copy(&draft, proc->task);
	for (enum field field = FIELD_MPI_TIME; field <= FIELD_MPI_SAMPLED; field++)
		if (is_sampled)
			task_set(&draft, field, task_field(&draft, field));
		else
			task_unset(&draft, field);
	task_set_status(&draft, FROM_MPI, status, context->now_ns());
	context_commit(context, proc, &draft);
}

static void finish_open(struct work *work, struct provider_context *context)
{
	struct mpi_work *self = mpi_work_of(work);
	struct proc_entry *proc = process_work_claim(&self->base, context);
	struct sampled_rank *rank = find_rank(context, self->base.id);

	if (!proc || !rank)
		return;
	if (self->base.result == 0) {
		const struct mpi_code old = rank->code;

		rank->code = self->code;
		self->code = old;
	}
	if (rank->sampler)
		return;
	rank->sampler = self->sampler;
	rank->drained_in = context->sample;
	self->sampler = NULL;
	set_status(context, proc,
		   self->refusal ? refusal_status(self->refusal)
				 : status_of_errno(self->base.result),
		   rank->sampler);
}

static void finish_close(struct work *work, struct provider_context *context)
{
	(void)work;
	(void)context;
}

static const struct work_ops open_ops = { run_open, finish_open, destroy_work, false };
static const struct work_ops close_ops = { run_close, finish_close, destroy_work, false };

static void read_maps(struct provider_context *context, struct proc_entry *proc,
		      struct sampled_rank *rank)
{
	struct mpi_work *self = process_work_new(context, proc, sizeof *self);

	if (!self)
		return;
	self->perf = counter_sets_of(context)->perf;
	/* A little off the round figure, so as not to fall in step with timers. */
	if (!rank->sampler)
		self->period_ns =
			MAX(rank->delay_ns / THREAD_SAMPLES_PER_READ, SHORTEST_PERIOD_NS) * 103 /
			100;
	rank->maps_due_ns = context->sample_ns + MAPS_AGAIN_NS;
	rank->has_met_new_code = false;
	context_submit(context, &self->base.work, &open_ops);
}

static void drain(struct provider_context *context, struct proc_entry *proc,
		  struct sampled_rank *rank)
{
	int64_t inside_ns = task_field(proc->task, FIELD_MPI_TIME);
	int64_t sampled_ns = task_field(proc->task, FIELD_MPI_SAMPLED);
	struct thread_sample sample;
	struct task draft;

	while (thread_sampler_next(rank->sampler, &sample)) {
		const enum code_kind kind = mpi_code_kind(&rank->code, &sample);

		inside_ns += kind == CODE_MPI ? sample.ran_ns : 0;
		sampled_ns += sample.ran_ns;
		rank->has_met_new_code |= kind == CODE_UNMAPPED;
	}
	rank->drained_in = context->sample;
	task_copy(&draft, proc->task);
	task_set(&draft, FIELD_MPI_TIME, inside_ns);
	task_set(&draft, FIELD_MPI_SAMPLED, sampled_ns);
	task_set_status(&draft, FROM_MPI, STATUS_OK, context->now_ns());
	context_commit(context, proc, &draft);
}

static struct sampled_rank *add_rank(struct provider_context *context, struct task_id id)
{
	struct mpi_wait *self = mpi_wait_of(context);
	const struct sampled_rank rank = { .id = id, .delay_ns = context->demand->delay_ns };

	if (!ARRAY_PUSH(&self->ranks, rank))
		return NULL;
	ARRAY_SORT(&self->ranks, compare_ranks);
	return find_rank(context, id);
}

static void follow(struct provider_context *context, struct proc_entry *proc, struct want want)
{
	const struct task *task = proc->task;

	(void)want;
	if (!bits_has(task->known, FIELD_RANK) || !task_has_memory(task))
		return;
	if (!context->is_local || !counter_sets_of(context)->perf) {
		set_status(context, proc, STATUS_UNSUPPORTED, false);
		return;
	}

	struct sampled_rank *rank = find_rank(context, task->id);
	if (!rank && !(rank = add_rank(context, task->id)))
		return;
	rank->wanted_in = context->sample;
	if (rank->sampler && rank->drained_in != context->sample)
		drain(context, proc, rank);
	if (proc_can_take_work(proc, context->sample) && context->sample_ns >= rank->maps_due_ns &&
	    (!rank->sampler || rank->has_met_new_code))
		read_maps(context, proc, rank);
}

static void give_up(struct provider_context *context, struct sampled_rank *rank)
{
	struct proc_entry *proc = proc_table_find_task(context->procs, rank->id);
	struct mpi_work *closing = rank->sampler ? calloc(1, sizeof *closing) : NULL;

	if (proc)
		set_status(context, proc, STATUS_PENDING, false);
	free(rank->code.ranges.items);
	if (!closing) {
		thread_sampler_close(rank->sampler);
		return;
	}
	closing->sampler = rank->sampler;
	context_submit(context, &closing->base.work, &close_ops);
}

static void update(struct provider_context *context)
{
	struct mpi_wait *self = mpi_wait_of(context);
	size_t kept = 0;

	context_each_wanted(context, FROM_MPI, follow);
	for (size_t i = 0; i < self->ranks.count; i++) {
		struct sampled_rank *rank = &self->ranks.items[i];

		if (rank->wanted_in == context->sample &&
		    rank->delay_ns == context->demand->delay_ns)
			self->ranks.items[kept++] = *rank;
		else
			give_up(context, rank);
	}
	self->ranks.count = kept;
}

static void stop(struct provider_context *context)
{
	struct mpi_wait *self = mpi_wait_of(context);

	for (size_t i = 0; i < self->ranks.count; i++) {
		thread_sampler_close(self->ranks.items[i].sampler);
		free(self->ranks.items[i].code.ranges.items);
	}
	free(self->ranks.items);
}

DEFINE_PROVIDER(mpi_wait) = {
	.state_size = sizeof(struct mpi_wait),
	.update = update,
	.close = stop,
};
