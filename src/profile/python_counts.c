#include "python_counts.h"

#include <errno.h>
#include <stdlib.h>

enum {
	/* Just short of a doubling of the lookup. */
	LINE_LIMIT = 45000,
	LABEL_SIZE = 1200,
};

int python_counts_init(struct python_counts *counts)
{
	const struct profile_event event = { text_new(span_of("python")), .has_stacks = true,
					     .is_python = true };

	*counts = (struct python_counts){ 0 };
	if (histogram_init(&counts->histogram) == 0 && event.name &&
	    ARRAY_PUSH(&counts->histogram.profile->events, event))
		return 0;
	text_drop(event.name);
	return -ENOMEM;
}

void python_counts_free(struct python_counts *counts)
{
	for (size_t i = 0; i < counts->lines.count; i++)
		text_drop(counts->lines.items[i].place);
	free(counts->lines.items);
	free(counts->line_places.entries);
	text_drop(counts->path);
	histogram_free(&counts->histogram);
}

static int place_function(struct python_counts *counts, const char *name, const char *path)
{
	if (text_update(&counts->path, span_of(path)) < 0)
		return -ENOMEM;
	return histogram_function(
		&counts->histogram,
		(struct function_name){ name, python_file_label(path), .path = counts->path });
}

/* The line tells apart the lambdas of a file, and before 3.11 the methods of its classes. */
static int place_frame(struct python_counts *counts, const struct python_stack *stack,
		       const struct python_frame *frame)
{
	const char *path = stack->strings.bytes + frame->file;
	char name[LABEL_SIZE];

	string_printf(name, sizeof name, "%s (%s:%d)", stack->strings.bytes + frame->name,
		      python_file_label(path), frame->first_line);
	return place_function(counts, name, path);
}

static int add_line(struct python_counts *counts, struct lookup_key key, struct profile_line line,
		    int32_t number)
{
	char place[LABEL_SIZE];

	if (counts->lines.count == LINE_LIMIT ||
	    !ARRAY_RESERVE(&counts->lines, counts->lines.count + 1))
		return LOOKUP_MISSING;
	string_printf(place, sizeof place, "%s:%d",
		      counts->histogram.profile->functions.items[line.function].binary->chars,
		      number);
	if (!(line.place = text_new(span_of(place))) ||
	    !lookup_add(&counts->line_places, key, counts->lines.count)) {
		text_drop(line.place);
		return LOOKUP_MISSING;
	}
	counts->lines.items[counts->lines.count] = line;
	return (int)counts->lines.count++;
}

static void count_line(struct python_counts *counts, const struct histogram_sample *sample,
		       int32_t number)
{
	const struct profile_line line = { .count.thread = sample->thread,
					   .function = sample->functions[0] };
	const struct lookup_key key = { (uint64_t)sample->thread << 32 | line.function,
					(uint64_t)number };
	int place = lookup_find(&counts->line_places, key);

	if (place == LOOKUP_MISSING)
		place = add_line(counts, key, line, number);
	counts->lacks_lines |= place == LOOKUP_MISSING;
	if (place == LOOKUP_MISSING)
		return;
	counts->lines.items[place].count.samples++;
	counts->lines.items[place].count.weight += sample->weight;
}

int python_counts_add(struct python_counts *counts, struct profile_thread thread, uint64_t weight,
		      const struct python_stack *stack)
{
	uint32_t functions[PYTHON_DEPTH_LIMIT + 1];
	int place = histogram_thread(&counts->histogram, thread);
	const struct histogram_sample sample = { 0, (uint32_t)place, weight, functions,
						 stack->frames.count + stack->is_cut };

	for (size_t i = 0; place >= 0 && i < sample.depth; i++) {
		place = i < stack->frames.count
				? place_frame(counts, stack, &stack->frames.items[i])
				: place_function(counts, PROFILE_MISSING_CALLERS, "[unknown]");
		functions[i] = (uint32_t)place;
	}
	if (place < 0 || histogram_add(&counts->histogram, &sample) < 0)
		return -ENOMEM;
	if (stack->frames.items[0].line)
		count_line(counts, &sample, stack->frames.items[0].line);
	return 0;
}

struct profile *python_counts_profile(const struct python_counts *counts)
{
	struct profile *profile = profile_copy(counts->histogram.profile);

	if (!profile || !ARRAY_RESERVE(&profile->lines, counts->lines.count)) {
		profile_drop(profile);
		return NULL;
	}
	for (size_t i = 0; i < counts->lines.count; i++) {
		profile->lines.items[profile->lines.count++] = counts->lines.items[i];
		text_hold(counts->lines.items[i].place);
	}
	if (counts->lacks_lines)
		profile_warn(profile, "too many lines: some of them lack their samples");
	return profile;
}
