/* For a walk over two samples' processes, in which the records that differ are out of the cache. */
#pragma once

#include "proctop/model/task.h"

/* Starts to load what every process has, of the pair that lies a few places ahead in both lists. */
static inline void task_prefetch_changed(const struct task_list *a, size_t at_a,
					 const struct task_list *b, size_t at_b)
{
	const size_t ahead = 4;

	if (!a || !b || at_a + ahead >= a->count || at_b + ahead >= b->count ||
	    a->tasks[at_a + ahead] == b->tasks[at_b + ahead])
		return;
	for (size_t offset = 0; offset < offsetof(struct task, fields[FIELD_UID + 1]);
	     offset += 64) {
		__builtin_prefetch((const char *)a->tasks[at_a + ahead] + offset);
		__builtin_prefetch((const char *)b->tasks[at_b + ahead] + offset);
	}
}
