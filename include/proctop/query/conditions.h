/* Conditions on columns, as --where takes them: "pss>1G and state=R|D". */
#pragma once

#include "proctop/query/column.h"

enum {
	CONDITION_LIMIT = 16,
	CONDITIONS_SIZE = 256, /* of the text, with its NUL */
};

/* In this order, "and" is the least of two truths, and "or" the greatest. */
enum truth {
	TRUTH_NO,
	TRUTH_UNKNOWN,
	TRUTH_YES,
};

/* How a value can stand to the typed one. An operator is the set of those that pass. */
enum ordering {
	ORDERING_LESS = 1,
	ORDERING_EQUAL = 2,
	ORDERING_GREATER = 4,
};

/* What follows a condition, from the tightest binding to the loosest. */
enum condition_joint {
	JOINT_AND,
	JOINT_OR,
	JOINT_END, /* of the text, or of one --where among several */
};

struct condition {
	const struct column *column;
	unsigned passing; /* orderings */
	bool takes_part;  /* a text is equal if it holds the typed one */
	enum condition_joint joint;
	double number;
	char text[CONDITIONS_SIZE];
};

struct conditions {
	size_t count;
	struct condition items[CONDITION_LIMIT];
};

/* A blank text gives none. */
int conditions_parse(const struct catalog *catalog, enum subject subject, const char *text,
		     struct conditions *conditions, struct error *error);
/* With TRUTH_UNKNOWN, `*doubt` is a column that has no sure value in the row. */
enum truth conditions_judge(const struct conditions *conditions, const struct interval *interval,
			    const struct row *row, const struct column **doubt);
