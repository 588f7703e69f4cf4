/* Jobs in a query: which are selected, what they use, and where their threads run. */
#pragma once

#include "proctop/query/cell.h"

bool jobs_are_all_absent(const struct query *query);
/* Says which of the selected jobs have no process; false if each has one, or may have. */
bool jobs_describe_absent(const struct query *query, char *out, size_t size);

/* What Enter shows of a job's row: its steps, if it has any, or else its processes. */
struct scope job_row_scope(const struct row *row);

/* A job's or a container's use and limits, as words and figures that follow each other. */
struct job_summary {
	size_t count;
	struct {
		const char *words;
		struct label figure;
		bool is_alarming;
	} parts[16];
};

/* What holds the row's job back, and what it has at most used. */
struct job_summary job_summary_of(const struct query *query, const struct row *row);
/* What the selected jobs use of what they have; empty unless their processes are the rows. */
struct job_summary job_summary_of_allocation(const struct query *query);

/* The limits under which proctop itself runs, and their use; the names are those of JSON. */
#define CONTAINER_FIGURES(X)                        \
	X(CPU, "cpu", UNIT_PERCENT)                 \
	X(CPU_ALLOC, "cpu_alloc", UNIT_COUNT)       \
	X(THROTTLED, "cpu_throttled", UNIT_PERCENT) \
	X(CHARGED, "mem_charged", UNIT_MEMORY)      \
	X(CACHE, "mem_cache", UNIT_MEMORY)          \
	X(LIMIT, "mem_limit", UNIT_MEMORY)

enum container_figure {
#define AS_ENUM(id, ...) CONTAINER_##id,
	CONTAINER_FIGURES(AS_ENUM)
#undef AS_ENUM
	CONTAINER_FIGURE_COUNT
};

/* False where there are no such limits. What does not apply is STATUS_NONE. */
bool container_figures(const struct query *query, struct value figures[CONTAINER_FIGURE_COUNT]);
/* Empty where there are none. */
struct job_summary job_summary_of_container(const struct query *query);

enum {
	MAP_THREAD_LIMIT = 12
};

struct mapped_cpu {
	int number;
	double load;		      /* per cent, of the threads that last ran on it */
	size_t thread_count;	      /* of those that have run in this interval */
	pid_t tids[MAP_THREAD_LIMIT]; /* the first of them */
};

/* The CPUs that some processes may use, in rising order. All zeros is an empty one. */
struct cpu_map {
	enum status status;
	ARRAY_OF(struct mapped_cpu) cpus;
	size_t running; /* threads */
	size_t idle;
};

#define CPU_MAP_PROC_FILES (PROC_FILE(FROM_THREADS) | PROC_FILE(FROM_STATUS))

/* Of the row's processes on one node; for a thread, of its process. */
void cpu_map_build(struct cpu_map *map, const struct query *query, const struct row *row);
void cpu_map_free(struct cpu_map *map);
