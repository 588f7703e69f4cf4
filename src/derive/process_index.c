#include "proctop/derive/process_index.h"

#include <stdlib.h>

#include "proctop/model/task_prefetch.h"

#define INTERVAL_TRAITS (TRAIT_CHANGED | TRAIT_UNSETTLED)

static unsigned traits_of(const struct task *process)
{
	const int64_t state = process->fields[FIELD_STATE];

	return (state == 'R' ? TRAIT_RUNNING : 0U) | (state == 'D' ? TRAIT_UNINTERRUPTIBLE : 0U) |
	       (state == 'Z' ? TRAIT_ZOMBIE : 0U) |
	       (process->fields[FIELD_RSS] >= LARGE_RSS ? TRAIT_LARGE : 0U) |
	       (process->status[FROM_WAIT] == STATUS_OK || state == 'T' ? TRAIT_WAITING : 0U) |
	       (process->threads ? TRAIT_THREADS_READ : 0U) |
	       (process->fields[FIELD_THREADS] > 1 ? TRAIT_MULTITHREADED : 0U) |
	       (process->texts[TEXT_JOB] ? TRAIT_IN_JOB : 0U) |
	       (process->texts[TEXT_LIMITED_BY] ? TRAIT_LIMITED : 0U) |
	       (bits_has(process->known, FIELD_RANK) ? TRAIT_RANK : 0U);
}

/* Adds the process to the sums, or with a sign of -1 takes it out. Returns its traits. */
static unsigned count_in(struct process_index *index, const struct task *process, int sign)
{
	const unsigned traits = traits_of(process);

	index->threads += sign * CLAMP(process->fields[FIELD_THREADS], 0, INT32_MAX);
	for (unsigned left = traits; left; left &= left - 1)
		index->counts[__builtin_ctz(left)] += (size_t)sign;
	return traits;
}

/* `*next` moves on through `before`, for tasks that come in rising order of pid. */
static const struct task *former_self(const struct task_list *before, size_t *next,
				      const struct task *task)
{
	for (; before && *next < before->count; ++*next) {
		const struct task *old = before->tasks[*next];

		if (old == task || task_id_equal(old->id, task->id))
			return before->tasks[(*next)++];
		if (old->id.pid >= task->id.pid)
			break;
	}
	return NULL;
}

/* Takes out the last update's records before the task, or all for NULL. True if it is the next. */
static bool skip_to(struct process_index *index, size_t *next, const struct task *task)
{
	for (; index->records && *next < index->records->count; ++*next) {
		const struct task *old = index->records->tasks[*next];

		if (old == task)
			return true;
		if (task && old->id.pid > task->id.pid)
			break;
		count_in(index, old, -1);
		if (*next < index->moves.count)
			index->moves.items[*next] = PROCESS_UNSETTLED;
	}
	return false;
}

/* For a record that the last update had at `from`. */
static unsigned carry(struct process_index *index, const struct member *member, size_t from,
		      size_t to, bool is_new)
{
	if (!index->moves.count)
		return traits_of(member->task) | TRAIT_UNSETTLED;

	const unsigned old = index->traits.items[from];
	const bool is_settled =
		!is_new || (!(old & TRAIT_CHANGED) && member->task == member->task_before);

	index->moves.items[from] = is_settled ? (uint32_t)to : PROCESS_UNSETTLED;
	return (old & ~(unsigned)INTERVAL_TRAITS) | (is_settled ? 0U : TRAIT_UNSETTLED);
}

static unsigned changed_trait(const struct member *member)
{
	return member->task != member->task_before ? TRAIT_CHANGED : 0U;
}

void process_index_update(struct process_index *index, const struct interval *interval, bool is_new,
			  struct member *room)
{
	struct task_list *now = interval->now->processes;
	const struct task_list *before = interval->before ? interval->before->processes : NULL;
	const bool has_room = ARRAY_RESERVE(&index->spare, now->count) &&
			      ARRAY_RESERVE(&index->moves, index->traits.count);
	trait_array made = index->spare;
	size_t paired = 0;
	size_t seen = 0;

	index->moves.count = has_room ? index->traits.count : 0;
	made.count = has_room ? now->count : 0;
	for (size_t i = 0; i < now->count; i++) {
		const struct task *task = now->tasks[i];

		task_prefetch_changed(now, i, index->records, seen);
		room[i] = (struct member){ .task = task,
					   .task_before = former_self(before, &paired, task),
					   .process = task,
					   .interval = interval->host ? interval : NULL };

		const unsigned traits = skip_to(index, &seen, task)
						? carry(index, &room[i], seen++, i, is_new)
						: count_in(index, task, 1) | TRAIT_UNSETTLED;
		if (has_room)
			made.items[i] = (uint16_t)(traits | changed_trait(&room[i]));
	}
	skip_to(index, &seen, NULL);
	task_list_hold(now);
	task_list_drop(index->records);
	index->records = now;
	index->spare = index->traits;
	index->traits = made;
	index->members = (member_array){ .items = room, .count = now->count };
	index->updates++;
}

void process_index_free(struct process_index *index)
{
	task_list_drop(index->records);
	free(index->moves.items);
	free(index->traits.items);
	free(index->spare.items);
	*index = (struct process_index){ .updates = index->updates };
}

unsigned process_index_traits(const struct process_index *index, const struct member *member)
{
	return index->traits.count
		       ? index->traits.items[member - index->members.items]
		       : traits_of(member->task) | changed_trait(member) | TRAIT_UNSETTLED;
}

const struct member *process_index_next(const struct process_index *index,
					const struct member *last, unsigned traits)
{
	const struct member *members = index->members.items;
	size_t i = last ? (size_t)(last - members) + 1 : 0;

	while (i < index->traits.count && !(index->traits.items[i] & traits))
		i++;
	while (i < index->members.count && !(process_index_traits(index, &members[i]) & traits))
		i++;
	return i < index->members.count ? &members[i] : NULL;
}

size_t process_index_count(const struct process_index *index, enum process_trait trait)
{
	return index->counts[__builtin_ctz(trait)];
}
