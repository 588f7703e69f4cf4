#include "steps.h"

#include <stdlib.h>

#include "proctop/base/clock.h"

/* Each try is a line in Slurm's accounts, so they thin out faster than logins do. */
#define LONGEST_BACK_OFF_NS (600 * NS_PER_S)

enum {
	/*
	 * Beyond Slurm's TreeWidth, of which this is the least default, nodes pass a launch on to
	 * others. One that hangs then silences them all, and only a narrow launch tells them apart.
	 */
	DIRECT_LAUNCH_LIMIT = 16
};

static bool is_suspect(const struct link *link)
{
	return !link->step && link->failures;
}

int64_t steps_launch_ns(const struct link *link)
{
	if (!link->target.job || link->next_step)
		return INT64_MAX;
	if (link->step)
		return link->step->replace_ns;
	if (!link->failures)
		return 0;
	return link->phase_began_ns +
	       MIN(NS_PER_S << 2 * MIN(link->failures - 1, 5), LONGEST_BACK_OFF_NS);
}

/* A node that has failed may spoil a launch, so it does not share one with those that work. */
static bool can_join(const struct link *link, const struct link *first, int64_t now_ns)
{
	return link->target.job == first->target.job && is_suspect(link) == is_suspect(first) &&
	       link->missed_launch == first->missed_launch && now_ns >= steps_launch_ns(link);
}

void steps_launch(step_array *steps, struct link *links, size_t count, struct link_terms *terms,
		  int64_t now_ns)
{
	ARRAY_OF(struct step_task) tasks = { 0 };
	const size_t limit = links[0].missed_launch ? DIRECT_LAUNCH_LIMIT : count;
	bool has_room = ARRAY_RESERVE(steps, steps->count + 1);

	for (size_t i = 0; has_room && i < count && tasks.count < limit; i++)
		if (!i || can_join(&links[i], &links[0], now_ns))
			has_room = ARRAY_PUSH(&tasks, ((struct step_task){ .link = &links[i] }));
	if (!has_room) {
		free(tasks.items);
		links[0].step = NULL;
		link_fail(&links[0], &(struct error){ "out of memory on this machine" }, now_ns);
		return;
	}

	struct step *step = step_launch(tasks.items, tasks.count, terms, now_ns);
	if (step)
		steps->items[steps->count++] = step;
}

void steps_attend(step_array *steps, const struct link_terms *terms, const struct pollfd *fds,
		  int64_t now_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < steps->count; i++) {
		if (step_attend(steps->items[i], terms, &fds[i * CHILD_FD_COUNT], now_ns))
			steps->items[kept++] = steps->items[i];
		else
			step_free(steps->items[i]);
	}
	steps->count = kept;
}

void steps_free(step_array *steps)
{
	for (size_t i = 0; i < steps->count; i++)
		step_free(steps->items[i]);
	free((void *)steps->items);
}
