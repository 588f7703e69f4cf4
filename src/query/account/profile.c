#include "proctop/query/account_profile.h"

#include <errno.h>
#include <stdlib.h>

enum {
	FUNCTIONS_KEPT = 100
};

void account_profile_free(struct account_profile *digest)
{
	profile_drop(digest->profile);
	free(digest->hottest.items);
	free(digest->flames.items);
	*digest = (struct account_profile){ 0 };
}

int account_profile_take(struct account_profile *digest, const struct query *query)
{
	const row_array *rows = &query->table.rows;
	struct buffer summary = { 0 };
	int result = query_flames(query, &digest->flames);

	profile_drop(digest->profile);
	digest->profile = profile_hold(query->interval.now->profile);
	digest->hottest.count = 0;
	for (size_t i = 0; i < MIN(rows->count, FUNCTIONS_KEPT) && result == 0; i++)
		if (!ARRAY_PUSH(&digest->hottest, *member_profile_entry(rows->items[i].members)))
			result = -ENOMEM;
	query_describe_profile(query, &summary);
	span_copy(buffer_span(&summary), digest->summary, sizeof digest->summary);
	buffer_free(&summary);
	digest->notes.count = 0;
	query_profile_caveats(query, &digest->notes);
	if (result < 0)
		account_profile_free(digest);
	return result;
}
