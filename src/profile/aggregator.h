/* Records in order of time, from rings or from a file, to a profile. It blocks on symbols. */
#pragma once

#include "proctop/model/profile.h"
#include "proctop/perf/record.h"
#include "proctop/symbols/symbols.h"

struct aggregator;

/* NULL when memory runs out. */
struct aggregator *aggregator_new(const struct symbols_options *options);
void aggregator_free(struct aggregator *aggregator);

/* These four fail only for lack of memory. */

/* Declares the next of the events that records number. */
int aggregator_add_event(struct aggregator *aggregator, const char *name, bool has_stacks);
int aggregator_record(struct aggregator *aggregator, const struct record *record);
/* Counts the samples of a file that have waited for the kernel's names. */
int aggregator_settle(struct aggregator *aggregator);
/* Forgets the samples, and keeps the events, processes and symbols. */
int aggregator_restart(struct aggregator *aggregator);

/* Looks again at what may have changed without a record: JIT maps, and reads that hung. */
void aggregator_refresh(struct aggregator *aggregator);
/* A copy of all so far, for the caller to complete. NULL when memory runs out. */
struct profile *aggregator_profile(const struct aggregator *aggregator);
