#include "line_counts.h"

#include <errno.h>
#include <stdlib.h>

#include "proctop/base/buffer.h"

enum {
	/* Just short of a doubling of the lookup. */
	ADDRESS_LIMIT = 190000
};

void line_counts_free(struct line_counts *counts)
{
	for (size_t i = 0; i < counts->addresses.count; i++)
		text_drop(counts->addresses.items[i].line.place);
	free(counts->addresses.items);
	free(counts->places.entries);
	*counts = (struct line_counts){ 0 };
}

void line_counts_add(struct line_counts *counts, struct address_count sample)
{
	const struct profile_count *count = &sample.line.count;
	const struct lookup_key key = { (uint64_t)count->event << 32 | count->thread,
					(uint64_t)sample.line.function << 40 ^ sample.file_offset };
	const int place = lookup_find(&counts->places, key);

	if (place != LOOKUP_MISSING) {
		counts->addresses.items[place].line.count.samples += count->samples;
		counts->addresses.items[place].line.count.weight += count->weight;
	} else if (counts->addresses.count < ADDRESS_LIMIT &&
		   ARRAY_RESERVE(&counts->addresses, counts->addresses.count + 1) &&
		   lookup_add(&counts->places, key, counts->addresses.count)) {
		counts->addresses.items[counts->addresses.count++] = sample;
	} else {
		counts->is_incomplete = true;
	}
}

/* Two builds can have one path, so a function's addresses may be in several binaries. */
static bool awaits_line(const struct address_count *address, const struct address_count *first)
{
	return !address->line.place && address->line.function == first->line.function &&
	       address->binary == first->binary;
}

/* Of `first`, and of all later ones in its function and binary. Returns why it cannot, or NULL. */
static const char *look_up(struct line_counts *counts, struct symbols *symbols,
			   struct address_count *first)
{
	const struct address_count *end = counts->addresses.items + counts->addresses.count;
	ARRAY_OF(uint64_t) offsets = { 0 };
	struct buffer places = { 0 };
	const char *failure = NULL;

	for (const struct address_count *at = first; at < end && !failure; at++)
		if (awaits_line(at, first) && !ARRAY_PUSH(&offsets, at->file_offset))
			failure = "out of memory";
	if (!failure)
		failure = symbols_lines(symbols, first->binary, offsets.items, offsets.count,
					&places);

	struct span rest = buffer_span(&places);
	for (struct address_count *at = first; at < end && !failure; at++)
		if (awaits_line(at, first) && !(at->line.place = text_new(span_cut(&rest, '\0'))))
			failure = "out of memory";
	free(offsets.items);
	buffer_free(&places);
	return failure;
}

int line_counts_report(struct line_counts *counts, struct symbols *symbols, uint64_t function_hash,
		       struct profile *profile)
{
	const char *failure = NULL;
	size_t function = 0;
	char text[400];

	while (function < profile->functions.count &&
	       profile_function_hash(&profile->functions.items[function]) != function_hash)
		function++;
	for (size_t i = 0; i < counts->addresses.count && !failure; i++) {
		struct address_count *address = &counts->addresses.items[i];

		if (address->line.function != function ||
		    (!address->line.place && (failure = look_up(counts, symbols, address))) ||
		    !text_chars(address->line.place)[0])
			continue;
		if (!ARRAY_PUSH(&profile->lines, address->line))
			return -ENOMEM;
		text_hold(address->line.place);
	}
	if (failure)
		profile_warn(profile,
			     string_printf(text, sizeof text, "no source lines for %s: %s",
					   profile->functions.items[function].binary->chars,
					   failure));
	else if (counts->is_incomplete)
		profile_warn(profile,
			     "too many addresses: source lines lack some of their samples");
	return 0;
}
