#include "proctop/perf/meter.h"

#include <errno.h>
#include <stdlib.h>

#include "proctop/base/number_list.h"

#include "machine.h"
#include "meter_parts.h"

event_mask meter_events_on(const struct meter *meter, int cpu)
{
	event_mask events = 0;

	for (size_t i = 0; i < meter->events->count; i++) {
		const int_array *cpus = &meter->event_cpus[i];

		if (meter->events->events[i].code_count &&
		    (!cpus->count || number_list_has(cpus, cpu)))
			events |= event_bit(i);
	}
	return events;
}

enum refusal meter_add_site(struct meter *meter, struct target target, event_mask wanted)
{
	if (!wanted)
		return REFUSAL_NONE;
	if (!ARRAY_RESERVE(&meter->sites, meter->sites.count + 1))
		return REFUSAL_NO_MEMORY;

	const enum refusal refusal = site_open(&meter->sites.items[meter->sites.count],
					       &meter->opener, meter->events, target, wanted);
	if (!refusal)
		meter->sites.count++;
	return refusal;
}

void meter_close_sites(struct meter *meter)
{
	while (meter->sites.count)
		site_close(&meter->sites.items[--meter->sites.count], &meter->opener);
}

int meter_read_site(struct meter *meter, struct site *site)
{
	return site_read(site, meter->opener.host->system, meter->events, meter->totals);
}

static bool copy_cpus(struct meter *meter, const int_array *filter)
{
	for (size_t i = 0; filter && i < filter->count; i++)
		if (!ARRAY_PUSH(&meter->cpus, filter->items[i]))
			return false;
	ARRAY_SORT(&meter->cpus, array_compare_ints);
	for (size_t i = 0; i < meter->events->count; i++) {
		const struct event *event = &meter->events->events[i];

		/* Elsewhere it is refused whatever the CPU, and needs no sites of its own. */
		if (event->source == EVENT_SOURCE_UNCORE && meter->what.kind != COUNTED_CPU)
			continue;
		if (number_list_parse(span_of(event->cpus), HIGHEST_CPU, &meter->event_cpus[i]) ==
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

size_t meter_descriptors_each(const struct perf_host *host, const struct meter_request *request)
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
struct verdict {
	bool is_counted;
	enum refusal gap;
	enum refusal user_only;
};

static struct verdict judge(const struct meter *meter, size_t index)
{
	struct verdict verdict = { .gap = meter->events->events[index].refusal };

	for (size_t i = 0; i < meter->sites.count; i++) {
		const struct site *site = &meter->sites.items[i];
		const struct tally *tally = &site->tallies[index];

		verdict.is_counted |= (site->counted & event_bit(index)) != 0;
		verdict.gap = verdict.gap ? verdict.gap : tally->gap;
		verdict.user_only = verdict.user_only ? verdict.user_only : tally->user_only;
	}
	verdict.gap = verdict.gap ? verdict.gap : meter->shortfall;
	return verdict;
}

static event_mask refused_events(const struct meter *meter)
{
	event_mask refused = 0;

	for (size_t i = 0; i < meter->events->count; i++) {
		const struct verdict verdict = judge(meter, i);

		if (!verdict.is_counted && refusal_yields_to_proc(verdict.gap))
			refused |= event_bit(i);
	}
	return refused;
}

struct meter *meter_open(struct perf_host *host, const struct meter_request *request)
{
	struct meter *meter = calloc(1, sizeof *meter);

	if (!meter)
		return NULL;
	meter->what = request->what;
	text_hold(meter->what.cgroup);
	meter->events = event_list_hold(request->events);
	meter->opener.host = host;
	meter->opener.descriptor_limit = request->descriptor_limit;
	meter->opener.is_command = meter->opener.avoids_groups = request->is_command;
	if (!copy_cpus(meter, request->cpus)) {
		meter_close(meter);
		return NULL;
	}
	if (meter->what.kind == COUNTED_TASK)
		task_meter_open(meter);
	else
		cpu_meter_open(meter);
	/* /proc tells neither on which CPU something happened, nor of children. */
	if (meter->what.kind == COUNTED_TASK && !meter->cpus.count && !request->is_command)
		proc_meter_open(meter, refused_events(meter));
	return meter;
}

void meter_close(struct meter *meter)
{
	if (!meter)
		return;
	meter_close_sites(meter);
	for (size_t i = 0; i < EVENT_LIMIT; i++)
		free(meter->event_cpus[i].items);
	free(meter->sites.items);
	free(meter->cpus.items);
	free(meter->task.threads.items);
	free(meter->task.last_seen.items);
	free(meter->proc.threads.items);
	free(meter->cgroup.directory);
	text_drop(meter->what.cgroup);
	event_list_drop(meter->events);
	free(meter);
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

static struct event_count report(const struct meter *meter, size_t index, enum refusal lapse)
{
	const struct event_count total = meter->totals[index];
	const struct verdict verdict = judge(meter, index);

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

void meter_read(struct meter *meter, struct event_count *counts)
{
	const enum refusal lapse =
		meter->what.kind == COUNTED_TASK ? task_meter_read(meter) : cpu_meter_read(meter);
	const event_mask from_proc =
		meter->proc.events[PROC_SWITCHES] | meter->proc.events[PROC_MIGRATIONS];
	const enum refusal loss = from_proc ? proc_meter_read(meter) : REFUSAL_NONE;

	for (size_t i = 0; i < meter->events->count; i++)
		counts[i] = from_proc & event_bit(i)
				    ? with_status(meter->totals[i],
						  loss ? STATUS_PARTIAL : STATUS_OK, loss)
				    : report(meter, i, lapse);
}

bool meter_is_outdated(const struct meter *meter)
{
	return meter->is_outdated;
}

size_t meter_descriptors(const struct meter *meter)
{
	return meter->opener.descriptors;
}
