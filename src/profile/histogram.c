#include "histogram.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int histogram_init(struct histogram *histogram)
{
	const struct profile_call root = { PROFILE_ROOT, 0 };

	*histogram = (struct histogram){ .profile = profile_new() };
	return histogram->profile && ARRAY_PUSH(&histogram->profile->calls, root) ? 0 : -ENOMEM;
}

void histogram_free(struct histogram *histogram)
{
	profile_drop(histogram->profile);
	free(histogram->functions.entries);
	free(histogram->threads.entries);
	free(histogram->calls.entries);
	free(histogram->counts.entries);
}

static struct lookup_key function_key(struct function_name function)
{
	return (struct lookup_key){ span_hash(span_of(function.name)),
				    span_hash(span_of(function.path->chars)) };
}

static int place_function(struct histogram *histogram, struct function_name function)
{
	struct profile *profile = histogram->profile;
	const int place = lookup_find(&histogram->functions, function_key(function));

	if (place != LOOKUP_MISSING)
		return place;

	const struct profile_function added = { text_new(span_of(function.name)),
						text_new(span_of(function.binary)),
						text_hold(function.path) };
	if (added.name && added.binary &&
	    ARRAY_RESERVE(&profile->functions, profile->functions.count + 1) &&
	    lookup_add(&histogram->functions, function_key(function), profile->functions.count)) {
		profile->functions.items[profile->functions.count] = added;
		return (int)profile->functions.count++;
	}
	text_drop(added.name);
	text_drop(added.binary);
	text_drop(added.path);
	return -ENOMEM;
}

bool histogram_has_function(const struct histogram *histogram, struct function_name function)
{
	return lookup_find(&histogram->functions, function_key(function)) != LOOKUP_MISSING;
}

int histogram_function(struct histogram *histogram, struct function_name function)
{
	const size_t limit =
		function.is_offset ? HISTOGRAM_FUNCTION_LIMIT / 2 : HISTOGRAM_FUNCTION_LIMIT;

	if (histogram->functions.count >= limit &&
	    strcmp(function.name, PROFILE_MISSING_CALLERS) != 0 &&
	    !histogram_has_function(histogram, function))
		function.name = "[others]";
	return place_function(histogram, function);
}

static int add_thread(struct histogram *histogram, struct lookup_key key,
		      struct profile_thread thread)
{
	struct profile *profile = histogram->profile;

	if (!ARRAY_RESERVE(&profile->threads, profile->threads.count + 1) ||
	    !lookup_add(&histogram->threads, key, profile->threads.count))
		return -ENOMEM;
	text_hold(thread.name);
	text_hold(thread.process_name);
	text_hold(thread.host);
	profile->threads.items[profile->threads.count] = thread;
	return (int)profile->threads.count++;
}

static int other_threads(struct histogram *histogram)
{
	const struct lookup_key key = { UINT64_MAX, 0 };
	int place = lookup_find(&histogram->threads, key);

	if (place != LOOKUP_MISSING)
		return place;

	struct text *name = text_new(span_of("[others]"));
	place = name ? add_thread(histogram, key,
				  (struct profile_thread){ -1, -1, name, name, NULL })
		     : -ENOMEM;
	text_drop(name);
	return place;
}

int histogram_thread(struct histogram *histogram, struct profile_thread thread)
{
	const struct lookup_key key = { (uint64_t)(uint32_t)thread.pid << 32 | (uint32_t)thread.tid,
					hash_mix(span_hash(span_of(thread.name->chars)),
						 span_hash(span_of(text_chars(thread.host)))) };
	const int place = lookup_find(&histogram->threads, key);

	if (place != LOOKUP_MISSING)
		return place;
	return histogram->threads.count < HISTOGRAM_THREAD_LIMIT
		       ? add_thread(histogram, key, thread)
		       : other_threads(histogram);
}

/* -ENOSPC where it would be one more than the limit. */
static int place_call(struct histogram *histogram, struct profile_call call, size_t limit)
{
	struct profile *profile = histogram->profile;
	const struct lookup_key key = { call.caller, call.function };
	const int place = lookup_find(&histogram->calls, key);

	if (place != LOOKUP_MISSING)
		return place;
	if (profile->calls.count >= limit)
		return -ENOSPC;
	if (!ARRAY_PUSH(&profile->calls, call) ||
	    !lookup_add(&histogram->calls, key, profile->calls.count - 1))
		return -ENOMEM;
	return (int)profile->calls.count - 1;
}

static int place_count(struct histogram *histogram, struct profile_count count, size_t limit)
{
	struct profile *profile = histogram->profile;
	const struct lookup_key key = { (uint64_t)count.event << 32 | count.thread, count.call };
	const int place = lookup_find(&histogram->counts, key);

	if (place != LOOKUP_MISSING)
		return place;
	if (profile->counts.count >= limit)
		return -ENOSPC;
	if (!ARRAY_RESERVE(&profile->counts, profile->counts.count + 1) ||
	    !lookup_add(&histogram->counts, key, profile->counts.count))
		return -ENOMEM;
	profile->counts.items[profile->counts.count] = count;
	return (int)profile->counts.count++;
}

static int place_whole_stack(struct histogram *histogram, const struct histogram_sample *sample)
{
	struct profile_count count = { .event = sample->event, .thread = sample->thread };

	for (size_t i = sample->depth; i--;) {
		const struct profile_call call = { count.call, sample->functions[i] };
		const int place = place_call(histogram, call, HISTOGRAM_STACK_LIMIT);

		if (place < 0)
			return place;
		count.call = (uint32_t)place;
	}
	return place_count(histogram, count, HISTOGRAM_STACK_LIMIT);
}

/* Gives up the callers, and then the thread. What is left is bounded by the functions. */
static int place_innermost(struct histogram *histogram, const struct histogram_sample *sample)
{
	const struct profile_call call = { PROFILE_ROOT, sample->functions[0] };
	int place = place_call(histogram, call, SIZE_MAX);

	if (place < 0)
		return place;

	struct profile_count count = { .event = sample->event,
				       .thread = sample->thread,
				       .call = (uint32_t)place };
	histogram->profile->shortened += sample->depth > 1;
	place = place_count(histogram, count, HISTOGRAM_STACK_LIMIT + HISTOGRAM_FUNCTION_LIMIT);
	if (place != -ENOSPC)
		return place;
	if ((place = other_threads(histogram)) < 0)
		return place;
	count.thread = (uint32_t)place;
	return place_count(histogram, count, SIZE_MAX);
}

static int place_sample(struct histogram *histogram, const struct histogram_sample *sample)
{
	const int place = place_whole_stack(histogram, sample);

	return place == -ENOSPC ? place_innermost(histogram, sample) : place;
}

/* Functions are numbered as they are met, so the hot ones are neighbours, and stay in the cache. */
static int place_lone_function(struct histogram *histogram, const struct histogram_sample *sample)
{
	const uint32_t function = sample->functions[0];
	const uint32_t hash = function + 397 * sample->thread + 1021 * sample->event;
	struct shortcut *shortcut = &histogram->shortcuts[hash % HISTOGRAM_SHORTCUTS];

	if (shortcut->place && shortcut->function == function &&
	    shortcut->thread == sample->thread && shortcut->event == sample->event)
		return (int)shortcut->place - 1;

	const int place = place_sample(histogram, sample);
	if (place >= 0)
		*shortcut = (struct shortcut){ function, sample->thread, sample->event,
					       (uint32_t)place + 1 };
	return place;
}

static void add_to(struct profile *profile, int place, uint64_t samples, uint64_t weight)
{
	struct profile_count *count = &profile->counts.items[place];

	count->samples += samples;
	count->weight += weight;
	profile->events.items[count->event].samples += samples;
}

int histogram_add(struct histogram *histogram, const struct histogram_sample *sample)
{
	const int place = sample->depth == 1 ? place_lone_function(histogram, sample)
					     : place_sample(histogram, sample);

	if (place < 0)
		return place;
	add_to(histogram->profile, place, 1, sample->weight);
	return 0;
}

int histogram_call(struct histogram *histogram, struct profile_call call)
{
	return place_call(histogram, call, HISTOGRAM_STACK_LIMIT);
}

int histogram_add_count(struct histogram *histogram, struct profile_count count, uint32_t function)
{
	const struct profile_count empty = { count.event, count.thread, count.call, 0, 0 };
	const struct histogram_sample innermost = { count.event, count.thread, 0, &function, 1 };
	int place = count.call == PROFILE_ROOT
			    ? -ENOSPC
			    : place_count(histogram, empty, HISTOGRAM_STACK_LIMIT);

	if (place == -ENOSPC) {
		histogram->profile->shortened += count.samples;
		place = place_innermost(histogram, &innermost);
	}
	if (place < 0)
		return place;
	add_to(histogram->profile, place, count.samples, count.weight);
	return 0;
}
