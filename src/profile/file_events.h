/*
 * The events of a perf.data file. On a hybrid processor perf records an event once for each kind
 * of core; the profile has those, and before them their sum.
 */
#pragma once

#include "aggregator.h"
#include "proctop/perf/data.h"

/* Where an event of the file is among those of the profile. */
struct event_place {
	unsigned own;
	unsigned sum; /* the same, unless it is part of a sum */
};

/* Adds the events to the aggregator. The caller frees `places`, also after -ENOMEM. */
int file_events_declare(const struct perf_data *data, struct aggregator *aggregator,
			struct event_place **places);
