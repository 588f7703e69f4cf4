/* Profiles whose stacks are written as strings of one-letter functions, the innermost last. */
#pragma once

#include "profile/histogram.h"

/* Of run 1, with the one event "cycles". */
void made_profile_init(struct histogram *histogram);
/* One sample of PID 1. Capital letters are of another binary. */
void made_profile_add(struct histogram *histogram, const char *letters, uint64_t weight);
/* What a profiler would answer now. */
struct profile *made_profile_read(const struct histogram *histogram);
