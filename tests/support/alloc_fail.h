/*
 * Counts allocations, and fails some. The test must be linked with $(wrap_allocation), which leaves
 * a sanitizer's allocator in place.
 */
#pragma once

#include <stdbool.h>

extern _Atomic int alloc_fail_allocations;
extern _Atomic int alloc_fail_doomed; /* the number of the one that fails, or -1 */
extern _Atomic bool alloc_fail_lasts; /* all after it fail too */

/* Counts as an allocation, for a test's stand-in that could fail as one does. */
bool alloc_fail_strikes(void);
