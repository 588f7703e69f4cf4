/* Which profile, which of its events and which of its samples the spec asks for. */
#include <inttypes.h>
#include <string.h>

#include "proctop/base/clock.h"
#include "proctop/base/number_list.h"
#include "proctop/base/search.h"
#include "profiling.h"

const struct profile *query_profile(const struct query *query)
{
	const struct profile_spec *wanted = &query->spec->profile;
	const struct profile *profile = query->interval.now ? query->interval.now->profile : NULL;

	if (!profile || !spec_view(query->spec)->is_sampled)
		return NULL;
	return wanted->file[0] || profile->run == wanted->restarts + 1 ? profile : NULL;
}

const char *query_profile_absence(const struct query *query)
{
	const struct snapshot *now = query->interval.now;

	if (!now || now->profile || query->spec->profile.file[0])
		return NULL;
	if (query->interval.is_past)
		return "No profile of the past: profiles are taken live, and never recorded";
	return NULL;
}

/* perf adds to the name that it was given: "cycles:P", "cpu-clock:u", "cpu_core/cycles/". */
static bool is_short_for(const char *typed, const char *name)
{
	for (struct span rest = span_of(name); rest.length;) {
		struct span part = span_cut(&rest, '/');

		if (span_strip_prefix(&part, typed) && (!part.length || part.at[0] == ':'))
			return true;
	}
	return false;
}

const struct profile_event *query_profile_event(const struct query *query)
{
	const struct profile *profile = query_profile(query);
	const char *typed = query->spec->profile.event;
	const struct profile_event *best = NULL;
	uint64_t number;

	if (profile && span_to_u64(span_of(typed), &number))
		return number - 1 < profile->events.count ? &profile->events.items[number - 1]
							  : NULL;
	for (size_t i = 0; profile && i < profile->events.count; i++) {
		const struct profile_event *event = &profile->events.items[i];

		if (typed[0] && strcmp(typed, event->name->chars) == 0)
			return event;
		if ((!typed[0] || is_short_for(typed, event->name->chars)) &&
		    (!best || (!best->samples && event->samples)))
			best = event;
	}
	return best;
}

uint64_t profile_task_hash(const struct profile_thread *thread, enum grouping grouping)
{
	const uint64_t ids = (uint64_t)(uint32_t)thread->pid << 32 |
			     (grouping == GROUP_THREAD ? (uint32_t)thread->tid : 0);

	return thread->host ? hash_mix(span_hash(span_of(thread->host->chars)), ids) : ids;
}

/* A live profile holds only what was selected; a file holds whatever was recorded. */
static bool is_selected(const struct spec *spec, const struct profile_thread *thread)
{
	const struct selection *selection = &spec->selection;

	if (!spec->profile.file[0])
		return true;
	return (!selection->pids.count || number_list_has(&selection->pids, thread->pid) ||
		number_list_has(&selection->pids, thread->tid)) &&
	       (!selection->filter[0] ||
		search_alternatives(thread->name->chars, selection->filter) ||
		search_alternatives(thread->process_name->chars, selection->filter));
}

bool query_takes_count(const struct query *query, const struct profile_event *event,
		       const struct profile_count *count)
{
	const struct profile *profile = query->interval.now->profile;
	const struct profile_spec *wanted = &query->spec->profile;
	const struct profile_thread *thread = &profile->threads.items[count->thread];

	return &profile->events.items[count->event] == event && is_selected(query->spec, thread) &&
	       (!wanted->group.is_set || wanted->grouping == GROUP_BINARY ||
		profile_task_hash(thread, wanted->grouping) == wanted->group.hash);
}

struct profile_sum query_profile_sum(const struct query *query)
{
	const struct profile *profile = query_profile(query);
	const struct profile_event *event = query_profile_event(query);
	struct profile_sum sum = { 0 };

	for (size_t i = 0; event && i < profile->counts.count; i++) {
		const struct profile_count *count = &profile->counts.items[i];

		if (query_takes_count(query, event, count)) {
			sum.samples += count->samples;
			sum.weight += count->weight;
		}
	}
	return sum;
}

void query_describe_profile(const struct query *query, struct buffer *out)
{
	const struct profile *profile = query_profile(query);
	const struct profile_event *event = query_profile_event(query);
	const uint64_t samples = query_profile_sum(query).samples;

	if (!event || profile->refusal)
		return;
	buffer_printf(out, "%" PRIu64 " sample%s of %s", samples, samples == 1 ? "" : "s",
		      event->name->chars);
	if (profile->duration_ns)
		buffer_printf(out, " in %s", units_duration(seconds(profile->duration_ns)).text);
	buffer_printf(out, ", %" PRIu64 " lost", profile->lost);
}
