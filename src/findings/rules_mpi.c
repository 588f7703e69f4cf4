/* Ranks that wait spin at full speed, so the one that holds them up is the one that is not in MPI.
 */
#include <stdlib.h>

#include "proctop/derive/rates.h"
#include "rules.h"

/* Points of mpi_wait between the slow rank and the median of the others. */
static const struct hysteresis far_behind = { 25, 15 };
/* Ranks that are this near to the slowest, in points, are as slow as it. */
#define ALIKE 10

struct measured_rank {
	pid_t launcher;
	double mpi_wait;
	const struct task *process;
};

typedef ARRAY_OF(struct measured_rank) measured_ranks;

/* The ranks of one program on a node have one parent, though each may have a script between. */
static pid_t launcher_of(struct rule_context *context, const struct task *process)
{
	const struct task_list *all = context->interval->now->processes;

	for (size_t depth = 0; depth < all->count; depth++) {
		const struct task *parent =
			task_list_find(all, (pid_t)process->fields[FIELD_PPID], 0);

		if (parent)
			rule_context_want(context, parent, PROC_FILE(FROM_RANK));
		if (!parent || !bits_has(parent->known, FIELD_RANK) ||
		    parent->fields[FIELD_RANK] != process->fields[FIELD_RANK])
			break;
		process = parent;
	}
	return (pid_t)process->fields[FIELD_PPID];
}

static int compare_ranks(const void *left, const void *right)
{
	const struct measured_rank *a = left;
	const struct measured_rank *b = right;

	return a->launcher != b->launcher ? COMPARE(a->launcher, b->launcher)
					  : COMPARE(a->mpi_wait, b->mpi_wait);
}

static void report(struct rule_context *context, const struct measured_rank *slow, size_t others,
		   double their_wait)
{
	struct pending_finding *pending = rule_context_report(
		context, subject_of(slow->process),
		"profile it, and see whether it has more work or a shared CPU",
		"%zu other rank%s for it, %.0f%% of the time in MPI against its %.0f%%", others,
		others == 1 ? " waits" : "s wait", their_wait, slow->mpi_wait);

	pending_finding_set(pending, NUMBER_RANK, (double)slow->process->fields[FIELD_RANK]);
	pending_finding_set(pending, NUMBER_MPI_WAIT, slow->mpi_wait);
	pending_finding_set(pending, NUMBER_MPI_WAIT_OF_OTHERS, their_wait);
}

/* `ranks` are those of one program, in rising order of mpi_wait. */
static void examine_program(struct rule_context *context, const struct measured_rank *ranks,
			    size_t count)
{
	size_t slow = 1;

	while (slow < count && ranks[slow].mpi_wait <= ranks[0].mpi_wait + ALIKE)
		slow++;
	/* Where most ranks work and a few wait, as a master does for its workers, all is well. */
	if (2 * slow > count)
		return;

	const double their_wait = ranks[slow + (count - slow - 1) / 2].mpi_wait;
	for (size_t i = 0; i < slow; i++)
		if (their_wait - ranks[i].mpi_wait >=
		    rule_context_threshold(context, subject_of(ranks[i].process), far_behind))
			report(context, &ranks[i], count - slow, their_wait);
}

void rule_straggler(struct rule_context *context)
{
	measured_ranks ranks = { 0 };
	bool is_whole = true;

	for (size_t i = 0; i < context->active.count; i++) {
		const struct member *member = &context->active.items[i];

		if (task_status(member->task, FIELD_MPI_SAMPLED) != STATUS_OK)
			continue;

		const struct value inside = task_rate(context->interval, member, FIELD_MPI_TIME);
		const struct value all = task_rate(context->interval, member, FIELD_MPI_SAMPLED);
		if (value_is_known(all) && all.number > 0)
			is_whole &= ARRAY_PUSH(
				&ranks, ((struct measured_rank){ launcher_of(context, member->task),
								 100 * inside.number / all.number,
								 member->task }));
	}
	ARRAY_SORT(&ranks, compare_ranks);
	for (size_t first = 0, end = 0; is_whole && first < ranks.count; first = end) {
		while (end < ranks.count &&
		       ranks.items[end].launcher == ranks.items[first].launcher)
			end++;
		examine_program(context, ranks.items + first, end - first);
	}
	free(ranks.items);
}
