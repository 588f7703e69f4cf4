#include "proctop/model/demand.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void demand_clear(struct demand *demand)
{
	for (size_t i = 0; i < demand->counted.count; i++)
		text_drop(demand->counted.items[i].cgroup);
	event_list_drop(demand->events);
	*demand = (struct demand){ .wants = demand->wants,
				   .counted = demand->counted,
				   .counted_cpus = demand->counted_cpus,
				   .profile = demand->profile };
	demand->wants.count = demand->counted.count = demand->counted_cpus.count = 0;
	profile_demand_clear(&demand->profile);
}

void demand_free(struct demand *demand)
{
	demand_clear(demand);
	free(demand->wants.items);
	free(demand->counted.items);
	free(demand->counted_cpus.items);
	profile_demand_free(&demand->profile);
	*demand = (struct demand){ 0 };
}

int demand_add_counted(struct demand *demand, struct counted what)
{
	if (!ARRAY_PUSH(&demand->counted, what))
		return -ENOMEM;
	text_hold(what.cgroup);
	return 0;
}

int demand_copy(struct demand *to, const struct demand *from)
{
	if (!ARRAY_RESERVE(&to->wants, from->wants.count) ||
	    !ARRAY_RESERVE(&to->counted, from->counted.count) ||
	    !ARRAY_RESERVE(&to->counted_cpus, from->counted_cpus.count))
		return -ENOMEM;
	demand_clear(to);
	to->of_all = from->of_all;
	to->of_threads = from->of_threads;
	to->lists = from->lists;
	to->detail = from->detail;
	to->detail_host = from->detail_host;
	to->delay_ns = from->delay_ns;
	to->events = event_list_hold(from->events);
	for (size_t i = 0; i < from->wants.count; i++)
		to->wants.items[to->wants.count++] = from->wants.items[i];
	for (size_t i = 0; i < from->counted.count; i++)
		demand_add_counted(to, from->counted.items[i]);
	int_array_copy(&to->counted_cpus, &from->counted_cpus);
	return profile_demand_copy(&to->profile, &from->profile);
}

bool demand_equal(const struct demand *a, const struct demand *b)
{
	if (a->of_all != b->of_all || a->of_threads != b->of_threads || a->lists != b->lists ||
	    a->delay_ns != b->delay_ns || !task_id_equal(a->detail, b->detail) ||
	    a->detail_host != b->detail_host || a->events != b->events ||
	    a->wants.count != b->wants.count || a->counted.count != b->counted.count)
		return false;
	for (size_t i = 0; i < a->counted.count; i++)
		if (counted_compare(&a->counted.items[i], &b->counted.items[i]) ||
		    a->counted.items[i].host != b->counted.items[i].host)
			return false;
	for (size_t i = 0; i < a->wants.count; i++)
		if (a->wants.items[i].pid != b->wants.items[i].pid ||
		    !wants_are_alike(&a->wants.items[i], &b->wants.items[i]))
			return false;
	return profile_demand_equal(&a->profile, &b->profile) &&
	       int_array_equal(&a->counted_cpus, &b->counted_cpus);
}

static int compare_wants(const void *left, const void *right)
{
	const struct want *a = left;
	const struct want *b = right;

	if (a->host != b->host)
		return COMPARE(a->host, b->host);
	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->tid, b->tid);
}

void demand_seal(struct demand *demand)
{
	struct want *wants = demand->wants.items;
	size_t kept = 0;

	ARRAY_SORT(&demand->wants, compare_wants);
	for (size_t i = 0; i < demand->wants.count; i++) {
		if (kept && !compare_wants(&wants[kept - 1], &wants[i])) {
			wants[kept - 1].proc_files |= wants[i].proc_files;
			wants[kept - 1].urgency = MAX(wants[kept - 1].urgency, wants[i].urgency);
		} else {
			wants[kept++] = wants[i];
		}
	}
	demand->wants.count = kept;
}

const struct want *demand_find(const struct demand *demand, pid_t pid, pid_t tid)
{
	const struct want key = { .pid = pid, .tid = tid };

	return ARRAY_FIND(&demand->wants, &key, compare_wants);
}
