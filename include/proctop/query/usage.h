/* What a command and all its descendants have used, and the allocation that would have fitted. */
#pragma once

#include <stdbool.h>

#include "proctop/query/query.h"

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
};

/* A process's RSS when its PSS was last read. */
struct walked_size {
	struct task_id id;
	int64_t read_ns;
	double rss;
};

typedef ARRAY_OF(struct walked_size) walked_size_array;

/* What the samples have shown. */
struct usage {
	pid_t command;
	int64_t sampled_ns;

	double rss_peak;
	struct value pss_peak;
	double need_peak; /* of memory: PSS and swap, with RSS standing in where that is unknown */
	double largest_rss; /* of any one process */
	walked_size_array walked;

	double cpus_peak;
	double stretch_cpu_s; /* the stretch of time over which the next such figure is taken */
	double stretch_s;

	/* Of the processes in the last sample, which the outcome lacks. */
	struct value unreaped[USED_COUNT];
	size_t running;
	bool has_seen_protected; /* a process whose files are denied to us, as a setuid one's */

	finding_array findings; /* each in its last wording */
};

/* The samples and the outcome together. */
struct verdict {
	struct value totals[USED_COUNT];
	struct value running; /* processes that outlive the command */
	struct value rss_peak;
	struct value pss_peak;
	double largest_rss;
	struct value cpus_mean;
	struct value cpus_peak;
	double fitting_cpus;
	double fitting_memory;
};

const char *used_name(enum used used);

/* Makes a query with this spec read what usage_observe() needs. */
void usage_choose_columns(struct spec *spec);
void usage_init(struct usage *usage, pid_t command);
void usage_free(struct usage *usage);
/* Takes in the processes that the table lists. */
int usage_observe(struct usage *usage, const struct query *query);

/* Once the command has ended: takes back the findings that its end has disproved. */
void usage_conclude(struct usage *usage, const struct outcome *outcome);
/* Whether counters that were on for so much CPU time have missed a part of the command. */
bool usage_outruns_counters(const struct usage *usage, const struct outcome *outcome,
			    double counted_s);
struct verdict usage_judge(const struct usage *usage, const struct outcome *outcome);
