/* Keeps perf counters open for what is wanted, within a share of the descriptor limit. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/model/snapshot.h"
#include "proctop/perf/host.h"

struct collector;

struct counter_sets {
	struct perf_host *perf;
	size_t budget; /* of descriptors */
	size_t lent;   /* to a profile, and so no part of the budget for now */
	size_t in_use; /* by counter sets that are open, being opened or being closed */
	unsigned waiting;
	bool is_cramped; /* something wanted needs the descriptors of what is not */
	struct event_list *events;
	int_array cpus;
	ARRAY_OF(struct counter_slot *) slots; /* in the order of counted_compare() */
	struct counter_readings *published;    /* NULL after a change */
};

void counter_sets_init(struct counter_sets *counter_sets, struct perf_host *perf, size_t allowed);
/* Gives up the whole budget: a view that has a profile counts nothing. */
void counter_sets_lend(struct counter_sets *counter_sets);
/* What counters have let go of so far, of that loan. */
size_t counter_sets_vacated(const struct counter_sets *counter_sets);
void counter_sets_reclaim(struct counter_sets *counter_sets);
void counter_sets_sample(struct collector *collector);
void counter_sets_dispatch(struct collector *collector);
int counter_sets_publish(struct counter_sets *counter_sets, struct snapshot *snapshot);
/* Once no work item is left. */
void counter_sets_free(struct counter_sets *counter_sets);
