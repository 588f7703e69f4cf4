/* Records in order of time, from rings or from a file, to a profile. It blocks on symbols. */
#pragma once

#include "proctop/model/profile.h"
#include "proctop/perf/record.h"
#include "proctop/symbols/symbols.h"

struct aggregator;

/* `machine` is the samples' processor, as ELF numbers them. NULL when memory runs out. */
struct aggregator *aggregator_new(const struct symbols_options *options, uint16_t machine);
void aggregator_free(struct aggregator *aggregator);
/* From here on it keeps what is needed to give a function's source lines. */
void aggregator_count_lines(struct aggregator *aggregator);
/* The mean number of frames in the latest samples. */
unsigned aggregator_usual_depth(const struct aggregator *aggregator);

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
/*
 * A copy of all so far, for the caller to complete; `lines_of` is as in a profile_demand. NULL when
 * memory runs out.
 */
struct profile *aggregator_profile(struct aggregator *aggregator, uint64_t lines_of);
