/* Where a command's CPU time went, as its account tells it. */
#pragma once

#include "proctop/query/notes.h"
#include "proctop/query/profile.h"
#include "proctop/query/profile_entry.h"

/* All zeros is one that has no samples yet. */
struct account_profile {
	struct profile *profile;		/* NULL until there is one */
	ARRAY_OF(struct profile_entry) hottest; /* by their own samples */
	flame_array flames;
	char summary[160];
	struct notes notes;
};

/* From a query of the profile view that has run. A failure leaves it empty. */
int account_profile_take(struct account_profile *digest, const struct query *query);
void account_profile_free(struct account_profile *digest);
