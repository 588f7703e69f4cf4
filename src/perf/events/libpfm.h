/*
 * The processor makers' own event names, through libpfm4; a build without it knows none. The
 * library has its own copy of <linux/perf_event.h>, so this header must not bring in the real one.
 */
#pragma once

#include "proctop/base/span.h"
#include "proctop/model/counters.h"
#include "proctop/perf/catalog.h"

/* Gives the type and config; `modes` only where the name has libpfm's own modifiers for them. */
bool libpfm_encode(struct span name, struct event_code *code, unsigned *modes);

/* Visits the names for this processor's cores, without trying them. */
int libpfm_list(struct catalog_visitor *visitor);
