/* A row of any table: the things that it stands for, at two moments. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/model/hosts.h"

/* Two samples, between which rates are taken. */
struct interval {
	const struct snapshot *now;
	const struct snapshot *before; /* NULL at the first sample */
	const struct trends *trends;
	const struct rule_context *context;
	const struct event_list *events;
	struct query_node *node; /* whose interval it is; NULL for that of several */
	bool is_past;		 /* what has not been read never will be */
	bool has_cpu_filter;	 /* tasks are counted only while on some CPUs */

	/* Of one node among several; otherwise all zeros. */
	const struct host *host;
	uint64_t host_id; /* the same from sample to sample, unlike its place */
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
	const struct profile_entry *profile_entry; /* that the entity is part of, in a profile */
	struct text *cgroup;
	const struct interval *interval; /* of its node among several; otherwise NULL */
};

enum row_kind {
	ROW_PROCESS, /* further members are its descendants */
	ROW_THREAD,
	ROW_ENTITY,
	ROW_HOST, /* its one member has only an interval */
	ROW_GROUP,
	ROW_TOTAL,
};

/* What tells a row from all others, at every refresh. */
struct row_id {
	enum row_kind kind;
	struct task_id task;
	uint64_t hash;	  /* of a group's key or an entity's name */
	uint64_t host_id; /* of a task or an entity */
};

struct row {
	enum row_kind kind;
	const struct member *members;
	size_t member_count;
	struct value label; /* what the members of a group share */
	const struct column *label_column;
	uint64_t hash;
	struct text *counted_cgroup; /* holds exactly the members, so one counter can do for all */
	struct value key;	     /* in the sort column */

	/* In a tree. */
	struct run_sums *run_sums; /* of the table, where that is deep; otherwise NULL */
	size_t place;		   /* while it is built: its index plus one */
	size_t parent;		   /* and its parent's; 0 for none */
	uint64_t rails;		   /* a bit for each depth at which a later sibling follows */
	unsigned depth;
	bool has_children;
	bool is_folded;
};

typedef ARRAY_OF(struct member) member_array;
typedef ARRAY_OF(struct row) row_array;
typedef ARRAY_OF(struct row_id) row_id_array;

struct row_id row_id_of(const struct row *row);
bool row_id_equal(struct row_id a, struct row_id b);
bool row_ids_have(const row_id_array *ids, struct row_id id);
/* Adds the id, or takes it out if it is there. False when memory runs out. */
bool row_ids_toggle(row_id_array *ids, struct row_id id);

uint64_t row_hash(const char *text, uint64_t number);
/* The task that the row is about; NULL for other rows. */
const struct task *row_task(const struct row *row);
/*
 * For a walk down a table that should meet each member once: how many of the row's members to
 * visit, which is 1 if they were all in `*outer`. That starts as NULL.
 */
size_t row_members_to_visit(const struct row *row, const struct row **outer);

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
