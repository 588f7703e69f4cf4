/* The rules behind the findings. doc/findings.md has their thresholds: keep it in step. */
#pragma once

#include "inquiry.h"
#include "sizes.h"

/* Beyond this, a process's threads are not worth reading one by one. */
enum {
	MOST_THREADS_READ = 512
};

const struct rule *rule_of(enum finding_kind kind);

/* What a sentence calls something; returned by value. */
struct name {
	char text[112];
};

/* Empty unless there are several. */
struct name name_of_host(const struct frame *frame);
struct name name_of_holder(const struct item *holder);
struct name name_of_concern(struct concern concern);

/* rules_cpu.c */
void rule_cpu_confined(struct inquiry *inquiry);
void rule_cpu_idle_allocation(struct inquiry *inquiry);
void rule_cpu_throttled(struct inquiry *inquiry);

/* rules_memory.c */
void rule_memory_growth(struct inquiry *inquiry);
void rule_memory_near_limit(struct inquiry *inquiry);
void rule_swapping(struct inquiry *inquiry);

/* rules_oom.c */
void rule_oom_kill(struct inquiry *inquiry);

/* rules_io.c */
void rule_small_io(struct inquiry *inquiry);

/* rules_stuck.c */
void rule_stuck(struct inquiry *inquiry);

static inline struct concern concern_of(const struct task *process)
{
	return (struct concern){ .process = process };
}

static inline const char *plural(double count, const char *ending)
{
	return count == 1 ? "" : ending;
}
