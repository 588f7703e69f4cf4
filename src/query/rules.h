/* The rules behind the findings. doc/findings.md has their thresholds: keep it in step. */
#pragma once

#include "ceiling.h"
#include "proctop/base/units.h"
#include "sizes.h"

/* Beyond this, a process's threads are not worth reading one by one. */
enum {
	MOST_THREADS_READ = 512
};

/* In per cent. With less, a quota is met only in bursts. */
#define QUOTA_USED_UP 70.0

const struct rule *rule_of(enum finding_kind kind);

/* What a sentence calls something; returned by value. */
struct name {
	char text[112];
};

/* Empty unless there are several. */
struct name name_of_host(const struct frame *frame);
struct name name_of_process(const struct task *process);
struct name name_of_holder(const struct item *holder);
struct name name_of_concern(struct concern concern);
/* "its 2.0G limit", for the one that is named at the start of the sentence. */
struct name name_of_ceiling(struct ceiling ceiling, struct concern concern);

/* rules_cpu.c */
void rule_cpu_confined(struct inquiry *inquiry);

/* rules_allocation.c */
void rule_cpu_idle_allocation(struct inquiry *inquiry);
void rule_cpu_throttled(struct inquiry *inquiry);

/* rules_memory.c */
void rule_memory_growth(struct inquiry *inquiry);
void rule_memory_near_limit(struct inquiry *inquiry);

/* rules_node_memory.c */

/* What holds most of the node's memory in use. */
struct shortage {
	const struct task *process; /* NULL where none is to blame */
	char fact[200];		    /* to end a sentence's first half; may be empty */
	const char *advice;
	enum finding_number number; /* of `bytes` */
	double bytes;
	double hugetlb_free; /* 0 unless `fact` names it */
};

struct shortage shortage_of_node(struct inquiry *inquiry);
void shortage_set_numbers(const struct shortage *shortage, struct suspicion *suspicion);
/* The node's part of memory_near_limit. */
void examine_node_memory(struct inquiry *inquiry);

/* rules_swap.c */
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

/* A batch job, or a step of one. */
static inline bool holder_is_batch(const struct item *holder)
{
	return holder && holder->kind != ITEM_CGROUP &&
	       job_kind_is_batch((enum job_kind)holder->number);
}

static inline struct label bytes(double count)
{
	return units_bytes(count, MEMORY_UNIT_AUTO);
}

static inline const char *plural(double count, const char *ending)
{
	return count == 1 ? "" : ending;
}
