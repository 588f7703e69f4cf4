/* Two samples of a host, and its tasks and entities at both. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/base/text_set.h"
#include "proctop/model/hosts.h"

/* Two samples, between which rates are taken. */
struct interval {
	const struct snapshot *now;
	const struct snapshot *before; /* NULL at the first sample */
	const struct event_list *events;
	bool is_past;	     /* what has not been read never will be */
	bool has_cpu_filter; /* tasks are counted only while on some CPUs */
	bool names_ended;    /* the table shows ended processes apart from their ancestors */
	struct text_set *made_texts; /* for values; emptied at each snapshot */

	/* What has been derived for the host; NULL in the interval of several hosts together. */
	const struct trends *trends;
	const struct growths *growths;
	const struct totals_list *totals_list;
	const struct summary *summary;
	const struct standing *standing;
	const struct task_list *ended; /* in this interval; NULL for none */

	/* Of one node among several; otherwise all zeros. */
	const struct host *host;
	uint64_t host_id; /* the same from sample to sample, unlike its index */
	unsigned host_index;
	/* Of several nodes together: one of them has no sample, so sums over them fall short. */
	bool lacks_hosts;
};

/* A task, an entity, or a cgroup that is counted as a whole. */
struct member {
	const struct task *task;
	const struct task *task_before; /* NULL unless it is the very same task */
	const struct task *process;	/* the task itself, unless that is a thread */
	const struct entity *entity;
	const struct entity *entity_before;
	double entity_interval_s;
	struct text *cgroup;
	const struct interval *interval; /* of its node among several; otherwise NULL */
};

typedef ARRAY_OF(struct member) member_array;

/* The interval that the member's values come from, given that of the query. */
static inline const struct interval *member_interval(const struct interval *interval,
						     const struct member *member)
{
	return member->interval ? member->interval : interval;
}

static inline uint64_t member_host_id(const struct member *member)
{
	return member->interval ? member->interval->host_id : 0;
}

static inline unsigned member_host_index(const struct member *member)
{
	return member->interval ? member->interval->host_index : 0;
}

/* False only where it is certain that the task got no CPU time in the interval. */
bool member_may_have_run(const struct member *member);
