/* A made-up node for the findings. Like a real source, it tells only what the query asks for. */
#pragma once

#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/model/job.h"
#include "proctop/model/wait.h"
#include "proctop/query/query.h"

#define MB (1024.0 * 1024)
#define GB (1024 * MB)

/* A process. Rates hold until the test changes them; shares are in per cent of one CPU. */
struct fake_proc {
	pid_t pid;
	pid_t parent;
	int uid;    /* 0 for its PID */
	char state; /* 0 for S */
	bool has_ended;
	int wait_status;
	bool is_kernel_thread;
	bool is_stray;
	int threads; /* beside the main one */
	double cpu;
	double waiting;
	double rss;
	double rss_peak; /* told with its exit, unless 0 */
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
	bool is_rank;
	int rank;
	double mpi_wait; /* measured without being asked for */
	int last_cpu;
	/* Its wait, which is told once it is asked for, and begins anew whenever it runs. */
	enum wait_kind wait;
	unsigned wait_flags;
	pid_t blocker;
	pid_t root_blocker;
	const char *waiting_for;
	const char *allowed;
	const char *wchan;
	const char *writes_to;
	const char *job;
	const char *limited_by;

	struct task *record;
};

struct fake_host {
	struct spec spec;
	struct query query;
	struct source source;
	struct demand demand;
	struct buffer text;

	double delay_s;
	double time_s;
	uint64_t samples;
	bool follows_break;
	unsigned exit_sources; /* 0 leaves the query to compare samples */
	bool has_twin;	       /* it is delivered as two hosts, n1 and n2 */
	struct snapshot *now;
	struct snapshot *before;
	bool keeps_lists; /* the allocations have not been read anew */
	int64_t lists_read_ns;
	double system[SYSTEM_FIELD_COUNT];
	ARRAY_OF(struct fake_proc) fake_procs; /* in rising order of pid */
	struct entity_list *allocations;
	struct entity_list *filesystems;				     /* may be NULL */
	void (*complete)(struct fake_host *fake, struct snapshot *snapshot); /* may be NULL */
	size_t changes; /* how often the number of findings has changed */
};

/* It has eight CPUs, all full, and 64G of memory with 60G available. */
int fake_host_setup(void **state);
int fake_host_teardown(void **state);
#define ON_FAKE_HOST(test) \
	cmocka_unit_test_setup_teardown(test, fake_host_setup, fake_host_teardown)

/* These pointers last until the next is added. */
struct fake_proc *fake_host_add(struct fake_host *fake, struct fake_proc fake_proc);
/* A Slurm job or its step, or a cgroup. */
struct entity *fake_host_add_allocation(struct fake_host *fake, enum entity_kind kind,
					const char *name);

/* Takes samples for so long; at least one. */
void fake_host_run(struct fake_host *fake, double length_s);
/* Delivers the last sample again, with what has been asked for since. */
void fake_host_amend(struct fake_host *fake);
/* The findings without their advice, with " | " between them. */
const char *fake_host_findings(struct fake_host *fake);
/* The advice of the only finding. */
const char *fake_host_advice(const struct fake_host *fake);
#define assert_advice_has(fake, words)                                                  \
	do {                                                                            \
		if (!strstr(fake_host_advice(fake), words))                             \
			fail_msg("no \"%s\" in \"%s\"", words, fake_host_advice(fake)); \
	} while (0)
/* One of its numbers, rounded. */
long fake_host_number(const struct fake_host *fake, enum finding_number number);

static inline void set(struct entity *allocation, enum alloc_field field, double number)
{
	entity_set(allocation, field, (uint64_t)number);
}

/* Gives an allocation a limit, and so much that it cannot reclaim. */
void set_memory(struct entity *allocation, enum alloc_field limit_field, double limit, double used);
/* So many processes like the model, with rising PIDs, that keep so many CPUs full. */
void add_crowd(struct fake_host *fake, int count, int cpus, struct fake_proc model);
