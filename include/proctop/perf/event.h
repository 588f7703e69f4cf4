/* From event names, in perf's syntax, to what perf_event_open takes. */
#pragma once

#include "proctop/base/error.h"
#include "proctop/base/span.h"
#include "proctop/model/counters.h"
#include "proctop/perf/host.h"

/*
 * Takes events and the names of ready-made sets. Empty text gives the overview set: hardware
 * events where they exist, software events otherwise.
 */
int event_list_parse(struct perf_host *host, struct span text, struct event_list **list,
		     struct error *error);
