/* Recent RSS of the processes whose RSS moves, the recent load, and the trends in them. */
#pragma once

#include <stdint.h>

#include "proctop/derive/job_peaks.h"
#include "proctop/derive/process_index.h"

enum {
	TREND_SAMPLES = 61
};

struct trend {
	struct task_id id;
	uint64_t changed_in;
	float rss[TREND_SAMPLES];
};

typedef ARRAY_OF(struct trend *) trend_array;

/* All zeros is an empty one. The arrays are rings, indexed by the count of samples. */
struct trends {
	uint64_t samples;
	uint64_t failed_in; /* the last sample in which one could not be allocated */
	int64_t time_ns[TREND_SAMPLES];
	int64_t boot_ns[TREND_SAMPLES];
	double load[TREND_SAMPLES]; /* of one minute; 0 where unknown */
	trend_array all;	    /* in rising order of pid */
	trend_array spare;
	job_peaks peaks;
};

/* Once for each sample. */
void trends_add(struct trends *trends, const struct snapshot *now,
		const struct process_index *processes);
/* Bytes a second. */
struct value trends_growth(const struct trends *trends, const struct task *process);
/* The tasks that have fed the load of late, without what lingers in it from before. */
double trends_fresh_load(const struct trends *trends);
void trends_free(struct trends *trends);
