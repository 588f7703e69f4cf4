#include <errno.h>

#include "site.h"

/* One event, summed over the groups that hold it: one for each kind of core. */
struct count_sum {
	uint64_t count;
	uint64_t running_ns;
	uint64_t enabled_ns; /* the least: each group is enabled on all kinds of core */
	bool is_begun;
};

static int read_groups(struct site *site, struct perf_system *system)
{
	int result = site->presence.members.count ? group_read(&site->presence, system) : 0;

	for (size_t i = 0; i < site->groups.count && result == 0; i++)
		result = group_read(&site->groups.items[i], system);
	return result;
}

static void add_group(const struct group *group, struct count_sum sums[GROUP_LIMIT])
{
	for (size_t i = 0; i < group->members.count; i++) {
		const struct group_member *member = &group->members.items[i];
		struct count_sum *sum = &sums[member->event];

		sum->count += member->count;
		sum->running_ns += group->running_ns;
		if (!sum->is_begun || group->enabled_ns < sum->enabled_ns)
			sum->enabled_ns = group->enabled_ns;
		sum->is_begun = true;
	}
}

/*
 * The time for which an event should have run. A task's events stay enabled while it is on a CPU
 * or a kind of core that they are not for, and that time must not pass for multiplexing.
 */
static uint64_t due_ns(const struct site *site, const struct site_counts *counts,
		       const struct count_sum *sum)
{
	if (counts->gap)
		return sum->running_ns;
	if (target_is_task(site->target) && site->target.cpu != TARGET_ANY_CPU)
		return site->presence.running_ns;
	return sum->enabled_ns;
}

/* Scales by this interval's times alone, as the share of the PMU changes with the load. */
static void advance(struct site_counts *counts, const struct count_sum *sum, uint64_t due,
		    double scale, struct event_count *total)
{
	const uint64_t waited_ns = due > sum->running_ns ? due - sum->running_ns : 0;
	const uint64_t waiting_ns = MAX(waited_ns, counts->waiting_ns) - counts->waiting_ns;
	const uint64_t running_ns = sum->running_ns - counts->running_ns;
	double count = (double)(sum->count - counts->count);

	if (running_ns && waiting_ns)
		count *= (double)(running_ns + waiting_ns) / (double)running_ns;
	total->count += count * scale;
	total->running_ns += running_ns;
	total->enabled_ns += running_ns + waiting_ns;
	counts->count = sum->count;
	counts->running_ns = sum->running_ns;
	counts->waiting_ns += waiting_ns;
}

int site_read(struct site *site, struct perf_system *system, const struct event_list *events,
	      struct event_count *totals)
{
	struct count_sum sums[GROUP_LIMIT] = { 0 };
	uint64_t enabled_ns = 0;
	const int result = read_groups(site, system);

	if (result < 0)
		return result;
	for (size_t i = 0; i < site->groups.count; i++) {
		add_group(&site->groups.items[i], sums);
		enabled_ns += site->groups.items[i].enabled_ns;
	}
	for (size_t i = 0; i < events->count; i++)
		if (site->counted & event_bit(i))
			advance(&site->counts[i], &sums[i],
				due_ns(site, &site->counts[i], &sums[i]), events->events[i].scale,
				&totals[i]);

	const bool has_run = enabled_ns > site->enabled_ns;
	site->enabled_ns = enabled_ns;
	/* Time never stands still for a CPU, unless it has been offline. */
	if (!has_run && site->counted && site->target.kind == TARGET_CPU)
		return -ENODEV;
	return has_run;
}
