/* One figure over time, in fixed memory: when the bins run out, each two become one. */
#pragma once

#include <stddef.h>

#include "proctop/model/value.h"

enum {
	SERIES_BINS = 360
};

struct series_bin {
	double sum;	  /* of value times seconds */
	double covered_s; /* 0 for a gap */
	double peak;
};

/* All zeros is an empty one. Times are wall times. */
struct time_series {
	int64_t origin_ns;
	int64_t bin_ns;
	int64_t end_ns;
	size_t bin_count; /* 0 until it has a value */
	struct series_bin bins[SERIES_BINS];

	double peak;
	int64_t peak_ns;     /* when it was first reached */
	enum status missing; /* the worst reason for which a value was not whole */
};

/* The value held from one time to the other. Both must not be earlier than any before. */
void series_add(struct time_series *series, int64_t from_ns, int64_t to_ns, struct value value);
struct value series_peak(const struct time_series *series);
/* Over the time that it covers. */
struct value series_mean(const struct time_series *series);
