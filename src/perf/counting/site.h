/* The groups that count a list of events on one target. */
#pragma once

#include "group.h"

/* A bit for each event of a list. */
typedef uint32_t event_mask;
_Static_assert(EVENT_LIMIT <= 32, "an event_mask must hold every event");

static inline event_mask event_bit(size_t index)
{
	return UINT32_C(1) << index;
}

/* One event at one site. The sums are raw, and run up to the last read. */
struct site_counts {
	enum refusal gap;	/* why it is not counted, or not on every kind of core */
	enum refusal user_only; /* why it leaves out kernel mode */
	uint64_t count;
	uint64_t running_ns;
	uint64_t waiting_ns; /* for a counter that others held */
};

struct site {
	struct target target;
	event_mask counted;
	ARRAY_OF(struct group) groups;
	/* For a task on one CPU, an event that runs whenever the task is there; or empty. */
	struct group presence;
	uint64_t enabled_ns; /* summed over the groups: it tells only whether time has passed */
	struct site_counts *counts;
};

/*
 * Starts counting. Why a single event is not counted is in `counts`. A refusal is for the site as
 * a whole, which then holds nothing.
 */
enum refusal site_open(struct site *site, struct opener *opener, const struct event_list *events,
		       struct target target, event_mask wanted);
void site_close(struct site *site, struct opener *opener);

/*
 * Adds what has happened since the last read to `totals`, one for each event. Returns 1 if the
 * target ran and 0 if not; -ENODEV if the site is broken; or another errno, and then a later
 * read catches up.
 */
int site_read(struct site *site, struct perf_system *system, const struct event_list *events,
	      struct event_count *totals);
