/* The limits that a process's memory can run into, and which of them it will reach first. */
#pragma once

#include "inquiry.h"

enum ceiling_kind {
	CEILING_NODE,
	CEILING_COMMIT, /* under strict overcommit */
	CEILING_HOLDER,
	CEILING_ADDRESS_SPACE,
	CEILING_DATA,
};

struct ceiling {
	enum ceiling_kind kind;
	const struct item *holder;
	enum alloc_field field; /* which of the holder's limits */
	double limit;		/* 0 where there is none */
	double used;
	/* Only from ceiling_nearest(). */
	double time_s;	/* until it is reached */
	double growing; /* the size of the processes that grow toward it */
};

struct ceiling ceiling_of_node(const struct snapshot *snapshot);
struct ceiling ceiling_of_commit(const struct snapshot *snapshot);
struct ceiling ceiling_of_holder(const struct tenancy *tenancy);
/* Of CEILING_ADDRESS_SPACE or CEILING_DATA. */
struct ceiling ceiling_of_process(const struct task *process, enum ceiling_kind kind);

/* Others that grow under the same limit bring it nearer. */
struct ceiling ceiling_nearest(const struct inquiry *inquiry, const struct snapshot *snapshot,
			       const struct task *process, struct rise rise);
/* The column. */
struct value ceiling_time(const struct frame *frame, const struct task *process);
