/* One event, from its name in any of perf's forms. */
#pragma once

#include "proctop/base/error.h"
#include "proctop/model/counters.h"
#include "proctop/perf/host.h"

/* Opens no event. Leaves `group` and `bundle` 0. */
int event_name_parse(const struct perf_host *host, struct span text, struct event *event,
		     struct error *error);

/* For a name that this program holds, and that so cannot be wrong. */
struct event event_builtin(const struct perf_host *host, const char *name);

/* The letters after the colon, as "uk". */
int event_modes_parse(struct span letters, unsigned *modes, struct error *error);
