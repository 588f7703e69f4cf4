/* From raw counters to rates. */
#pragma once

#include "proctop/derive/interval.h"

bool task_was_born_within(const struct interval *interval, const struct task *task);

/* Per second. A task born within the interval began at zero. */
struct value task_rate(const struct interval *interval, const struct member *member,
		       enum field field);

/* Per cent of one CPU, from a field in nanoseconds. */
struct value task_share(const struct interval *interval, const struct member *member,
			enum field field);

/* The same for its CPU time with that of its children that ended; 0 for what is not known. */
double task_cpu_with_children(const struct interval *interval, const struct member *member);

static inline struct value task_gauge(const struct task *task, enum field field)
{
	const enum status status = task_status(task, field);

	if (!status_is_known(status))
		return value_missing(status);
	return (struct value){ .number = (double)task->fields[field], .status = status };
}

/* By how much one of the node's counters grew; 0 where that is not known. */
double system_growth(const struct interval *interval, enum system_field field);

/* By how much an entity's counter grew. */
struct value entity_growth(const struct member *member, unsigned field);
/* The same per second. */
struct value entity_rate(const struct member *member, unsigned field);
/* Per cent of one CPU, from a field in nanoseconds. */
struct value entity_share(const struct member *member, unsigned field);

#define CPU_STATE(field) (1 << (field))
#define CPU_IN_USER (CPU_STATE(CPU_USER) | CPU_STATE(CPU_NICE))
#define CPU_IN_SYSTEM (CPU_STATE(CPU_SYSTEM) | CPU_STATE(CPU_IRQ) | CPU_STATE(CPU_SOFTIRQ))
#define CPU_IN_ANY (CPU_STATE(CPU_TIME_COUNT) - 1)

/* The ticks that a CPU spent in some states. */
struct value cpu_ticks(const struct interval *interval, const struct member *member, int states);

/* Pairs entity `index` of a list with its former self. */
struct member entity_member(const struct interval *interval, enum list_id list, size_t index);

/* The same for one of a process's threads. */
struct member thread_member(const struct member *process, const struct task *thread);
