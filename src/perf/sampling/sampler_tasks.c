/*
 * A process needs events on each thread that it has now, and later ones inherit. One that is born
 * during the opening may or may not have inherited, so it gets its own as well, and the samples of
 * all but one event are dropped.
 */
#include <stdlib.h>
#include <string.h>

#include "perf/events/machine.h"
#include "proctop/base/number_list.h"
#include "sampler_parts.h"

enum {
	LISTING_ROUNDS = 3,
	/* An event that misses this many samples in a row has gone, and its tid is reused. */
	RIVALS_UNTIL_TAKEOVER = 8,
};

static bool is_lower(const void *id, const void *than)
{
	return *(const pid_t *)id < *(const pid_t *)than;
}

/* Without memory the thread may be opened again, which the claims make harmless. */
static void cover(int_array *covered, pid_t tid)
{
	const size_t place = ARRAY_BISECT(covered, &tid, is_lower);

	if (number_list_has(covered, tid) || !ARRAY_RESERVE(covered, covered->count + 1))
		return;
	memmove(covered->items + place + 1, covered->items + place,
		(covered->count++ - place) * sizeof(int));
	covered->items[place] = tid;
}

static void uncover(int_array *covered, pid_t tid)
{
	const size_t place = ARRAY_BISECT(covered, &tid, is_lower);

	if (number_list_has(covered, tid))
		memmove(covered->items + place, covered->items + place + 1,
			(--covered->count - place) * sizeof(int));
}

static bool is_first_claim(struct perf_sampler *sampler, const struct record *record,
			   uint64_t event_id)
{
	struct claim *claim =
		&sampler->claims[((size_t)record->tid * 67 + (size_t)record->cpu) % SAMPLER_CLAIMS];

	if (claim->tid == record->tid && claim->cpu == record->cpu && claim->event_id != event_id &&
	    ++claim->rivals < RIVALS_UNTIL_TAKEOVER)
		return false;
	*claim = (struct claim){ record->tid, record->cpu, event_id, 0 };
	return true;
}

bool sampler_admits(struct perf_sampler *sampler, const struct record *record, struct span bytes)
{
	if (sampler->is_wide)
		return true;
	if (record->kind == RECORD_FORK && sampler->reach == REACH_DESCENDANTS)
		cover(&sampler->covered, record->tid);
	else if (record->kind == RECORD_EXIT)
		uncover(&sampler->covered, record->tid);
	if (record->kind != RECORD_SAMPLE)
		return true;
	/* Before Linux 5.13 children inherit along with threads, wanted or not. */
	return (sampler->takes_children || number_list_has(&sampler->members, record->pid) ||
		number_list_has(&sampler->members, record->tid)) &&
	       is_first_claim(sampler, record, record_event_id(&sampler->format, bytes));
}

static enum refusal open_thread(struct perf_sampler *sampler, pid_t tid, enum reach reach)
{
	if (number_list_has(&sampler->covered, tid))
		return REFUSAL_NONE;

	const enum refusal refusal =
		sampler_attach(sampler, target_thread(tid, TARGET_ANY_CPU), reach);
	if (!refusal)
		cover(&sampler->covered, tid);
	/* Opening a large job takes longer than the rings last. */
	perf_sampler_collect(sampler);
	return refusal;
}

/* Where one thread is refused, thousands will fare no better. */
static enum refusal open_threads(struct perf_sampler *sampler, const int_array *threads)
{
	enum refusal outcome = REFUSAL_GONE;

	for (size_t i = 0; i < threads->count; i++) {
		const enum refusal refusal =
			open_thread(sampler, threads->items[i], sampler->reach);

		if (refusal && refusal != REFUSAL_GONE)
			return refusal;
		outcome = refusal ? outcome : REFUSAL_NONE;
	}
	return outcome;
}

static enum refusal open_process(struct perf_sampler *sampler, pid_t pid)
{
	int_array threads = { 0 };
	enum refusal refusal = REFUSAL_NONE;
	size_t opened = SIZE_MAX;

	for (int round = 0; round < LISTING_ROUNDS && !refusal && opened != sampler->covered.count;
	     round++) {
		const int result = host_list_threads(sampler->host, pid, &threads);

		opened = sampler->covered.count;
		refusal = result == 0 ? open_threads(sampler, &threads)
				      : diagnose(&sampler->diagnosis, sampler->host,
						 target_thread(pid, TARGET_ANY_CPU), false, result);
	}
	free(threads.items);
	return refusal;
}

/* An event hangs up once its thread has ended, and all that inherited from it. */
static void close_ended(struct perf_sampler *sampler)
{
	struct pollfd *all = sampler->descriptors.items;
	size_t kept = 0;

	if (!sampler->descriptors.count || poll(all, sampler->descriptors.count, 0) <= 0)
		return;
	for (size_t i = 0; i < sampler->descriptors.count; i++) {
		if (all[i].revents & POLLHUP)
			host_close(sampler->host, all[i].fd);
		else
			all[kept++] = all[i];
	}
	sampler->descriptors.count = kept;
}

static void open_task(struct perf_sampler *sampler, struct task_id task)
{
	const enum refusal refusal = task.tid ? open_thread(sampler, task.tid, REACH_THREAD)
					      : open_process(sampler, task.pid);

	if (refusal && refusal != REFUSAL_GONE)
		sampler->state.gaps |= REFUSAL_BIT(refusal);
	if (refusal && (!sampler->state.refusal || refusal != REFUSAL_GONE))
		sampler->state.refusal = refusal;
}

void perf_sampler_follow(struct perf_sampler *sampler, const struct profile_demand *demand)
{
	int_array members = { 0 };

	if (sampler->is_wide || !sampler->rings.count ||
	    !ARRAY_RESERVE(&members, demand->tasks.count))
		return;
	close_ended(sampler);
	for (size_t i = 0; i < demand->tasks.count; i++)
		members.items[members.count++] = task_id_number(demand->tasks.items[i]);
	ARRAY_SORT(&members, array_compare_ints);

	const int_array earlier = sampler->members;
	sampler->members = members;
	for (size_t i = 0; i < demand->tasks.count; i++)
		if (!number_list_has(&earlier, task_id_number(demand->tasks.items[i])))
			open_task(sampler, demand->tasks.items[i]);
	free(earlier.items);
}
