/*
 * Walks of page tables, for PSS. One costs about 8 ms per GiB and holds up the target's own mmap
 * calls meanwhile, so they live on a budget.
 */
#pragma once

#include "collect/core/provider.h"

/* Takes the CPU time of another walk of page tables from the budget. */
void smaps_charge(const struct provider_context *asking, int64_t cpu_ns);
/* Whether enough time has passed for the process to bear another walk of that cost. */
bool walk_is_allowed(int64_t walked_ns, int64_t cost_ns, int64_t now_ns);
