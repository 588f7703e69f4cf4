#include "census.h"

#include <errno.h>

#include "collector.h"
#include "proctop/base/clock.h"
#include "proctop/base/dir.h"
#include "visit.h"

/* Bounds the delay for a process with a chosen PID, should a failed fork have hidden its birth. */
#define LISTING_PERIOD_NS (15 * NS_PER_S)

/*
 * More births than new PIDs mean that the numbers have wrapped, or that one was chosen by
 * clone3's set_tid, or merely that another PID namespace is busy. Sandboxes report no births.
 */
static bool new_pids_explain_births(const struct census *census, struct births now)
{
	return census->births.forks > 0 && now.forks >= census->births.forks &&
	       census->settled_pid > 0 && census->settled_pid <= census->births.last_pid &&
	       now.forks - census->births.forks <= now.last_pid - census->births.last_pid;
}

static bool may_skip_listing(const struct collector *collector)
{
	const struct census *census = &collector->census;
	const struct births now = collector->node.births;

	return collector->is_local && !collector->node.hides_others &&
	       collector->sample_ns - census->listed_ns < LISTING_PERIOD_NS &&
	       new_pids_explain_births(census, now) &&
	       now.last_pid - census->settled_pid <= (int64_t)collector->roster.all.count;
}

/* Fails with -ENOTSUP where some process's clock does not answer, as a newcomer's may not. */
static int extend_roster(struct collector *collector)
{
	const watched_array *known = &collector->roster.all;
	int_array *pids = &collector->roster.listing;
	const pid_t first = (pid_t)collector->census.settled_pid + 1;
	const pid_t last = (pid_t)collector->node.births.last_pid;
	size_t next = 0;

	if (!ARRAY_RESERVE(pids, 2 * known->count))
		return -ENOMEM;
	pids->count = 0;
	for (pid_t candidate = first; next < known->count || candidate <= last;) {
		const struct watched *watched = next < known->count ? known->items[next] : NULL;

		if (watched && watched->lacks_clock)
			return -ENOTSUP;
		if (watched && (candidate > last || watched->pid < candidate)) {
			if (watched->task || process_cpu_ns(collector, watched->pid) >= 0)
				pids->items[pids->count++] = watched->pid;
			next++;
			continue;
		}
		/* A thread's id has no process clock. */
		if (process_cpu_ns(collector, candidate) >= 0)
			pids->items[pids->count++] = candidate;
		next += watched && watched->pid == candidate;
		candidate++;
	}
	return 0;
}

int census_take(struct collector *collector)
{
	struct census *census = &collector->census;
	int result = may_skip_listing(collector) ? extend_roster(collector) : -ENOTSUP;

	if (result == -ENOTSUP) {
		result = dir_list_numbers(collector->proc_fd, ".", &collector->roster.listing);
		census->listed_ns = collector->sample_ns;
	}
	if (result == 0)
		result = roster_update(&collector->roster);
	/* After a failure the roster has missed some, and the next sample must list them all. */
	census->settled_pid = result < 0 ? 0 : census->births.last_pid;
	census->births = result < 0 ? (struct births){ 0 } : collector->node.births;
	return result;
}
