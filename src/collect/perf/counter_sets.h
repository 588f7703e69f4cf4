/* Keeps perf counters open for what is wanted, within a share of the descriptor limit. */
#pragma once

#include "collect/core/provider.h"

struct counter_sets {
	struct provider_context context;
	struct perf_host *perf;
	size_t budget; /* of descriptors */
	size_t lent;   /* to a profile, and so no part of the budget for now */
	size_t in_use; /* by counter sets that are open, being opened or being closed */
	unsigned waiting;
	bool is_short; /* something wanted needs the descriptors of what is not */
	struct event_list *events;
	int_array cpus;
	ARRAY_OF(struct counter_slot *) slots; /* in the order of counted_compare() */
	struct counter_readings *published;    /* NULL after a change */
};

/* Of any provider's context. */
struct counter_sets *counter_sets_of(const struct provider_context *context);
/* Gives up the whole budget: a view that has a profile counts nothing. */
void counter_sets_lend(struct counter_sets *sets);
/* How many of the lent descriptors the counters have closed so far. */
size_t counter_sets_vacated(const struct counter_sets *sets);
void counter_sets_reclaim(struct counter_sets *sets);
/* Opens and closes what the demand and the budget call for. */
void counter_sets_update(struct provider_context *context);
