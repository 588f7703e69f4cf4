/*
 * CPU time and I/O with ended processes included, and nothing counted twice.
 *
 * What a process used after its last sample, or in all if no sample saw it, reaches the kernel's
 * totals for the children of some living ancestor. The FIELD_NAMED_* of an ended process say how
 * much of that is known to be its own. Those of a living process add up what has so been taken out
 * of its children's totals. So the sum is the same with the ended processes as without.
 */
#pragma once

#include "proctop/derive/interval.h"

struct process_use {
	struct value cpu_s;
	struct value io[IO_COUNTER_COUNT];
};

/* What a process, living or ended, has used in the interval, with its children that have no name.
 */
struct process_use process_use(const struct interval *interval, const struct member *member);

/* task_rate() of FIELD_CPU_CHILDREN or a FIELD_CHILDREN_*, less what ended processes show. */
struct value unnamed_children_rate(const struct interval *interval, const struct member *member,
				   enum field field);
/* What task_rate() gives for a process that has ended. */
struct value ended_rate(const struct interval *interval, const struct member *member,
			enum field field);
/* Whether an ended process has a share in any rate. */
bool ended_has_rates(const struct task *ended);
