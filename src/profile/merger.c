#include "proctop/profile/merger.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "histogram.h"

enum {
	SUM_EVENT_LIMIT = 64,
	/* Of the functions' names and paths. */
	NAME_BYTE_LIMIT = 1 << 25,
};

struct profile_merger {
	struct histogram histogram;
	struct text *others;
	size_t name_bytes;
};

/* One profile on its way into the sum. Only what has new samples is carried over. */
struct transfer {
	struct profile_merger *merger;
	const struct profile *from;
	const struct profile *before; /* whose samples are left out; may be NULL */
	struct text *host;
	bool takes_all_lines;
	uint64_t lines_of; /* or else those of this function, and Python's */
	/* For each entry of `from`: its place in the sum, plus one; or 0. */
	uint32_t *functions;
	uint32_t *threads;
	/* For each call, its place in the sum; PROFILE_ROOT for none. */
	uint32_t *calls;
	bool lacks_memory;
};

struct profile_merger *profile_merger_new(void)
{
	struct profile_merger *merger = calloc(1, sizeof *merger);

	if (merger && histogram_init(&merger->histogram) == 0 &&
	    (merger->others = text_new(span_of("[others]"))))
		return merger;
	profile_merger_free(merger);
	return NULL;
}

void profile_merger_free(struct profile_merger *merger)
{
	if (!merger)
		return;
	histogram_free(&merger->histogram);
	text_drop(merger->others);
	free(merger);
}

/* "cycles" and "cycles:u" have weights of one unit, and a gap tells that one lacks the kernel. */
static bool is_same_event(const struct profile_event *a, const struct profile_event *b)
{
	struct span first = span_of(a->name->chars);
	struct span second = span_of(b->name->chars);

	return a->is_python == b->is_python &&
	       span_equals(span_cut(&first, ':'), span_cut(&second, ':'));
}

/* Negative where there is no room. */
static int place_event(struct transfer *transfer, uint32_t index)
{
	struct profile *sum = transfer->merger->histogram.profile;
	struct profile_event event = transfer->from->events.items[index];

	for (size_t i = 0; i < sum->events.count; i++)
		if (is_same_event(&sum->events.items[i], &event))
			return (int)i;
	if (sum->events.count == SUM_EVENT_LIMIT) {
		profile_warn(sum, "too many kinds of event: some samples are left out");
		return -ENOSPC;
	}
	event.samples = 0;
	if (!ARRAY_PUSH(&sum->events, event)) {
		transfer->lacks_memory = true;
		return -ENOMEM;
	}
	text_hold(event.name);
	return (int)sum->events.count - 1;
}

static uint32_t remember(struct transfer *transfer, uint32_t *slot, int place)
{
	transfer->lacks_memory |= place < 0;
	*slot = (uint32_t)MAX(place, 0) + 1;
	return *slot - 1;
}

/* A histogram has a row of others for each binary, but a node can name any number of binaries. */
static uint32_t place_function(struct transfer *transfer, uint32_t index)
{
	struct profile_merger *merger = transfer->merger;
	const struct profile_function *own = &transfer->from->functions.items[index];
	struct function_name name = { own->name->chars, own->binary->chars, own->path, false };

	if (transfer->functions[index])
		return transfer->functions[index] - 1;
	if (!histogram_has_function(&merger->histogram, name)) {
		if (merger->name_bytes < NAME_BYTE_LIMIT &&
		    merger->histogram.functions.count < HISTOGRAM_FUNCTION_LIMIT)
			merger->name_bytes +=
				strlen(name.name) + strlen(name.binary) + strlen(name.path->chars);
		else
			name = (struct function_name){ strcmp(name.name, PROFILE_MISSING_CALLERS)
							       ? merger->others->chars
							       : name.name,
						       merger->others->chars, merger->others,
						       false };
	}
	return remember(transfer, &transfer->functions[index],
			histogram_function(&merger->histogram, name));
}

static uint32_t place_thread(struct transfer *transfer, uint32_t index)
{
	struct profile_thread thread = transfer->from->threads.items[index];

	if (transfer->threads[index])
		return transfer->threads[index] - 1;
	thread.host = transfer->host;
	return remember(transfer, &transfer->threads[index],
			histogram_thread(&transfer->merger->histogram, thread));
}

static uint64_t minus(uint64_t now, uint64_t before)
{
	return now - MIN(now, before);
}

static struct profile_count gain_of(const struct transfer *transfer, size_t index)
{
	struct profile_count count = transfer->from->counts.items[index];

	if (transfer->before && index < transfer->before->counts.count) {
		count.samples = minus(count.samples, transfer->before->counts.items[index].samples);
		count.weight = minus(count.weight, transfer->before->counts.items[index].weight);
	}
	return count;
}

/* Marks the stacks that are needed, and then places them, callers first. */
static void place_calls(struct transfer *transfer)
{
	const struct profile *from = transfer->from;
	uint32_t *places = transfer->calls;

	for (size_t i = 0; i < from->counts.count; i++)
		places[from->counts.items[i].call] |= gain_of(transfer, i).samples > 0;
	for (size_t i = from->calls.count; i-- > PROFILE_ROOT + 1;)
		places[from->calls.items[i].caller] |= places[i];
	places[PROFILE_ROOT] = PROFILE_ROOT;
	for (size_t i = PROFILE_ROOT + 1; i < from->calls.count && !transfer->lacks_memory; i++) {
		const struct profile_call own = from->calls.items[i];
		int place = -ENOSPC;

		if (places[i] && (own.caller == PROFILE_ROOT || places[own.caller]))
			place = histogram_call(
				&transfer->merger->histogram,
				(struct profile_call){ places[own.caller],
						       place_function(transfer, own.function) });
		transfer->lacks_memory |= place == -ENOMEM;
		places[i] = place < 0 ? PROFILE_ROOT : (uint32_t)place;
	}
}

/* Gives it the sum's event and thread. False if it is to be left out. */
static bool move_count(struct transfer *transfer, struct profile_count *count)
{
	const int event = count->samples ? place_event(transfer, count->event) : -1;

	if (event < 0)
		return false;
	count->event = (uint32_t)event;
	count->thread = place_thread(transfer, count->thread);
	return !transfer->lacks_memory;
}

static void add_counts(struct transfer *transfer)
{
	const struct profile *from = transfer->from;

	for (uint32_t i = 0; i < from->events.count; i++)
		place_event(transfer, i);
	place_calls(transfer);
	for (size_t i = 0; i < from->counts.count && !transfer->lacks_memory; i++) {
		struct profile_count count = gain_of(transfer, i);

		if (!move_count(transfer, &count))
			continue;

		const uint32_t function =
			place_function(transfer, from->calls.items[count.call].function);
		count.call = transfer->calls[count.call];
		if (!transfer->lacks_memory &&
		    histogram_add_count(&transfer->merger->histogram, count, function) < 0)
			transfer->lacks_memory = true;
	}
}

/* `places` finds the entry of a thread's line, which has many addresses. */
static void add_line(struct transfer *transfer, struct profile_line line, struct lookup *places,
		     struct profile *to)
{
	const struct lookup_key key = { (uint64_t)line.count.event << 32 | line.count.thread,
					hash_mix(span_hash(span_of(line.place->chars)),
						 line.function) };
	const int place = lookup_find(places, key);

	if (place != LOOKUP_MISSING) {
		to->lines.items[place].count.samples += line.count.samples;
		to->lines.items[place].count.weight += line.count.weight;
	} else if (to->lines.count == PROFILE_SENT_LINE_LIMIT) {
		profile_warn(to, PROFILE_LACKS_LINES);
	} else if (lookup_add(places, key, to->lines.count) && ARRAY_PUSH(&to->lines, line)) {
		text_hold(line.place);
	} else {
		transfer->lacks_memory = true;
	}
}

static bool takes_line(const struct transfer *transfer, const struct profile_line *line)
{
	const struct profile *from = transfer->from;

	return transfer->takes_all_lines || from->events.items[line->count.event].is_python ||
	       transfer->lines_of == profile_function_hash(&from->functions.items[line->function]);
}

static void add_lines(struct transfer *transfer, struct profile *to)
{
	const struct profile *from = transfer->from;
	struct lookup places = { 0 };

	for (size_t i = 0; i < from->lines.count && !transfer->lacks_memory; i++) {
		struct profile_line line = from->lines.items[i];

		if (!takes_line(transfer, &line) || !move_count(transfer, &line.count))
			continue;
		line.function = place_function(transfer, line.function);
		add_line(transfer, line, &places, to);
	}
	free(places.entries);
}

static void copy_state(const struct transfer *transfer, struct profile *to)
{
	static const struct profile nothing;
	const struct profile *from = transfer->from;
	const struct profile *before = transfer->before ? transfer->before : &nothing;
	struct profile *sum = transfer->merger->histogram.profile;

	sum->lost += minus(from->lost, before->lost);
	sum->shortened += minus(from->shortened, before->shortened);
	to->run = from->run;
	to->duration_ns = from->duration_ns - before->duration_ns;
	to->refusal = from->refusal;
	to->gaps = from->gaps;
	for (size_t i = 0; i < from->warnings.count; i++)
		profile_warn(to, from->warnings.items[i]->chars);
}

/* The samples go to the sum, and the rest to `rest`. False when memory runs out. */
static bool carry_over(struct transfer transfer, struct profile *rest)
{
	transfer.functions = calloc(transfer.from->functions.count + 1, sizeof(uint32_t));
	transfer.threads = calloc(transfer.from->threads.count + 1, sizeof(uint32_t));
	transfer.calls = calloc(transfer.from->calls.count + 1, sizeof(uint32_t));
	transfer.lacks_memory = !transfer.functions || !transfer.threads || !transfer.calls;
	if (!transfer.lacks_memory) {
		copy_state(&transfer, rest);
		add_counts(&transfer);
		add_lines(&transfer, rest);
	}
	free(transfer.functions);
	free(transfer.threads);
	free(transfer.calls);
	return !transfer.lacks_memory;
}

struct profile *profile_merger_add(struct profile_merger *merger, const struct profile *part,
				   struct text *host)
{
	struct profile *rest = profile_new();

	if (rest &&
	    carry_over((struct transfer){ merger, part, .host = host, .takes_all_lines = true },
		       rest))
		return rest;
	profile_drop(rest);
	return NULL;
}

struct profile *profile_merger_sum(const struct profile_merger *merger)
{
	return profile_copy(merger->histogram.profile);
}

struct profile *profile_gain(const struct profile *now, const struct profile *before,
			     uint64_t lines_of)
{
	struct profile_merger *merger = profile_merger_new();
	struct profile *gain = NULL;

	if (merger && carry_over((struct transfer){ merger, now, before, .lines_of = lines_of },
				 merger->histogram.profile))
		gain = profile_hold(merger->histogram.profile);
	profile_merger_free(merger);
	return gain;
}
