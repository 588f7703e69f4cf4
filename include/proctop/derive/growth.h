/* Whether a process's memory keeps rising, judged over seconds and over minutes. */
#pragma once

#include "proctop/derive/interval.h"

/* All zeros where nothing rises. */
struct rise {
	double rss_per_s;
	double vsize_per_s;
	bool is_lasting; /* it has gone on for minutes */
};

struct growth;

typedef ARRAY_OF(struct growth *) growth_array;

/* Only processes whose RSS has risen lately take any room. All zeros is an empty one. */
struct growths {
	growth_array all; /* in rising order of pid */
	growth_array spare;
};

/* Once for each sample. `active` has the processes that ran, in rising order of pid. */
void growths_add(struct growths *growths, const struct interval *interval,
		 const member_array *active);
struct rise growths_rise(const struct growths *growths, const struct task *process);
/* It has begun to grow, too lately to say whether it goes on. */
bool growths_is_undecided(const struct growths *growths, const struct task *process);
/* These two index all followed processes, rising or not. NULL if it has ended. */
const struct task *growths_process(const struct growths *growths, size_t index,
				   const struct snapshot *now);
bool growths_has_stepped_up(const struct growths *growths, size_t index);
void growths_free(struct growths *growths);
