/* Events in the terms of a PMU: "cpu/event=0x3c,umask=1/", "power/energy-pkg/", "energy-pkg". */
#pragma once

#include "proctop/base/error.h"
#include "proctop/model/counters.h"
#include "proctop/perf/host.h"

/* `terms` is what stands between the slashes. */
int pmu_event_parse(const struct perf_host *host, struct span pmu_name, struct span terms,
		    struct event *event, struct error *error);

/* An alias without its PMU. -ENOENT, with no error text, where no PMU has it. */
int pmu_event_find(const struct perf_host *host, struct span alias, struct event *event,
		   struct error *error);

void pmu_event_offer(const struct perf_host *host, struct nearest *nearest);
