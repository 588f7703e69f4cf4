/* The rules behind the findings. doc/findings.md has their thresholds: keep it in step. */
#pragma once

#include "proctop/base/units.h"
#include "proctop/derive/mem_limit.h"
#include "proctop/derive/sizes.h"
#include "proctop/findings/rule_context.h"

#define GROUP_OF_HOST 1

/* Beyond this, a process's threads are not worth reading one by one. */
enum {
	MOST_THREADS_READ = 512
};

/* In per cent. With less, a quota is met only in bursts. */
#define QUOTA_USED_UP 70.0

/* What a sign is about: a process, or a group for which the process stands. */
struct finding_subject {
	const struct task *process; /* may be NULL for a group */
	uint64_t group; /* tells apart groups that are not just an allocation; otherwise 0 */
	const struct entity *allocation; /* a job, step, cgroup or GPU; may be NULL */
};

struct rule {
	void (*examine)(struct rule_context *context);
	int raise_s; /* for how long the sign must last */
	int clear_s; /* and for how long it must be gone */
	/* No burst can feign the sign, so at a delay of `raise_s` or more one sample is enough. */
	bool trusts_one_sample;
	bool holds_back; /* the sign explains why a job leaves CPUs idle */
};

/* One threshold raises a finding, and a looser one keeps it. */
struct hysteresis {
	double to_raise;
	double to_keep;
};

const struct rule *rule_of(enum finding_kind kind);

/* What a sentence calls something; returned by value. */
struct name {
	char text[112];
};

/* Empty unless there are several. */
struct name name_of_host(const struct interval *interval);
struct name name_of_process(const struct task *process);
struct name name_of_mount(const struct entity *filesystem);
struct name name_of_allocation(const struct entity *allocation);
struct name name_of_subject(struct finding_subject subject);
/* "its 2.0G limit", for the one that is named at the start of the sentence. */
struct name name_of_mem_limit(struct mem_limit mem_limit, struct finding_subject subject);

/* rule_context.c */
/* Has these read for the next few seconds. */
void rule_context_want(struct rule_context *context, const struct task *task,
		       proc_file_set proc_files);
/* The same until the next sample has come. */
void rule_context_want_once(struct rule_context *context, const struct task *task,
			    proc_file_set proc_files);
/* What the running rule had at the last sample; NULL if nothing. */
const struct pending_finding *rule_context_recall(const struct rule_context *context,
						  struct finding_subject subject);
double rule_context_threshold(const struct rule_context *context, struct finding_subject subject,
			      struct hysteresis hysteresis);
/* Where the figures have not been read anew: the last sample's sign, if any, still stands. */
void rule_context_repeat(struct rule_context *context, struct finding_subject subject);
/* The text begins with the subject's name. Returns NULL when memory runs out. */
__attribute__((format(printf, 4, 5))) struct pending_finding *
rule_context_report(struct rule_context *context, struct finding_subject subject,
		    const char *advice, const char *format, ...);
/* Earlier signs do not count toward the time of the one just reported. */
void rule_context_restart(const struct rule_context *context, struct pending_finding *pending);
/* Gives a number of the text to what rule_context_report() returned. Takes NULL too. */
void pending_finding_set(struct pending_finding *pending, enum finding_number which, double number);

/* rules_cpu.c */
void rule_cpu_confined(struct rule_context *context);

/* rules_allocation.c */
void rule_cpu_idle_allocation(struct rule_context *context);
void rule_cpu_throttled(struct rule_context *context);

/* rules_memory.c */
void rule_memory_growth(struct rule_context *context);
void rule_memory_near_limit(struct rule_context *context);

/* rules_host_memory.c */

/* What holds most of the node's memory in use. */
struct shortage {
	const struct task *process; /* NULL where none is to blame */
	char fact[200];		    /* to end a sentence's first half; may be empty */
	const char *advice;
	enum finding_number number; /* of `bytes` */
	double bytes;
	double hugetlb_free; /* 0 unless `fact` names it */
};

struct shortage shortage_of_host(struct rule_context *context);
void shortage_set_numbers(const struct shortage *shortage, struct pending_finding *pending);
/* The node's part of memory_near_limit. */
void examine_host_memory(struct rule_context *context);

/* rules_swap.c */
void rule_swapping(struct rule_context *context);

/* rules_oom.c */
void rule_oom_kill(struct rule_context *context);

/* rules_mpi.c */
void rule_straggler(struct rule_context *context);

/* rules_killed.c */
void rule_killed(struct rule_context *context);
/* Its RSS in the last sample that saw it, or else its peak; 0 where neither is known. */
double last_memory_of(const struct interval *interval, const struct task *ended);

/* rules_filesystem.c */
void rule_filesystem_full(struct rule_context *context);

/* rules_gpu.c */
void rule_gpu_lost(struct rule_context *context);
void rule_gpu_memory_full(struct rule_context *context);
void rule_gpu_memory_growth(struct rule_context *context);
void rule_gpu_throttled(struct rule_context *context);
void rule_gpu_starved(struct rule_context *context);
void rule_gpu_idle(struct rule_context *context);
void rule_gpu_stray(struct rule_context *context);

/* rules_io.c */
void rule_small_io(struct rule_context *context);

/* rules_stuck.c */
void rule_stuck(struct rule_context *context);

/* rules_waits.c */
void rule_deadlock(struct rule_context *context);
void rule_stopped(struct rule_context *context);
void rule_blocked(struct rule_context *context);

/* rules_shared_cpu.c */
void rule_cpu_shared(struct rule_context *context);

static inline struct finding_subject subject_of(const struct task *process)
{
	return (struct finding_subject){ .process = process };
}

/* A batch job, or a step of one. */
static inline bool allocation_is_batch(const struct entity *allocation)
{
	return allocation->kind != ENTITY_CGROUP &&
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
