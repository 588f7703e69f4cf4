/* One figure over a period. */
#pragma once

#include "proctop/query/query.h"

enum period_rule {
	PERIOD_LAST, /* ids, texts and running totals */
	PERIOD_MEAN, /* a level: over the time in which its row was there */
	PERIOD_RATE, /* over the whole period: a row that was not there did nothing */
	PERIOD_PEAK,
	PERIOD_SUM,  /* of ended processes, each of which is in one sample */
	PERIOD_SAME, /* likewise: where they all agree */
};

/* All zeros has seen nothing. */
struct period_cell {
	double number; /* the last, the highest, or the weighted sum */
	double weight; /* of the known values */
	struct text *text;
	enum status status; /* the worst of the known values, or else the last reason */
	bool is_known;
	bool has_holes;
	bool has_changed;
};

enum period_rule period_rule_of(const struct column *column, enum subject subject);
/* Where each sample has other members: in the Ended view, and for their count in any. */
enum period_rule period_rule_of_ended(const struct column *column);

/* False when memory runs out. */
bool period_cell_add(struct period_cell *cell, enum period_rule rule, struct value value,
		     double weight);
/* `presence` is the share of the period in which its row was there. */
struct value period_cell_value(const struct period_cell *cell, enum period_rule rule,
			       double presence);
