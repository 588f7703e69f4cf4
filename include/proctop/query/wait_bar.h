/* The bar of a row's wall time, as text: "####++Pipe--". A capital begins each cause. */
#pragma once

#include "proctop/base/units.h"
#include "proctop/query/row.h"

enum {
	WAIT_BAR_CELLS = 12,
	WAIT_BAR_RUNNING = '#',
	WAIT_BAR_RUNNABLE = '+',
	WAIT_BAR_BLOCKED = '-', /* fills a segment that is longer than its cause's name */
	WAIT_BAR_UNKNOWN = '.',
};

/* For a row whose `running` is known. */
struct label wait_bar_label(const struct interval *interval, const struct row *row);
