/* Keeps perf counters open for what is wanted, within a share of the descriptor limit. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/model/snapshot.h"
#include "proctop/perf/host.h"

struct collector;

struct meters {
	struct perf_host *perf;
	size_t budget; /* of descriptors */
	size_t lent;   /* to a profile, and so no part of the budget for now */
	size_t in_use; /* by meters that are open, being opened or being closed */
	unsigned waiting;
	bool is_cramped; /* something wanted needs the descriptors of what is not */
	struct event_list *events;
	int_array cpus;
	ARRAY_OF(struct slot *) slots;	    /* in the order of counted_compare() */
	struct counter_readings *published; /* NULL after a change */
};

void meters_init(struct meters *meters, struct perf_host *perf, size_t allowed);
/* Gives up the whole budget: a view that has a profile counts nothing. */
void meters_lend(struct meters *meters);
/* What counters have let go of so far, of that loan. */
size_t meters_vacated(const struct meters *meters);
void meters_reclaim(struct meters *meters);
void meters_sample(struct collector *collector);
void meters_dispatch(struct collector *collector);
int meters_publish(struct meters *meters, struct snapshot *snapshot);
/* Once no job is left. */
void meters_free(struct meters *meters);
