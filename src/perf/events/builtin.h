/* The events that have the same name on every machine: generic, software, cache and raw. */
#pragma once

#include "proctop/base/error.h"
#include "proctop/model/counters.h"
#include "proctop/perf/host.h"

struct builtin {
	char name[32];
	uint32_t type;
	uint64_t config;
	const char *description;
};

/* The named events under their usual names, one for each index from 0; false past the last. */
bool builtin_at(size_t index, struct builtin *builtin);

/* Fills in the codes of `event`, and its base name where it has a usual one. */
bool builtin_find(const struct perf_host *host, struct span name, struct event *event);

/* For a software, generic, cache or raw type. All but the first get a code for each core PMU. */
void builtin_encode(const struct perf_host *host, uint32_t type, uint64_t config,
		    struct event *event);

/* Adds what is known of a software event or tracepoint from its code alone. */
void builtin_describe(struct event *event);

void builtin_offer(struct nearest *nearest);
