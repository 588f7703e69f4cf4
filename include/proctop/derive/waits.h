/* Where a task's wall time went in an interval, and what it waits for at the end of it. */
#pragma once

#include "proctop/derive/interval.h"
#include "proctop/model/wait.h"

struct wait_split {
	double ns[WAIT_KIND_COUNT];
	double total_ns;
	/* In a sum: 1, or next to nothing for a task that only idled or waited for a child. */
	double weight;
	enum status status; /* all else is 0 unless this is STATUS_OK */
};

/* From FROM_WAIT_TIMES. The wait for a CPU that a quota explains counts as throttled. */
struct wait_split wait_split_of(const struct interval *interval, const struct member *member);

/* As task_wait_kind(), but WAIT_THROTTLED where it is a quota that keeps it from a CPU. */
enum wait_kind wait_kind_of(const struct interval *interval, const struct member *member);

/* For how long it has been seen in its wait without running; 0 where that is not known. */
int64_t task_waited_ns(const struct snapshot *now, const struct task *task);

/* The process that FIELD_BLOCKER or FIELD_ROOT_BLOCKER names; NULL where none is listed. */
const struct task *task_blocker(const struct snapshot *now, const struct task *task,
				enum field field);
