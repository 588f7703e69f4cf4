/* One table for many samples, as sar gives: mean rates, and peaks beside the means of memory. */
#pragma once

#include "proctop/query/query.h"

struct period;

/* What a query of a period says beyond its table. */
struct period_facts {
	double recorded_s; /* gaps left out */
	struct value mem_used_max;
	struct value swap_used_max;
};

/* For tables like those of `model`. NULL when memory runs out. */
struct period *period_new(const struct query *model);
/* Takes NULL too. */
void period_free(struct period *period);

/* Takes in the query's table, which must have an interval. */
int period_add(struct period *period, const struct query *query);
/* The query of all that was added, good until the period is cleared; NULL without memory. */
const struct query *period_conclude(struct period *period);
void period_clear(struct period *period);
