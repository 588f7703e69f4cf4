/* The processes that have ended, as the query keeps and selects them. */
#pragma once

#include "proctop/derive/interval.h"

struct query;

enum {
	/* The screen goes on listing so many; fewer while another view is shown. */
	ENDED_KEPT = 5000,
	ENDED_KEPT_ASIDE = 200,
};

/* Of one node. All zeros is an empty one. */
struct ended_log {
	struct task_list *last; /* `interval.ended`; NULL where that is not known */
	uint64_t arrived_in;	/* the query's sample that brought `last` */
	/* The oldest first. With chosen PIDs or a command, only those and their descendants. */
	ARRAY_OF(struct task *) kept;
	size_t fresh;	   /* how many of those are of `last` */
	size_t lost;	   /* events, since it was empty */
	bool is_shortened; /* older ones have been dropped */
};

/* Adds the selected processes that have ended in this sample. An amendment has the same. */
int query_list_ended(const struct query *query, member_array *out);
/* Whether one of those was the last of its batch job on its node. */
bool query_closes_job(const struct query *query);
