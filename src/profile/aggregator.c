#include "aggregator.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "histogram.h"
#include "proctop/base/buffer.h"
#include "tracker.h"

enum {
	/* Of deeper stacks the innermost part is kept. The kernel's own limit is 127 by default. */
	DEPTH_LIMIT = 1024,
	RECENT_COUNT = 1 << 15,
	POSTPONED_LIMIT = 1 << 17,
};

/* The function at an address in one version of a process's mappings, or with 0 in the kernel. */
struct recent_address {
	struct lookup_key key;
	uint32_t place; /* plus one; 0 in an unused entry */
};

/* A sample in the kernel, with no callers, that waits for the kernel's names. */
struct postponed {
	uint64_t address;
	uint64_t weight;
	uint32_t event;
	uint32_t thread;
};

struct aggregator {
	struct tracker tracker;
	struct histogram histogram;
	uint64_t histogram_number;
	uint64_t first_ns;
	uint64_t last_ns;
	struct text *unknown;
	struct text *kernel;
	ARRAY_OF(struct postponed) postponed;
	struct recent_address recent[RECENT_COUNT];
};

struct aggregator *aggregator_new(const struct symbols_options *options)
{
	struct aggregator *aggregator = calloc(1, sizeof *aggregator);

	if (!aggregator)
		return NULL;
	aggregator->tracker.symbols = symbols_new(options);
	aggregator->tracker.is_live = options->is_live;
	aggregator->histogram_number = 1;
	aggregator->unknown = text_new(span_of("[unknown]"));
	aggregator->kernel = text_new(span_of("[kernel]"));
	if (histogram_init(&aggregator->histogram) == 0 && aggregator->tracker.symbols &&
	    aggregator->unknown && aggregator->kernel)
		return aggregator;
	aggregator_free(aggregator);
	return NULL;
}

void aggregator_free(struct aggregator *aggregator)
{
	if (!aggregator)
		return;
	tracker_free(&aggregator->tracker);
	symbols_free(aggregator->tracker.symbols);
	histogram_free(&aggregator->histogram);
	text_drop(aggregator->unknown);
	text_drop(aggregator->kernel);
	free(aggregator->postponed.items);
	free(aggregator);
}

static int add_event(struct profile *profile, const char *name, bool has_stacks)
{
	const struct profile_event event = { text_new(span_of(name)), 0, has_stacks };

	if (event.name && ARRAY_PUSH(&profile->events, event))
		return 0;
	text_drop(event.name);
	return -ENOMEM;
}

int aggregator_add_event(struct aggregator *aggregator, const char *name, bool has_stacks)
{
	return add_event(aggregator->histogram.profile, name, has_stacks);
}

int aggregator_restart(struct aggregator *aggregator)
{
	const struct profile *old = aggregator->histogram.profile;
	struct histogram fresh;
	int result = histogram_init(&fresh);

	for (size_t i = 0; i < old->events.count && result == 0; i++)
		result = add_event(fresh.profile, old->events.items[i].name->chars,
				   old->events.items[i].has_stacks);
	histogram_free(result < 0 ? &fresh : &aggregator->histogram);
	if (result < 0)
		return result;
	aggregator->histogram = fresh;
	aggregator->histogram_number++;
	aggregator->first_ns = 0;
	aggregator->last_ns = 0;
	memset(aggregator->recent, 0, sizeof aggregator->recent);
	return 0;
}

void aggregator_refresh(struct aggregator *aggregator)
{
	tracker_catch_up(&aggregator->tracker);
	if (symbols_refresh(aggregator->tracker.symbols))
		memset(aggregator->recent, 0, sizeof aggregator->recent);
}

static int place_found(struct aggregator *aggregator, struct function found, struct text *path)
{
	char offset[320];

	if (!found.name)
		string_printf(offset, sizeof offset, "%s+0x%" PRIx64, found.binary, found.offset);
	return histogram_function(&aggregator->histogram,
				  (struct function_name){ found.name ? found.name : offset,
							  found.binary, path, !found.name });
}

/* Each module is a binary of its own. */
static int place_in_kernel(struct aggregator *aggregator, uint64_t address)
{
	struct symbols *symbols = aggregator->tracker.symbols;
	const struct function found = symbols_find(symbols, symbols_kernel(symbols), address, 0);

	if (text_update(&aggregator->kernel, span_of(found.binary)) < 0)
		return -ENOMEM;
	return place_found(aggregator, found, aggregator->kernel);
}

static int place_frame(struct aggregator *aggregator, const struct address_space *space,
		       struct stack_frame frame)
{
	const char *unknown = aggregator->unknown->chars;

	if (frame.mode == CPU_MODE_KERNEL)
		return place_in_kernel(aggregator, frame.address);

	const struct area *area = space && frame.mode == CPU_MODE_USER
					  ? address_space_area_at(space, frame.address)
					  : NULL;
	if (!area)
		return place_found(aggregator, (struct function){ unknown, unknown, 0 },
				   aggregator->unknown);

	const struct image *image = &aggregator->tracker.images.items[area->image];
	return place_found(aggregator,
			   symbols_find(aggregator->tracker.symbols, image->binary, frame.address,
					frame.address - area->start + area->file_offset),
			   image->path);
}

/* Samples come back to the same few addresses, so most need neither a mapping nor a symbol. */
static int function_at(struct aggregator *aggregator, const struct address_space *space,
		       struct stack_frame frame)
{
	const uint64_t of_user = space && frame.mode == CPU_MODE_USER ? space->version : UINT64_MAX;
	const struct lookup_key key = { frame.address,
					frame.mode == CPU_MODE_KERNEL ? 0 : of_user };
	struct recent_address *recent = &aggregator->recent[lookup_hash(key) % RECENT_COUNT];

	if (recent->place && lookup_key_equal(recent->key, key))
		return (int)recent->place - 1;

	const int place = place_frame(aggregator, space, frame);
	if (place >= 0)
		*recent = (struct recent_address){ key, (uint32_t)place + 1 };
	return place;
}

/* Returns the depth, or -ENOMEM. */
static int name_stack(struct aggregator *aggregator, const struct address_space *space,
		      const struct record *record, uint32_t *functions)
{
	struct stack_walk walk = stack_walk_start(record);
	struct stack_frame frame = { record->sample.address, record->mode };
	int place = function_at(aggregator, space, frame);
	enum cpu_mode inner_mode = record->mode;
	int depth = 1;

	functions[0] = (uint32_t)place;
	for (bool is_first = true;
	     place >= 0 && depth < DEPTH_LIMIT && stack_walk_next(&walk, &frame);
	     is_first = false) {
		/* After a call that never returns, the return address is in the next function. */
		frame.address -= !is_first && frame.mode == inner_mode;
		inner_mode = frame.mode;
		place = function_at(aggregator, space, frame);
		/* The stack starts with the sampled address itself. */
		if (!is_first || (uint32_t)place != functions[0])
			functions[depth++] = (uint32_t)place;
	}
	return place < 0 ? place : depth;
}

static int place_thread(struct aggregator *aggregator, struct address_space_thread *thread)
{
	if (!thread)
		return histogram_thread(&aggregator->histogram,
					(struct profile_thread){ -1, -1, aggregator->unknown,
								 aggregator->unknown });
	if (thread->placed_in == aggregator->histogram_number)
		return (int)thread->place;

	const int place =
		histogram_thread(&aggregator->histogram,
				 (struct profile_thread){ thread->space->pid, thread->tid,
							  thread->name, thread->space->name });
	thread->place = (uint32_t)place;
	thread->placed_in = place < 0 ? 0 : aggregator->histogram_number;
	return place;
}

/* Reading kallsyms takes as long as half a million samples, so a file is read on meanwhile. */
static bool postpone(struct aggregator *aggregator, const struct record *record, uint32_t thread)
{
	const struct postponed sample = { record->sample.address, record->sample.period,
					  record->event, thread };

	return record->mode == CPU_MODE_KERNEL && !record->sample.stack.length &&
	       !aggregator->tracker.is_live && aggregator->postponed.count < POSTPONED_LIMIT &&
	       symbols_kernel_is_loading(aggregator->tracker.symbols) &&
	       ARRAY_PUSH(&aggregator->postponed, sample);
}

int aggregator_settle(struct aggregator *aggregator)
{
	int result = 0;

	for (size_t i = 0; result == 0 && i < aggregator->postponed.count; i++) {
		const struct postponed *sample = &aggregator->postponed.items[i];
		const int place = function_at(
			aggregator, NULL, (struct stack_frame){ sample->address, CPU_MODE_KERNEL });
		const struct histogram_sample named = { sample->event, sample->thread,
							sample->weight,
							&(uint32_t){ (uint32_t)place }, 1 };

		result = place < 0 ? place : histogram_add(&aggregator->histogram, &named);
	}
	aggregator->postponed.count = 0;
	return result;
}

static int add_sample(struct aggregator *aggregator, const struct record *record)
{
	struct address_space_thread *thread =
		tracker_thread(&aggregator->tracker, record->pid, record->tid);
	uint32_t functions[DEPTH_LIMIT];
	const int place = place_thread(aggregator, thread);

	if (place < 0)
		return -ENOMEM;
	aggregator->first_ns =
		aggregator->last_ns ? MIN(aggregator->first_ns, record->time_ns) : record->time_ns;
	aggregator->last_ns = MAX(aggregator->last_ns, record->time_ns);
	if (postpone(aggregator, record, (uint32_t)place))
		return 0;

	const int depth = name_stack(aggregator, thread ? thread->space : NULL, record, functions);
	if (depth < 0)
		return depth;

	return histogram_add(&aggregator->histogram,
			     &(struct histogram_sample){ record->event, (uint32_t)place,
							 record->sample.period, functions,
							 (size_t)depth });
}

int aggregator_record(struct aggregator *aggregator, const struct record *record)
{
	struct profile *profile = aggregator->histogram.profile;

	if (record->kind == RECORD_SAMPLE)
		return record->event < profile->events.count ? add_sample(aggregator, record) : 0;
	if (record->kind == RECORD_LOST)
		profile->lost += record->lost_samples;
	else
		tracker_follow(&aggregator->tracker, record);
	return 0;
}

struct profile *aggregator_profile(const struct aggregator *aggregator)
{
	struct profile *profile = profile_copy(aggregator->histogram.profile);
	const char *warning;

	if (!profile)
		return NULL;
	profile->duration_ns = (int64_t)MIN(aggregator->last_ns - aggregator->first_ns, INT64_MAX);
	tracker_warn(&aggregator->tracker, profile);
	for (size_t i = 0; (warning = symbols_warning(aggregator->tracker.symbols, i)); i++)
		profile_warn(profile, warning);
	return profile;
}
