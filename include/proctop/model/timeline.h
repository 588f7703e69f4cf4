/* A stretch of time at a glance, in fixed memory however long it is. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	TIMELINE_BINS = 1024,
	FRAME_SUMMARY_UNKNOWN = 255,
};

/* One sample, as in a frame's header. Each figure is FRAME_SUMMARY_UNKNOWN where it is not known.
 */
struct frame_summary {
	uint8_t cpu_percent;
	uint8_t memory_percent;
	uint8_t findings;
	bool closes_job; /* the last process of a batch job has ended */
};

struct timeline_bin {
	float cpu_sum;
	float cpu_count;
	float memory_peak;
	bool has_memory;
	bool has_samples;
	bool has_findings;
	bool closes_job;
	bool follows_gap;
};

struct timeline {
	int64_t first_ns; /* wall times */
	int64_t last_ns;
	int64_t bin_ns;
	double share_read; /* below 1 while it is being filled */
	struct timeline_bin bins[TIMELINE_BINS];
};

/* Follows the samples of one node, to tell a gap from an interval. All zeros to begin with. */
struct timeline_pen {
	int64_t wall_ns;
	int64_t interval_ns;
};

void timeline_init(struct timeline *timeline, int64_t first_ns, int64_t last_ns);
/* A sample after `last_ns` makes the timeline longer. */
void timeline_add(struct timeline *timeline, struct timeline_pen *pen, int64_t wall_ns,
		  struct frame_summary frame_summary, bool follows_break);
/* The same for figures in any unit. */
void timeline_add_bin(struct timeline *timeline, struct timeline_pen *pen, int64_t wall_ns,
		      struct timeline_bin bin, bool follows_break);

/* These divide the timeline into `cells` equal parts. */
struct timeline_bin timeline_cell(const struct timeline *timeline, size_t cell, size_t cells);
size_t timeline_cell_at(const struct timeline *timeline, int64_t wall_ns, size_t cells);
int64_t timeline_cell_start(const struct timeline *timeline, size_t cell, size_t cells);
