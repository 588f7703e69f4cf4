/* How one host stands among the others, as the Hosts view has last worked it out. */
#pragma once

#include "proctop/model/value.h"

/* Sums over the node's selected processes. */
enum host_sum {
	HOST_SUM_COUNT,
	HOST_SUM_CPU,
	HOST_SUM_RSS,
	HOST_SUM_LIMIT,
};

struct standing {
	struct value sums[HOST_SUM_LIMIT];
	double oddity; /* the score of its most unusual figure; 0 where none is */
	char note[320];
};
