#include "profile_body.h"

#include <errno.h>
#include <stdlib.h>

#include "wire.h"

/* The numbers of entries are above those of any profiler's histogram. Longer texts are cut. */
enum {
	SENT_EVENT_LIMIT = 4,
	FUNCTION_LIMIT = 1 << 17,
	THREAD_LIMIT = 1 << 16,
	STACK_LIMIT = 1 << 19,
	WARNING_LIMIT = 16,
	GAP_LIMIT = 256,

	NAME_BYTES = 64,
	SENTENCE_BYTES = 300,
	SYMBOL_BYTES = 4096,
};

enum {
	FLAG_STACKS = 1,
	FLAG_PYTHON = 2,
};

/* Refusals travel by name, since the two ends may be of different versions. */
#define AS_NAME(id, name) name,
static const char *const refusal_names[] = { REFUSALS(AS_NAME) };

static void put_text(struct buffer *out, const struct text *text, size_t limit)
{
	const struct span whole = span_of(text->chars);

	wire_put_bytes(out, (struct span){ whole.at, MIN(whole.length, limit) });
}

static void put_state(const struct profile *profile, struct buffer *out)
{
	const size_t warnings = MIN(profile->warnings.count, WARNING_LIMIT);

	wire_put_number(out, profile->run);
	wire_put_number(out, (uint64_t)MAX(profile->duration_ns, 0));
	wire_put_number(out, profile->lost);
	wire_put_number(out, profile->shortened);
	wire_put_bytes(out, span_of(refusal_names[profile->refusal]));
	wire_put_number(out, (uint64_t)__builtin_popcountll(profile->gaps));
	for (enum refusal gap = REFUSAL_NONE; gap < REFUSAL_COUNT; gap++)
		if (profile->gaps & REFUSAL_BIT(gap))
			wire_put_bytes(out, span_of(refusal_names[gap]));
	wire_put_number(out, warnings);
	for (size_t i = 0; i < warnings; i++)
		put_text(out, profile->warnings.items[i], SENTENCE_BYTES);
}

static void put_names(const struct profile *profile, struct buffer *out)
{
	wire_put_number(out, profile->events.count);
	for (size_t i = 0; i < profile->events.count; i++) {
		const struct profile_event *event = &profile->events.items[i];

		put_text(out, event->name, NAME_BYTES);
		wire_put_number(out, (event->has_stacks ? FLAG_STACKS : 0U) |
					     (event->is_python ? FLAG_PYTHON : 0U));
	}
	wire_put_number(out, profile->functions.count);
	for (size_t i = 0; i < profile->functions.count; i++) {
		put_text(out, profile->functions.items[i].name, SYMBOL_BYTES);
		put_text(out, profile->functions.items[i].binary, SYMBOL_BYTES);
		put_text(out, profile->functions.items[i].path, SYMBOL_BYTES);
	}
	wire_put_number(out, profile->threads.count);
	for (size_t i = 0; i < profile->threads.count; i++) {
		const struct profile_thread *thread = &profile->threads.items[i];

		wire_put_number(out, (uint32_t)thread->pid + 1U);
		wire_put_number(out, (uint32_t)thread->tid + 1U);
		put_text(out, thread->name, NAME_BYTES);
		put_text(out, thread->process_name, NAME_BYTES);
	}
}

static void put_count(struct buffer *out, const struct profile_count *count)
{
	wire_put_number(out, count->event);
	wire_put_number(out, count->thread);
	wire_put_number(out, count->samples);
	wire_put_number(out, count->weight);
}

void profile_body_write(const struct profile *profile, struct buffer *out)
{
	const size_t lines = MIN(profile->lines.count, PROFILE_SENT_LINE_LIMIT);

	put_state(profile, out);
	put_names(profile, out);
	wire_put_number(out, MAX(profile->calls.count, 1) - 1);
	for (size_t i = PROFILE_ROOT + 1; i < profile->calls.count; i++) {
		wire_put_number(out, i - 1 - profile->calls.items[i].caller);
		wire_put_number(out, profile->calls.items[i].function);
	}
	wire_put_number(out, profile->counts.count);
	for (size_t i = 0; i < profile->counts.count; i++) {
		put_count(out, &profile->counts.items[i]);
		wire_put_number(out, profile->counts.items[i].call);
	}
	wire_put_number(out, lines);
	for (size_t i = 0; i < lines; i++) {
		put_count(out, &profile->lines.items[i].count);
		wire_put_number(out, profile->lines.items[i].function);
		put_text(out, profile->lines.items[i].place, SENTENCE_BYTES);
	}
}

/* Any failure sticks as an overrun, and then all lists are empty. */
struct profile_reader {
	struct bytes in;
	bool lacks_memory;
	struct profile *profile;
	size_t length; /* of the current list */
};

static void refuse(struct profile_reader *reader)
{
	bytes_take(&reader->in, UINT64_MAX);
}

static bool has_memory(struct profile_reader *reader, bool has)
{
	reader->lacks_memory |= !has;
	if (!has)
		refuse(reader);
	return has;
}

static uint64_t take_below(struct profile_reader *reader, uint64_t bound)
{
	const uint64_t number = wire_take_number(&reader->in);

	if (number >= bound)
		refuse(reader);
	return number < bound ? number : 0;
}

static uint32_t take_place(struct profile_reader *reader, size_t count)
{
	return (uint32_t)take_below(reader, count);
}

/* Of a list. Each entry takes a byte, so a short body cannot claim much memory. */
static size_t take_length(struct profile_reader *reader, size_t limit)
{
	return (size_t)take_below(reader, MIN(limit, reader->in.rest.length) + 1);
}

/* The same, with room made in the array for so many more. */
#define TAKE_LIST(reader, array, limit)                                              \
	((reader)->length = take_length(reader, limit),                              \
	 has_memory(reader, ARRAY_RESERVE(array, (array)->count + (reader)->length)) \
		 ? (reader)->length                                                  \
		 : 0)

static struct text *take_text(struct profile_reader *reader, size_t limit)
{
	const struct span raw = wire_take_bytes(&reader->in);
	struct text *text = text_new((struct span){ raw.at, MIN(raw.length, limit) });

	has_memory(reader, text);
	return text;
}

/* One that a newer version has named is told as a warning. */
static enum refusal take_refusal(struct profile_reader *reader)
{
	const struct span name = wire_take_bytes(&reader->in);
	char text[NAME_BYTES];

	for (enum refusal refusal = REFUSAL_NONE; refusal < REFUSAL_COUNT; refusal++)
		if (span_is(name, refusal_names[refusal]))
			return refusal;
	if (!reader->profile->warnings.count)
		profile_warn(reader->profile,
			     string_printf(text, sizeof text, "sampling is refused: %.*s",
					   SPAN_ARG(name)));
	return REFUSAL_NONE;
}

static void take_state(struct profile_reader *reader)
{
	struct profile *profile = reader->profile;

	profile->run = wire_take_number(&reader->in);
	profile->duration_ns = (int64_t)take_below(reader, INT64_MAX / 2);
	profile->lost = wire_take_number(&reader->in);
	profile->shortened = wire_take_number(&reader->in);
	profile->refusal = take_refusal(reader);
	for (size_t left = take_length(reader, GAP_LIMIT); left--;)
		profile->gaps |= REFUSAL_BIT(take_refusal(reader)) & ~REFUSAL_BIT(REFUSAL_NONE);
	for (size_t left = TAKE_LIST(reader, &profile->warnings, WARNING_LIMIT); left--;)
		profile->warnings.items[profile->warnings.count++] =
			take_text(reader, SENTENCE_BYTES);
}

static pid_t take_pid(struct profile_reader *reader)
{
	return (pid_t)take_below(reader, INT32_MAX) - 1;
}

static void take_names(struct profile_reader *reader)
{
	struct profile *profile = reader->profile;

	for (size_t left = TAKE_LIST(reader, &profile->events, SENT_EVENT_LIMIT); left--;) {
		struct text *name = take_text(reader, NAME_BYTES);
		const uint64_t flags = wire_take_number(&reader->in);

		profile->events.items[profile->events.count++] =
			(struct profile_event){ name, .has_stacks = flags & FLAG_STACKS,
						.is_python = flags & FLAG_PYTHON };
	}
	for (size_t left = TAKE_LIST(reader, &profile->functions, FUNCTION_LIMIT); left--;) {
		struct profile_function function = { .name = take_text(reader, SYMBOL_BYTES) };

		function.binary = take_text(reader, SYMBOL_BYTES);
		function.path = take_text(reader, SYMBOL_BYTES);
		profile->functions.items[profile->functions.count++] = function;
	}
	for (size_t left = TAKE_LIST(reader, &profile->threads, THREAD_LIMIT); left--;) {
		struct profile_thread thread = { .pid = take_pid(reader) };

		thread.tid = take_pid(reader);
		thread.name = take_text(reader, NAME_BYTES);
		thread.process_name = take_text(reader, NAME_BYTES);
		profile->threads.items[profile->threads.count++] = thread;
	}
}

/* A table walks each count's whole stack, so depth costs time at every refresh. */
static void check_depths(struct profile_reader *reader)
{
	const struct profile *profile = reader->profile;
	uint32_t *depths = calloc(profile->calls.count + 1, sizeof *depths);

	if (!has_memory(reader, depths))
		return;
	for (size_t i = PROFILE_ROOT + 1; i < profile->calls.count; i++)
		if ((depths[i] = depths[profile->calls.items[i].caller] + 1) > PROFILE_DEPTH_LIMIT)
			refuse(reader);
	free(depths);
}

static void take_calls(struct profile_reader *reader)
{
	struct profile *profile = reader->profile;

	has_memory(reader, ARRAY_PUSH(&profile->calls, ((struct profile_call){ PROFILE_ROOT, 0 })));
	for (size_t left = TAKE_LIST(reader, &profile->calls, STACK_LIMIT); left--;) {
		const size_t place = profile->calls.count++;
		struct profile_call *call = &profile->calls.items[place];

		call->caller = (uint32_t)place - 1 - take_place(reader, place);
		call->function = take_place(reader, profile->functions.count);
	}
	check_depths(reader);
}

static struct profile_count take_count(struct profile_reader *reader)
{
	struct profile_count count = { .event = take_place(reader, reader->profile->events.count) };

	count.thread = take_place(reader, reader->profile->threads.count);
	count.samples = wire_take_number(&reader->in);
	count.weight = wire_take_number(&reader->in);
	return count;
}

static void take_counts(struct profile_reader *reader)
{
	struct profile *profile = reader->profile;

	for (size_t left = TAKE_LIST(reader, &profile->counts, STACK_LIMIT); left--;) {
		struct profile_count count = take_count(reader);

		count.call = take_place(reader, profile->calls.count);
		if (count.call == PROFILE_ROOT)
			refuse(reader);
		if (!reader->in.overran)
			profile->events.items[count.event].samples += count.samples;
		profile->counts.items[profile->counts.count++] = count;
	}
	for (size_t left = TAKE_LIST(reader, &profile->lines, PROFILE_SENT_LINE_LIMIT); left--;) {
		struct profile_line line = { .count = take_count(reader) };

		line.function = take_place(reader, profile->functions.count);
		line.place = take_text(reader, SENTENCE_BYTES);
		profile->lines.items[profile->lines.count++] = line;
	}
}

/* What follows the lines is left for later versions. */
int profile_body_read(struct span plain, struct profile **profile)
{
	struct profile_reader reader = { .in.rest = plain, .profile = profile_new() };

	if (!reader.profile)
		return -ENOMEM;
	take_state(&reader);
	take_names(&reader);
	take_calls(&reader);
	take_counts(&reader);
	if (reader.in.overran) {
		profile_drop(reader.profile);
		return reader.lacks_memory ? -ENOMEM : -EBADMSG;
	}
	*profile = reader.profile;
	return 0;
}
