#include "proctop/perf/counter_set.h"

#include <errno.h>
#include <stdlib.h>

#include "proctop/base/number_list.h"

#include "counter_set_parts.h"
#include "perf/events/machine.h"

event_mask counter_set_events_on(const struct counter_set *set, int cpu)
{
	event_mask events = 0;

	for (size_t i = 0; i < set->events->count; i++) {
		const int_array *cpus = &set->event_cpus[i];

		if (set->events->events[i].code_count &&
		    (!cpus->count || number_list_has(cpus, cpu)))
			events |= event_bit(i);
	}
	return events;
}

enum refusal counter_set_add_site(struct counter_set *set, struct target target, event_mask wanted)
{
	if (!wanted)
		return REFUSAL_NONE;
	if (!ARRAY_RESERVE(&set->sites, set->sites.count + 1))
		return REFUSAL_NO_MEMORY;

	const enum refusal refusal = site_open(&set->sites.items[set->sites.count], &set->opener,
					       set->events, target, wanted);
	if (!refusal)
		set->sites.count++;
	return refusal;
}

void counter_set_close_sites(struct counter_set *set)
{
	while (set->sites.count)
		site_close(&set->sites.items[--set->sites.count], &set->opener);
}

int counter_set_read_site(struct counter_set *set, struct site *site)
{
	return site_read(site, set->opener.host->system, set->events, set->totals);
}

int64_t counter_set_cpu_time_ns(const struct counter_set *set, pid_t tid)
{
	struct perf_system *system = set->opener.host->system;

	return system->cpu_time_ns(system, set->what.task.pid, tid);
}

static bool copy_cpus(struct counter_set *set, const int_array *filter)
{
	if (filter && !int_array_copy(&set->cpus, filter))
		return false;
	ARRAY_SORT(&set->cpus, array_compare_ints);
	for (size_t i = 0; i < set->events->count; i++) {
		const struct event *event = &set->events->events[i];

		/* Elsewhere it is refused whatever the CPU, and needs no sites of its own. */
		if (event->source == EVENT_SOURCE_UNCORE && set->what.kind != COUNTED_CPU)
			continue;
		if (number_list_parse(span_of(event->cpus), HIGHEST_CPU, &set->event_cpus[i]) ==
		    -ENOMEM)
			return false;
	}
	return true;
}

/* An event of one kind of core is opened CPU by CPU, or a task's time elsewhere would be scaled. */
static size_t count_cpus_apart(const struct event *event)
{
	int_array cpus = { 0 };

	if (event->source == EVENT_SOURCE_CORE)
		(void)number_list_parse(span_of(event->cpus), HIGHEST_CPU, &cpus);
	free(cpus.items);
	return cpus.count;
}

size_t counter_set_descriptors_each(const struct perf_host *host,
				    const struct counter_set_request *request)
{
	const bool is_task = request->what.kind == COUNTED_TASK;
	const size_t filtered = is_task && request->cpus ? request->cpus->count : 0;
	size_t per_site = 1; /* for the idle event that a site may add */
	size_t apart = 0;

	for (size_t i = 0; i < request->events->count; i++) {
		const struct event *event = &request->events->events[i];

		/* In braces, a software event joins the group of each kind of core. */
		per_site += event->source == EVENT_SOURCE_KERNEL ? MAX(host->core_count, 1)
								 : event->code_count;
		if (is_task && !filtered)
			apart += 2 * count_cpus_apart(event);
	}
	return per_site * MAX(filtered, 1) + apart;
}

/* How one event fares over all sites. */
struct open_result {
	bool is_counted;
	enum refusal gap;
	enum refusal user_only;
};

static struct open_result open_result_of(const struct counter_set *set, size_t index)
{
	struct open_result result = { .gap = set->events->events[index].refusal };

	for (size_t i = 0; i < set->sites.count; i++) {
		const struct site *site = &set->sites.items[i];
		const struct site_counts *counts = &site->counts[index];

		result.is_counted |= (site->counted & event_bit(index)) != 0;
		result.gap = result.gap ? result.gap : counts->gap;
		result.user_only = result.user_only ? result.user_only : counts->user_only;
	}
	result.gap = result.gap ? result.gap : set->shortfall;
	return result;
}

static event_mask refused_events(const struct counter_set *set)
{
	event_mask refused = 0;

	for (size_t i = 0; i < set->events->count; i++) {
		const struct open_result result = open_result_of(set, i);

		if (!result.is_counted && refusal_yields_to_proc(result.gap))
			refused |= event_bit(i);
	}
	return refused;
}

struct counter_set *counter_set_open(struct perf_host *host,
				     const struct counter_set_request *request)
{
	struct counter_set *set = calloc(1, sizeof *set);

	if (!set)
		return NULL;
	set->what = request->what;
	text_hold(set->what.cgroup);
	set->events = event_list_hold(request->events);
	set->opener.host = host;
	set->opener.descriptor_limit = request->descriptor_limit;
	set->opener.is_command = set->opener.avoids_groups = request->is_command;
	if (!copy_cpus(set, request->cpus)) {
		counter_set_close(set);
		return NULL;
	}
	if (set->what.kind == COUNTED_TASK)
		task_counter_set_open(set);
	else
		cpu_counter_set_open(set);
	/* /proc tells neither on which CPU something happened, nor of children. */
	if (set->what.kind == COUNTED_TASK && !set->cpus.count && !request->is_command)
		proc_counter_set_open(set, refused_events(set));
	return set;
}

void counter_set_close(struct counter_set *set)
{
	if (!set)
		return;
	counter_set_close_sites(set);
	for (size_t i = 0; i < EVENT_LIMIT; i++)
		free(set->event_cpus[i].items);
	free(set->sites.items);
	free(set->cpus.items);
	free(set->task.threads.items);
	free(set->task.last_seen.items);
	free(set->proc.threads.items);
	free(set->cgroup.directory);
	text_drop(set->what.cgroup);
	event_list_drop(set->events);
	free(set);
}

static struct event_count with_status(struct event_count count, enum status status,
				      enum refusal refusal)
{
	count.status = status;
	count.refusal = refusal;
	return count;
}

static struct event_count missing(struct event_count count, enum refusal refusal)
{
	return with_status(count, refusal_status(refusal), refusal);
}

static struct event_count report(const struct counter_set *set, size_t index, enum refusal lapse)
{
	const struct event_count total = set->totals[index];
	const struct open_result result = open_result_of(set, index);

	if (!result.is_counted)
		return missing(total, result.gap ? result.gap : REFUSAL_OTHER_CPU);
	if (lapse == REFUSAL_DETACHED)
		return missing(total, lapse);
	if (total.enabled_ns && !total.running_ns)
		return missing(total, REFUSAL_PMU_BUSY);
	if (result.gap || lapse)
		return with_status(total, STATUS_PARTIAL, result.gap ? result.gap : lapse);
	return with_status(total, result.user_only ? STATUS_USER_ONLY : STATUS_OK,
			   result.user_only);
}

void counter_set_read(struct counter_set *set, struct event_count *counts)
{
	const enum refusal lapse = set->what.kind == COUNTED_TASK ? task_counter_set_read(set)
								  : cpu_counter_set_read(set);
	const event_mask from_proc =
		set->proc.events[PROC_SWITCHES] | set->proc.events[PROC_MIGRATIONS];
	const enum refusal loss = from_proc ? proc_counter_set_read(set) : REFUSAL_NONE;

	for (size_t i = 0; i < set->events->count; i++)
		counts[i] = from_proc & event_bit(i)
				    ? with_status(set->totals[i], loss ? STATUS_PARTIAL : STATUS_OK,
						  loss)
				    : report(set, i, lapse);
}

bool counter_set_is_outdated(const struct counter_set *set)
{
	return set->is_outdated;
}

size_t counter_set_descriptors(const struct counter_set *set)
{
	return set->opener.descriptors;
}
