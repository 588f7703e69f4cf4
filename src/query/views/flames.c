/* The profile's stacks as a tree, for a flame graph. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/query/profile.h"
#include "query/table/build.h"

static void add_up(const struct query *query, const struct profile_event *event,
		   struct flame *flames)
{
	const struct profile *profile = query_profile(query);

	for (size_t i = 0; i < profile->counts.count; i++) {
		const struct profile_count *count = &profile->counts.items[i];

		if (query_takes_count(query, event, count)) {
			flames[count->call].samples += count->samples;
			flames[count->call].weight += count->weight;
		}
	}
	for (size_t call = profile->calls.count - 1; call > PROFILE_ROOT; call--) {
		flames[profile->calls.items[call].caller].samples += flames[call].samples;
		flames[profile->calls.items[call].caller].weight += flames[call].weight;
	}
}

/* Each goes to the front of its caller's list, so the narrowest are linked first. */
static int link_callees(const struct profile *profile, struct flame *flames)
{
	struct keyed_index *widest = calloc(profile->calls.count, sizeof *widest);
	size_t count = 0;

	if (!widest)
		return -ENOMEM;
	for (uint32_t call = PROFILE_ROOT + 1; call < profile->calls.count; call++)
		if (flames[call].samples)
			widest[count++] =
				(struct keyed_index){ UINT64_MAX - flames[call].weight, call };
	keyed_indexes_sort(widest, count);
	while (count--) {
		const size_t call = widest[count].index;
		struct flame *caller = &flames[profile->calls.items[call].caller];

		flames[call].next_sibling = caller->first_callee;
		caller->first_callee = (uint32_t)call;
	}
	free(widest);
	return 0;
}

int query_flames(const struct query *query, flame_array *flames)
{
	const struct profile *profile = query_profile(query);
	const struct profile_event *event = query_profile_event(query);

	flames->count = 0;
	if (!event || !profile->calls.count)
		return 0;
	if (!ARRAY_RESERVE(flames, profile->calls.count))
		return -ENOMEM;
	memset(flames->items, 0, profile->calls.count * sizeof *flames->items);
	add_up(query, event, flames->items);
	if (link_callees(profile, flames->items) < 0)
		return -ENOMEM;
	flames->count = flames->items[PROFILE_ROOT].weight ? profile->calls.count : 0;
	return 0;
}
