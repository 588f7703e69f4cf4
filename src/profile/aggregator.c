#include "aggregator.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "histogram.h"
#include "line_counts.h"
#include "proctop/base/buffer.h"
#include "unwinder.h"

enum {
	/* The mean depth is that of about so many samples. */
	DEPTH_MEMORY = 256,
	RECENT_COUNT = 1 << 15,
	POSTPONED_FRAME_LIMIT = 1 << 17,
	/* In place of a function, for an address that waits for the kernel's names. */
	UNNAMED = INT32_MAX,
};

/* The function at an address in one version of a process's mappings, or with 0 in the kernel. */
struct recent_address {
	struct lookup_key key;
	uint32_t place; /* plus one; 0 in an unused entry */
};

/* Samples in the kernel that wait for its names. */
struct postponed {
	ARRAY_OF(struct histogram_sample) samples;
	ARRAY_OF(uint32_t) functions; /* their stacks, one after another */
	ARRAY_OF(uint64_t) addresses; /* one for each function that is UNNAMED */
};

struct aggregator {
	struct tracker tracker;
	struct histogram histogram;
	uint64_t histogram_number;
	uint64_t first_ns;
	uint64_t last_ns;
	struct text *unknown;
	struct text *kernel;
	uint32_t gap_place; /* of the function that marks missing callers, plus one; or 0 */
	unsigned depth_sum;
	bool counts_lines;
	struct line_counts lines;
	struct postponed postponed;
	struct recent_address recent[RECENT_COUNT];
	struct unwinder unwinder;
};

struct aggregator *aggregator_new(const struct symbols_options *options, uint16_t machine)
{
	struct aggregator *aggregator = calloc(1, sizeof *aggregator);

	if (!aggregator)
		return NULL;
	aggregator->tracker.symbols = symbols_new(options);
	aggregator->tracker.is_live = options->is_live;
	aggregator->unwinder.tracker = &aggregator->tracker;
	aggregator->unwinder.machine = machine;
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
	line_counts_free(&aggregator->lines);
	free(aggregator->postponed.samples.items);
	free(aggregator->postponed.functions.items);
	free(aggregator->postponed.addresses.items);
	free(aggregator);
}

void aggregator_count_lines(struct aggregator *aggregator)
{
	aggregator->counts_lines = true;
}

unsigned aggregator_usual_depth(const struct aggregator *aggregator)
{
	return aggregator->depth_sum / DEPTH_MEMORY;
}

static int add_event(struct profile *profile, const char *name, bool has_stacks)
{
	const struct profile_event event = { text_new(span_of(name)), .has_stacks = has_stacks };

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
	aggregator->gap_place = 0;
	line_counts_free(&aggregator->lines);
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

static int place_gap(struct aggregator *aggregator)
{
	const int place = aggregator->gap_place
				  ? (int)aggregator->gap_place - 1
				  : place_found(aggregator,
						(struct function){ PROFILE_MISSING_CALLERS,
								   aggregator->unknown->chars, 0 },
						aggregator->unknown);

	aggregator->gap_place = (uint32_t)MAX(place + 1, 0);
	return place;
}

static int name_frame(struct aggregator *aggregator, const struct address_space *space,
		      struct stack_frame frame, bool is_postponed)
{
	if (!is_postponed || frame.mode != CPU_MODE_KERNEL)
		return function_at(aggregator, space, frame);
	return ARRAY_PUSH(&aggregator->postponed.addresses, frame.address) ? UNNAMED : -ENOMEM;
}

/* Returns the depth, or -ENOMEM. */
static int name_stack(struct aggregator *aggregator, const struct address_space *space,
		      const struct record *record, bool is_postponed, uint32_t *functions)
{
	struct unwinder *unwinder = &aggregator->unwinder;
	int place = name_frame(aggregator, space,
			       (struct stack_frame){ record->sample.address, record->mode },
			       is_postponed);
	int depth = 1;

	functions[0] = (uint32_t)place;
	if (!aggregator->histogram.profile->events.items[record->event].has_stacks)
		return place < 0 ? place : depth;
	unwinder_walk(unwinder, space, record);
	for (size_t i = 0; place >= 0 && i < unwinder->depth; i++) {
		place = unwinder->frames[i].is_gap
				? place_gap(aggregator)
				: name_frame(aggregator, space, unwinder->frames[i].at,
					     is_postponed);
		functions[depth++] = (uint32_t)place;
	}
	return place < 0 ? place : depth;
}

static int count_stack(struct aggregator *aggregator, struct histogram_sample sample)
{
	/* The call chain starts with the sampled address itself. */
	if (sample.depth > 1 && sample.functions[1] == sample.functions[0]) {
		sample.functions++;
		sample.depth--;
	}
	aggregator->depth_sum += (unsigned)sample.depth - aggregator_usual_depth(aggregator);
	return histogram_add(&aggregator->histogram, &sample);
}

static int place_thread(struct aggregator *aggregator, struct address_space_thread *thread)
{
	if (!thread)
		return histogram_thread(&aggregator->histogram,
					(struct profile_thread){ -1, -1, aggregator->unknown,
								 aggregator->unknown, NULL });
	if (thread->placed_in == aggregator->histogram_number)
		return (int)thread->place;

	const int place = histogram_thread(&aggregator->histogram,
					   (struct profile_thread){ thread->space->pid, thread->tid,
								    thread->name,
								    thread->space->name, NULL });
	thread->place = (uint32_t)place;
	thread->placed_in = place < 0 ? 0 : aggregator->histogram_number;
	return place;
}

/* Reading kallsyms takes as long as half a million samples, so a file is read on meanwhile. */
static bool has_to_wait(struct aggregator *aggregator, const struct record *record)
{
	return record->mode == CPU_MODE_KERNEL && !aggregator->tracker.is_live &&
	       aggregator->postponed.functions.count < POSTPONED_FRAME_LIMIT &&
	       symbols_kernel_is_loading(aggregator->tracker.symbols);
}

static int postpone(struct postponed *postponed, struct histogram_sample sample)
{
	for (size_t i = 0; i < sample.depth; i++)
		if (!ARRAY_PUSH(&postponed->functions, sample.functions[i]))
			return -ENOMEM;
	sample.functions = NULL;
	return ARRAY_PUSH(&postponed->samples, sample) ? 0 : -ENOMEM;
}

int aggregator_settle(struct aggregator *aggregator)
{
	struct postponed *postponed = &aggregator->postponed;
	const uint64_t *address = postponed->addresses.items;
	uint32_t *functions = postponed->functions.items;
	int result = 0;

	for (size_t i = 0; result >= 0 && i < postponed->functions.count; i++) {
		if (functions[i] != UNNAMED)
			continue;
		result = function_at(aggregator, NULL,
				     (struct stack_frame){ *address++, CPU_MODE_KERNEL });
		functions[i] = (uint32_t)result;
	}
	for (size_t i = 0; result >= 0 && i < postponed->samples.count; i++) {
		struct histogram_sample sample = postponed->samples.items[i];

		sample.functions = functions;
		functions += sample.depth;
		result = count_stack(aggregator, sample);
	}
	postponed->samples.count = postponed->functions.count = postponed->addresses.count = 0;
	return MIN(result, 0);
}

static void count_line(struct aggregator *aggregator, const struct address_space *space,
		       uint64_t address, const struct histogram_sample *sample)
{
	const struct area *area = address_space_area_at(space, address);
	const struct profile_line line = {
		.count = { sample->event, sample->thread, .samples = 1, .weight = sample->weight },
		.function = sample->functions[0],
	};

	if (area)
		line_counts_add(&aggregator->lines,
				(struct address_count){
					line, aggregator->tracker.images.items[area->image].binary,
					address - area->start + area->file_offset });
}

static int add_sample(struct aggregator *aggregator, const struct record *record)
{
	struct address_space_thread *thread =
		tracker_thread(&aggregator->tracker, record->pid, record->tid);
	uint32_t functions[UNWINDER_DEPTH_LIMIT + 1];
	const int place = place_thread(aggregator, thread);

	if (place < 0)
		return -ENOMEM;
	aggregator->first_ns =
		aggregator->last_ns ? MIN(aggregator->first_ns, record->time_ns) : record->time_ns;
	aggregator->last_ns = MAX(aggregator->last_ns, record->time_ns);

	const bool is_postponed = has_to_wait(aggregator, record);
	const int depth = name_stack(aggregator, thread ? thread->space : NULL, record,
				     is_postponed, functions);
	if (depth < 0)
		return depth;

	const struct histogram_sample sample = { record->event, (uint32_t)place,
						 record->sample.period, functions, (size_t)depth };
	if (aggregator->counts_lines && thread && record->mode == CPU_MODE_USER)
		count_line(aggregator, thread->space, record->sample.address, &sample);
	return is_postponed ? postpone(&aggregator->postponed, sample)
			    : count_stack(aggregator, sample);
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

struct profile *aggregator_profile(struct aggregator *aggregator, uint64_t lines_of)
{
	struct profile *profile = profile_copy(aggregator->histogram.profile);
	const char *warning;

	if (!profile ||
	    (lines_of && line_counts_report(&aggregator->lines, aggregator->tracker.symbols,
					    lines_of, profile) < 0)) {
		profile_drop(profile);
		return NULL;
	}
	if (aggregator->gap_place && !symbols_can_unwind())
		profile_warn(profile,
			     "callers come from frame pointers only: this proctop was built "
			     "without libdw");
	profile->duration_ns = (int64_t)MIN(aggregator->last_ns - aggregator->first_ns, INT64_MAX);
	tracker_warn(&aggregator->tracker, profile);
	for (size_t i = 0; (warning = symbols_warning(aggregator->tracker.symbols, i)); i++)
		profile_warn(profile, warning);
	return profile;
}
