/* The figures of a job, a step or a limited cgroup, from its entity. */
#pragma once

#include "proctop/derive/interval.h"

/* The same for all processes of one job, or of one step; a user's strays count as a job. */
uint64_t job_hash(const struct task *process);
uint64_t step_hash(const struct task *process);

/*
 * In the unit of its column. ALLOC_MEM_CHARGED leaves the cache out, ALLOC_THROTTLED_PERIODS is
 * per cent of the periods, and ALLOC_CPU_TIME per cent of one CPU.
 */
struct value allocation_figure(const struct interval *interval, const struct entity *allocation,
			       enum alloc_field field);
/* What counts against its ALLOC_MEM_LIMIT figure: the charge, with swap where memsw binds. */
struct value allocation_limited_use(const struct interval *interval,
				    const struct entity *allocation);
