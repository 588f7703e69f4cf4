#include "proctop/perf/counter_set.h"

#include <errno.h>
#include <stdlib.h>

#include "proctop/base/number_list.h"

#include "counter_set_parts.h"
#include "perf/events/machine.h"

event_mask counter_set_events_on(const struct counter_set *counter_set, int cpu)
{
	event_mask events = 0;

	for (size_t i = 0; i < counter_set->events->count; i++) {
		const int_array *cpus = &counter_set->event_cpus[i];

		if (counter_set->events->events[i].code_count &&
		    (!cpus->count || number_list_has(cpus, cpu)))
			events |= event_bit(i);
	}
	return events;
}

enum refusal counter_set_add_site(struct counter_set *counter_set, struct target target,
				  event_mask wanted)
{
	if (!wanted)
		return REFUSAL_NONE;
	if (!ARRAY_RESERVE(&counter_set->sites, counter_set->sites.count + 1))
		return REFUSAL_NO_MEMORY;

	const enum refusal refusal =
		site_open(&counter_set->sites.items[counter_set->sites.count], &counter_set->opener,
			  counter_set->events, target, wanted);
	if (!refusal)
		counter_set->sites.count++;
	return refusal;
}

void counter_set_close_sites(struct counter_set *counter_set)
{
	while (counter_set->sites.count)
		site_close(&counter_set->sites.items[--counter_set->sites.count],
			   &counter_set->opener);
}

int counter_set_read_site(struct counter_set *counter_set, struct site *site)
{
	return site_read(site, counter_set->opener.host->system, counter_set->events,
			 counter_set->totals);
}

static bool copy_cpus(struct counter_set *counter_set, const int_array *filter)
{
	for (size_t i = 0; filter && i < filter->count; i++)
		if (!ARRAY_PUSH(&counter_set->cpus, filter->items[i]))
			return false;
	ARRAY_SORT(&counter_set->cpus, array_compare_ints);
	for (size_t i = 0; i < counter_set->events->count; i++) {
		const struct event *event = &counter_set->events->events[i];

		/* Elsewhere it is refused whatever the CPU, and needs no sites of its own. */
		if (event->source == EVENT_SOURCE_UNCORE && counter_set->what.kind != COUNTED_CPU)
			continue;
		if (number_list_parse(span_of(event->cpus), HIGHEST_CPU,
				      &counter_set->event_cpus[i]) == -ENOMEM)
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
	size_t per_site = 1; /* for the site's own ends */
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

static struct open_result judge(const struct counter_set *counter_set, size_t index)
{
	struct open_result verdict = { .gap = counter_set->events->events[index].refusal };

	for (size_t i = 0; i < counter_set->sites.count; i++) {
		const struct site *site = &counter_set->sites.items[i];
		const struct site_counts *tally = &site->tallies[index];

		verdict.is_counted |= (site->counted & event_bit(index)) != 0;
		verdict.gap = verdict.gap ? verdict.gap : tally->gap;
		verdict.user_only = verdict.user_only ? verdict.user_only : tally->user_only;
	}
	verdict.gap = verdict.gap ? verdict.gap : counter_set->shortfall;
	return verdict;
}

static event_mask refused_events(const struct counter_set *counter_set)
{
	event_mask refused = 0;

	for (size_t i = 0; i < counter_set->events->count; i++) {
		const struct open_result verdict = judge(counter_set, i);

		if (!verdict.is_counted && refusal_yields_to_proc(verdict.gap))
			refused |= event_bit(i);
	}
	return refused;
}

struct counter_set *counter_set_open(struct perf_host *host,
				     const struct counter_set_request *request)
{
	struct counter_set *counter_set = calloc(1, sizeof *counter_set);

	if (!counter_set)
		return NULL;
	counter_set->what = request->what;
	text_hold(counter_set->what.cgroup);
	counter_set->events = event_list_hold(request->events);
	counter_set->opener.host = host;
	counter_set->opener.descriptor_limit = request->descriptor_limit;
	counter_set->opener.is_command = counter_set->opener.avoids_groups = request->is_command;
	if (!copy_cpus(counter_set, request->cpus)) {
		counter_set_close(counter_set);
		return NULL;
	}
	if (counter_set->what.kind == COUNTED_TASK)
		task_counter_set_open(counter_set);
	else
		cpu_counter_set_open(counter_set);
	/* /proc tells neither on which CPU something happened, nor of children. */
	if (counter_set->what.kind == COUNTED_TASK && !counter_set->cpus.count &&
	    !request->is_command)
		proc_counter_set_open(counter_set, refused_events(counter_set));
	return counter_set;
}

void counter_set_close(struct counter_set *counter_set)
{
	if (!counter_set)
		return;
	counter_set_close_sites(counter_set);
	for (size_t i = 0; i < EVENT_LIMIT; i++)
		free(counter_set->event_cpus[i].items);
	free(counter_set->sites.items);
	free(counter_set->cpus.items);
	free(counter_set->task.threads.items);
	free(counter_set->task.last_seen.items);
	free(counter_set->proc.threads.items);
	free(counter_set->cgroup.directory);
	text_drop(counter_set->what.cgroup);
	event_list_drop(counter_set->events);
	free(counter_set);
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

static struct event_count report(const struct counter_set *counter_set, size_t index,
				 enum refusal lapse)
{
	const struct event_count total = counter_set->totals[index];
	const struct open_result verdict = judge(counter_set, index);

	if (!verdict.is_counted)
		return missing(total, verdict.gap ? verdict.gap : REFUSAL_OTHER_CPU);
	if (lapse == REFUSAL_DETACHED)
		return missing(total, lapse);
	if (total.enabled_ns && !total.running_ns)
		return missing(total, REFUSAL_PMU_BUSY);
	if (verdict.gap || lapse)
		return with_status(total, STATUS_PARTIAL, verdict.gap ? verdict.gap : lapse);
	return with_status(total, verdict.user_only ? STATUS_USER_ONLY : STATUS_OK,
			   verdict.user_only);
}

void counter_set_read(struct counter_set *counter_set, struct event_count *counts)
{
	const enum refusal lapse = counter_set->what.kind == COUNTED_TASK
					   ? task_counter_set_read(counter_set)
					   : cpu_counter_set_read(counter_set);
	const event_mask from_proc =
		counter_set->proc.events[PROC_SWITCHES] | counter_set->proc.events[PROC_MIGRATIONS];
	const enum refusal loss = from_proc ? proc_counter_set_read(counter_set) : REFUSAL_NONE;

	for (size_t i = 0; i < counter_set->events->count; i++)
		counts[i] = from_proc & event_bit(i)
				    ? with_status(counter_set->totals[i],
						  loss ? STATUS_PARTIAL : STATUS_OK, loss)
				    : report(counter_set, i, lapse);
}

bool counter_set_is_outdated(const struct counter_set *counter_set)
{
	return counter_set->is_outdated;
}

size_t counter_set_descriptors(const struct counter_set *counter_set)
{
	return counter_set->opener.descriptors;
}
