/* Records in order of time, from rings or from a file, to a profile. It blocks on symbols. */
#pragma once

#include "proctop/model/profile.h"
#include "proctop/perf/record.h"
#include "proctop/symbols/symbols.h"

struct digest;

/* NULL when memory runs out. */
struct digest *digest_new(const struct symbols_options *options);
void digest_free(struct digest *digest);

/* These four fail only for lack of memory. */

/* Declares the next of the events that records number. */
int digest_add_event(struct digest *digest, const char *name, bool has_stacks);
int digest_record(struct digest *digest, const struct record *record);
/* Counts the samples of a file that have waited for the kernel's names. */
int digest_settle(struct digest *digest);
/* Forgets the samples, and keeps the events, processes and symbols. */
int digest_restart(struct digest *digest);

/* Looks again at what may have changed without a record: JIT maps, and reads that hung. */
void digest_refresh(struct digest *digest);
/* A copy of all so far, for the caller to complete. NULL when memory runs out. */
struct profile *digest_profile(const struct digest *digest);
