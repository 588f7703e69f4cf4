#include "file_events.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/buffer.h"

/* An event that names its PMU. */
struct event_part {
	char sum_name[sizeof((struct perf_data_event *)0)->name];
	uint64_t pmu;
	unsigned index;
};

typedef ARRAY_OF(struct event_part) part_array;

/* "cpu_core/cycles/P" is part of "cycles:P". A code means another thing on each PMU. */
static bool part_of(const struct perf_data_event *event, struct event_part *part)
{
	struct span rest = span_of(event->name);
	const struct span pmu = span_cut(&rest, '/');
	const struct span terms = span_cut(&rest, '/');
	struct span first_term = terms;

	if (!terms.length) {
		part->pmu = event->core_pmu;
		span_copy(pmu, part->sum_name, sizeof part->sum_name);
		return event->core_pmu != 0;
	}
	span_strip_prefix(&rest, ":");
	part->pmu = span_hash(pmu);
	string_printf(part->sum_name, sizeof part->sum_name, "%.*s%s%.*s", SPAN_ARG(terms),
		      rest.length ? ":" : "", SPAN_ARG(rest));
	return !isdigit((unsigned char)terms.at[0]) && !span_has(span_cut(&first_term, ','), '=');
}

static int compare_parts(const void *left, const void *right)
{
	const struct event_part *a = left;
	const struct event_part *b = right;
	const int order = strcmp(a->sum_name, b->sum_name);

	if (order)
		return order;
	return a->pmu != b->pmu ? COMPARE(a->pmu, b->pmu) : COMPARE(a->index, b->index);
}

/* Of one name. An event that a PMU has twice would count the same work twice. */
static void join_parts(const struct event_part *parts, size_t count, int *first_parts)
{
	unsigned first = parts[0].index;

	if (parts[0].pmu == parts[count - 1].pmu)
		return;
	for (size_t i = 1; i < count; i++)
		first = MIN(first, parts[i].index);
	for (size_t i = 0; i < count; i++)
		if (i == 0 || parts[i].pmu != parts[i - 1].pmu)
			first_parts[parts[i].index] = (int)first;
}

/* Gives each event the index of the first part of its sum, or -1. */
static int find_sums(const struct perf_data *data, int *first_parts)
{
	part_array parts = { 0 };

	for (unsigned i = 0; i < perf_data_event_count(data); i++) {
		struct event_part part = { .index = i };

		first_parts[i] = -1;
		if (part_of(perf_data_event(data, i), &part) && !ARRAY_PUSH(&parts, part)) {
			free(parts.items);
			return -ENOMEM;
		}
	}
	ARRAY_SORT(&parts, compare_parts);
	for (size_t start = 0, end = 0; start < parts.count; start = end) {
		while (end < parts.count &&
		       strcmp(parts.items[start].sum_name, parts.items[end].sum_name) == 0)
			end++;
		join_parts(&parts.items[start], end - start, first_parts);
	}
	free(parts.items);
	return 0;
}

int file_events_declare(const struct perf_data *data, struct aggregator *aggregator,
			struct event_place **places)
{
	const size_t count = perf_data_event_count(data);
	int *first_parts = calloc(count, sizeof *first_parts);
	struct event_place *place = *places = calloc(count, sizeof *place);
	int result = first_parts && place ? find_sums(data, first_parts) : -ENOMEM;
	unsigned declared = 0;

	for (size_t i = 0; result == 0 && i < count; i++) {
		const struct perf_data_event *event = perf_data_event(data, i);
		const bool has_stacks = event->format.sample_type &
					(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
		struct event_part part;

		place[i].sum = declared;
		if (first_parts[i] == (int)i && part_of(event, &part)) {
			result = aggregator_add_event(aggregator, part.sum_name, has_stacks);
			declared++;
		} else if (first_parts[i] >= 0) {
			place[i].sum = place[first_parts[i]].sum;
		}
		place[i].own = declared++;
		if (result == 0)
			result = aggregator_add_event(aggregator, event->name, has_stacks);
	}
	free(first_parts);
	return result;
}
