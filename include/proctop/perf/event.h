/* From event names, in perf's syntax, to what perf_event_open takes. */
#pragma once

#include "proctop/base/error.h"
#include "proctop/base/span.h"
#include "proctop/model/counters.h"
#include "proctop/perf/host.h"

/*
 * Takes events and the names of ready-made sets. Empty text gives the overview set: hardware
 * events where they exist, software events otherwise. Only a mistake in the text is an error: an
 * event that this machine or user cannot count is accepted, and its counts say why.
 */
int event_list_parse(struct perf_host *host, struct span text, struct event_list **list,
		     struct error *error);

/* The same without ever opening an event: sets keep all that sysfs does not rule out. */
int event_list_parse_untried(struct perf_host *host, struct span text, struct event_list **list,
			     struct error *error);
