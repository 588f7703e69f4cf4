/* What a command and all its descendants have used, and the allocation that would have fitted. */
#pragma once

#include <stdbool.h>

#include "proctop/base/clock.h"
#include "proctop/query/advice.h"
#include "proctop/query/gpu_usage.h"
#include "proctop/query/query.h"

/* CPU times come in ticks, which would blur the rate over anything shorter. */
#define CPU_STRETCH_S 0.45
/* A peak can come and go in a longer gap between samples. */
#define LONGEST_GAP_NS (3 * NS_PER_S)

/* Sums over the whole run, in seconds, faults and bytes. The names are those of JSON. */
#define USED_TOTALS(X)                  \
	X(CPU, "cpu_time")              \
	X(USER, "user_time")            \
	X(SYSTEM, "system_time")        \
	X(MINOR_FAULTS, "minor_faults") \
	X(MAJOR_FAULTS, "major_faults") \
	X(READ, "read_total")           \
	X(WRITE, "write_total")         \
	X(DISK_READ, "disk_read_total") \
	X(DISK_WRITE, "disk_write_total")

enum used {
#define AS_ENUM(id, name) USED_##id,
	USED_TOTALS(AS_ENUM)
#undef AS_ENUM
	USED_COUNT
};

/* How the command ended, and what the kernel has counted for the processes that were reaped. */
struct outcome {
	bool has_run; /* false if its exec failed */
	int status;   /* as a shell reports it */
	int signal;   /* that ended it, or 0 */
	int64_t elapsed_ns;
	int64_t ended_ns;
	struct value totals[USED_COUNT];
	double largest_rss; /* of any one process, at any moment */
	double context_switches;
};

/* What the samples have shown. */
struct usage {
	pid_t command;
	int64_t sampled_ns;
	int64_t longest_gap_ns; /* between samples */

	struct footprint_tracker memory;
	struct gpu_usage gpus;
	bool has_other_nodes; /* in the allocation */
	char launcher[16];    /* the first program that has started work out of sight */

	double cpus_peak;
	double stretch_cpu_s; /* the stretch of time over which the next such figure is taken */
	double stretch_s;

	/* Of the processes in the last sample, which the outcome lacks. */
	struct value unreaped[USED_COUNT];
	size_t running;
	bool is_working;	 /* one of them has run lately */
	bool has_seen_protected; /* a process whose files are denied to us, as a setuid one's */

	finding_array findings; /* each in its last wording */
};

/* The samples and the outcome together. */
struct verdict {
	struct value totals[USED_COUNT];
	struct value running; /* processes that outlive the command */
	struct value rss_peak;
	struct value pss_peak;
	double pss_peak_bound; /* the most that it can have been */
	double largest_rss;
	struct value cpus_mean;
	struct value cpus_peak;
	struct gpu_verdict gpus;
	struct need need;
};

const char *used_name(enum used used);
/* As value_label(), but with hundredths up to a minute. */
struct label run_time_label(struct value time, const struct spec *spec);

/* Makes a query with this spec read what usage_observe() needs. */
void usage_choose_columns(struct spec *spec);
void usage_init(struct usage *usage, pid_t command);
/* Takes in a program that the command has run. */
void usage_note_program(struct usage *usage, const char *name, const char *parent);
void usage_free(struct usage *usage);
/* Takes in the processes that the table lists. */
int usage_observe(struct usage *usage, const struct query *query);

/* Once the command has ended: takes back the findings that its end has disproved. */
void usage_conclude(struct usage *usage, const struct outcome *outcome);
/* Whether counters that were on for so much CPU time have missed a part of the command. */
bool usage_outruns_counters(const struct usage *usage, const struct outcome *outcome,
			    double counted_s);
struct verdict usage_judge(const struct usage *usage, const struct outcome *outcome);
