/* The rules behind the findings. doc/findings.md has their thresholds: keep it in step. */
#pragma once

#include "proctop/base/units.h"
#include "proctop/derive/mem_limit.h"
#include "proctop/derive/sizes.h"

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
struct name name_of_host(const struct interval *interval);
struct name name_of_process(const struct task *process);
struct name name_of_allocation(const struct entity *allocation);
struct name name_of_subject(struct finding_subject subject);
/* "its 2.0G limit", for the one that is named at the start of the sentence. */
struct name name_of_mem_limit(struct mem_limit mem_limit, struct finding_subject subject);

/* rules_cpu.c */
void rule_cpu_confined(struct rule_context *context);

/* rules_allocation.c */
void rule_cpu_idle_allocation(struct rule_context *context);
void rule_cpu_throttled(struct rule_context *context);

/* rules_memory.c */
void rule_memory_growth(struct rule_context *context);
void rule_memory_near_limit(struct rule_context *context);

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

struct shortage shortage_of_node(struct rule_context *context);
void shortage_set_numbers(const struct shortage *shortage, struct pending_finding *pending);
/* The node's part of memory_near_limit. */
void examine_node_memory(struct rule_context *context);

/* rules_swap.c */
void rule_swapping(struct rule_context *context);

/* rules_oom.c */
void rule_oom_kill(struct rule_context *context);

/* rules_io.c */
void rule_small_io(struct rule_context *context);

/* rules_stuck.c */
void rule_stuck(struct rule_context *context);

static inline struct finding_subject subject_of(const struct task *process)
{
	return (struct finding_subject){ .process = process };
}

/* A batch job, or a step of one. */
static inline bool allocation_is_batch(const struct entity *allocation)
{
	return allocation && allocation->kind != ENTITY_CGROUP &&
	       job_kind_is_batch((enum job_kind)allocation->number);
}

static inline struct label bytes(double count)
{
	return units_bytes(count, MEMORY_UNIT_AUTO);
}

static inline const char *plural(double count, const char *ending)
{
	return count == 1 ? "" : ending;
}
