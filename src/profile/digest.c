#include "digest.h"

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
struct recent {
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

struct digest {
	struct tracker tracker;
	struct histogram histogram;
	uint64_t histogram_number;
	uint64_t first_ns;
	uint64_t last_ns;
	struct text *unknown;
	struct text *kernel;
	ARRAY_OF(struct postponed) postponed;
	struct recent recent[RECENT_COUNT];
};

struct digest *digest_new(const struct symbols_options *options)
{
	struct digest *digest = calloc(1, sizeof *digest);

	if (!digest)
		return NULL;
	digest->tracker.symbols = symbols_new(options);
	digest->tracker.is_live = options->is_live;
	digest->histogram_number = 1;
	digest->unknown = text_new(span_of("[unknown]"));
	digest->kernel = text_new(span_of("[kernel]"));
	if (histogram_init(&digest->histogram) == 0 && digest->tracker.symbols && digest->unknown &&
	    digest->kernel)
		return digest;
	digest_free(digest);
	return NULL;
}

void digest_free(struct digest *digest)
{
	if (!digest)
		return;
	tracker_free(&digest->tracker);
	symbols_free(digest->tracker.symbols);
	histogram_free(&digest->histogram);
	text_drop(digest->unknown);
	text_drop(digest->kernel);
	free(digest->postponed.items);
	free(digest);
}

static int add_event(struct profile *profile, const char *name, bool has_stacks)
{
	const struct profile_event event = { text_new(span_of(name)), 0, has_stacks };

	if (event.name && ARRAY_PUSH(&profile->events, event))
		return 0;
	text_drop(event.name);
	return -ENOMEM;
}

int digest_add_event(struct digest *digest, const char *name, bool has_stacks)
{
	return add_event(digest->histogram.profile, name, has_stacks);
}

int digest_restart(struct digest *digest)
{
	const struct profile *old = digest->histogram.profile;
	struct histogram fresh;
	int result = histogram_init(&fresh);

	for (size_t i = 0; i < old->events.count && result == 0; i++)
		result = add_event(fresh.profile, old->events.items[i].name->chars,
				   old->events.items[i].has_stacks);
	histogram_free(result < 0 ? &fresh : &digest->histogram);
	if (result < 0)
		return result;
	digest->histogram = fresh;
	digest->histogram_number++;
	digest->first_ns = 0;
	digest->last_ns = 0;
	memset(digest->recent, 0, sizeof digest->recent);
	return 0;
}

void digest_refresh(struct digest *digest)
{
	tracker_catch_up(&digest->tracker);
	if (symbols_refresh(digest->tracker.symbols))
		memset(digest->recent, 0, sizeof digest->recent);
}

static int place_found(struct digest *digest, struct function found, struct text *path)
{
	char offset[320];

	if (!found.name)
		string_printf(offset, sizeof offset, "%s+0x%" PRIx64, found.binary, found.offset);
	return histogram_function(&digest->histogram,
				  (struct function_name){ found.name ? found.name : offset,
							  found.binary, path, !found.name });
}

/* Each module is a binary of its own. */
static int place_in_kernel(struct digest *digest, uint64_t address)
{
	struct symbols *symbols = digest->tracker.symbols;
	const struct function found = symbols_find(symbols, symbols_kernel(symbols), address, 0);

	if (text_update(&digest->kernel, span_of(found.binary)) < 0)
		return -ENOMEM;
	return place_found(digest, found, digest->kernel);
}

static int place_frame(struct digest *digest, const struct space *space, struct stack_frame frame)
{
	const char *unknown = digest->unknown->chars;

	if (frame.mode == CPU_MODE_KERNEL)
		return place_in_kernel(digest, frame.address);

	const struct area *area =
		space && frame.mode == CPU_MODE_USER ? space_area_at(space, frame.address) : NULL;
	if (!area)
		return place_found(digest, (struct function){ unknown, unknown, 0 },
				   digest->unknown);

	const struct image *image = &digest->tracker.images.items[area->image];
	return place_found(digest,
			   symbols_find(digest->tracker.symbols, image->binary, frame.address,
					frame.address - area->start + area->file_offset),
			   image->path);
}

/* Samples come back to the same few addresses, so most need neither a mapping nor a symbol. */
static int function_at(struct digest *digest, const struct space *space, struct stack_frame frame)
{
	const uint64_t of_user = space && frame.mode == CPU_MODE_USER ? space->version : UINT64_MAX;
	const struct lookup_key key = { frame.address,
					frame.mode == CPU_MODE_KERNEL ? 0 : of_user };
	struct recent *recent = &digest->recent[lookup_hash(key) % RECENT_COUNT];

	if (recent->place && lookup_key_equal(recent->key, key))
		return (int)recent->place - 1;

	const int place = place_frame(digest, space, frame);
	if (place >= 0)
		*recent = (struct recent){ key, (uint32_t)place + 1 };
	return place;
}

/* Returns the depth, or -ENOMEM. */
static int name_stack(struct digest *digest, const struct space *space, const struct record *record,
		      uint32_t *functions)
{
	struct stack_walk walk = stack_walk_start(record);
	struct stack_frame frame = { record->sample.address, record->mode };
	int place = function_at(digest, space, frame);
	enum cpu_mode inner_mode = record->mode;
	int depth = 1;

	functions[0] = (uint32_t)place;
	for (bool is_first = true;
	     place >= 0 && depth < DEPTH_LIMIT && stack_walk_next(&walk, &frame);
	     is_first = false) {
		/* After a call that never returns, the return address is in the next function. */
		frame.address -= !is_first && frame.mode == inner_mode;
		inner_mode = frame.mode;
		place = function_at(digest, space, frame);
		/* The stack starts with the sampled address itself. */
		if (!is_first || (uint32_t)place != functions[0])
			functions[depth++] = (uint32_t)place;
	}
	return place < 0 ? place : depth;
}

static int place_thread(struct digest *digest, struct space_thread *thread)
{
	if (!thread)
		return histogram_thread(
			&digest->histogram,
			(struct profile_thread){ -1, -1, digest->unknown, digest->unknown });
	if (thread->placed_in == digest->histogram_number)
		return (int)thread->place;

	const int place = histogram_thread(
		&digest->histogram, (struct profile_thread){ thread->space->pid, thread->tid,
							     thread->name, thread->space->name });
	thread->place = (uint32_t)place;
	thread->placed_in = place < 0 ? 0 : digest->histogram_number;
	return place;
}

/* Reading kallsyms takes as long as half a million samples, so a file is read on meanwhile. */
static bool postpone(struct digest *digest, const struct record *record, uint32_t thread)
{
	const struct postponed sample = { record->sample.address, record->sample.period,
					  record->event, thread };

	return record->mode == CPU_MODE_KERNEL && !record->sample.stack.length &&
	       !digest->tracker.is_live && digest->postponed.count < POSTPONED_LIMIT &&
	       symbols_kernel_is_loading(digest->tracker.symbols) &&
	       ARRAY_PUSH(&digest->postponed, sample);
}

int digest_settle(struct digest *digest)
{
	int result = 0;

	for (size_t i = 0; result == 0 && i < digest->postponed.count; i++) {
		const struct postponed *sample = &digest->postponed.items[i];
		const int place = function_at(
			digest, NULL, (struct stack_frame){ sample->address, CPU_MODE_KERNEL });
		const struct histogram_sample named = { sample->event, sample->thread,
							sample->weight,
							&(uint32_t){ (uint32_t)place }, 1 };

		result = place < 0 ? place : histogram_add(&digest->histogram, &named);
	}
	digest->postponed.count = 0;
	return result;
}

static int add_sample(struct digest *digest, const struct record *record)
{
	struct space_thread *thread = tracker_thread(&digest->tracker, record->pid, record->tid);
	uint32_t functions[DEPTH_LIMIT];
	const int place = place_thread(digest, thread);

	if (place < 0)
		return -ENOMEM;
	digest->first_ns =
		digest->last_ns ? MIN(digest->first_ns, record->time_ns) : record->time_ns;
	digest->last_ns = MAX(digest->last_ns, record->time_ns);
	if (postpone(digest, record, (uint32_t)place))
		return 0;

	const int depth = name_stack(digest, thread ? thread->space : NULL, record, functions);
	if (depth < 0)
		return depth;

	return histogram_add(&digest->histogram,
			     &(struct histogram_sample){ record->event, (uint32_t)place,
							 record->sample.period, functions,
							 (size_t)depth });
}

int digest_record(struct digest *digest, const struct record *record)
{
	struct profile *profile = digest->histogram.profile;

	if (record->kind == RECORD_SAMPLE)
		return record->event < profile->events.count ? add_sample(digest, record) : 0;
	if (record->kind == RECORD_LOST)
		profile->lost += record->lost_samples;
	else
		tracker_follow(&digest->tracker, record);
	return 0;
}

struct profile *digest_profile(const struct digest *digest)
{
	struct profile *profile = profile_copy(digest->histogram.profile);
	const char *warning;

	if (!profile)
		return NULL;
	profile->duration_ns = (int64_t)MIN(digest->last_ns - digest->first_ns, INT64_MAX);
	tracker_warn(&digest->tracker, profile);
	for (size_t i = 0; (warning = symbols_warning(digest->tracker.symbols, i)); i++)
		profile_warn(profile, warning);
	return profile;
}
