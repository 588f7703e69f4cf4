/* A made-up node for the findings. Like a real source, it tells only what the query asks for. */
#pragma once

#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/model/job.h"
#include "proctop/query/query.h"

#define MB (1024.0 * 1024)
#define GB (1024 * MB)

/* A process. Rates hold until the test changes them; shares are in per cent of one CPU. */
struct player {
	pid_t pid;
	char state; /* 0 for S */
	bool has_ended;
	bool is_kernel_thread;
	int threads; /* beside the main one */
	double cpu;
	double waiting;
	double rss;
	double rss_file;
	double hugetlb;
	double reserved; /* address space beyond the RSS and the huge pages */
	double vsize_limit;
	double pss;
	double swap;
	double faults_per_s;
	double writes_per_s; /* of 8 bytes each */
	double empty_reads_per_s;
	bool misses_ticks; /* its system time stands still */
	const char *allowed;
	const char *wchan;
	const char *job;
	const char *limited_by;

	struct task *record;
};

struct stage {
	struct spec spec;
	struct query query;
	struct source source;
	struct demand demand;
	struct buffer text;

	double delay_s;
	double time_s;
	uint64_t samples;
	bool follows_break;
	bool has_twin; /* it is delivered as two hosts, n1 and n2 */
	struct snapshot *now;
	struct snapshot *before;
	bool keeps_lists; /* the holders have not been read anew */
	int64_t lists_read_ns;
	double system[SYSTEM_FIELD_COUNT];
	ARRAY_OF(struct player) players; /* in rising order of pid */
	struct item_list *holders;
	size_t changes; /* how often the number of findings has changed */
};

/* It has eight CPUs, all full, and 64G of memory with 60G available. */
int stage_setup(void **state);
int stage_teardown(void **state);
#define ON_STAGE(test) cmocka_unit_test_setup_teardown(test, stage_setup, stage_teardown)

/* These pointers last until the next is added. */
struct player *stage_add(struct stage *stage, struct player player);
/* A Slurm job or its step, or a cgroup. */
struct item *stage_add_holder(struct stage *stage, enum item_kind kind, const char *name);

/* Takes samples for so long; at least one. */
void stage_run(struct stage *stage, double length_s);
/* Delivers the last sample again, with what has been asked for since. */
void stage_amend(struct stage *stage);
/* The findings without their advice, with " | " between them. */
const char *stage_findings(struct stage *stage);
/* The advice of the only finding. */
const char *stage_advice(const struct stage *stage);
#define assert_advice_has(stage, words)                                              \
	do {                                                                         \
		if (!strstr(stage_advice(stage), words))                             \
			fail_msg("no \"%s\" in \"%s\"", words, stage_advice(stage)); \
	} while (0)
/* One of its numbers, rounded. */
long stage_number(const struct stage *stage, enum finding_number number);

static inline void set(struct item *holder, enum alloc_field field, double number)
{
	item_set(holder, field, (uint64_t)number);
}

/* Gives a holder a limit, and so much that it cannot reclaim. */
void set_memory(struct item *holder, enum alloc_field limit_field, double limit, double used);
/* So many processes like the model, with rising PIDs, that keep so many CPUs full. */
void add_crowd(struct stage *stage, int count, int cpus, struct player model);
