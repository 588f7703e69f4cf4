/* A row of any table: the members that it stands for. */
#pragma once

#include "proctop/derive/interval.h"

enum grouping {
	GROUP_NONE,
	GROUP_TREE,
	GROUP_SUBTREE,
	GROUP_JOB,
	GROUP_STEP,
	GROUP_USER,
	GROUP_NAME,
	GROUP_CGROUP,
	GROUP_HOST,
	GROUP_RANK,
	GROUP_SOCKET,
	GROUP_NUMA_NODE,
	GROUP_BINARY,
	GROUP_THREAD,
	GROUP_PROCESS,
	GROUP_COUNT,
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

struct column;

/* The values of a row whose snapshots are gone. Embed it in what holds them. */
struct frozen_row {
	struct value (*value)(const struct frozen_row *row, const struct column *column);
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
	const struct frozen_row *frozen; /* NULL where its members give the values */
	struct row_network *network;	 /* of some groups and totals; otherwise NULL */

	/* In a tree. */
	struct run_sums *run_sums; /* of the table, where that is deep; otherwise NULL */
	size_t place;		   /* while the tree is built: its index plus one */
	size_t parent;		   /* and its parent's; 0 for none */
	uint64_t rails;		   /* a bit for each depth at which a later sibling follows */
	unsigned depth;
	bool has_children;
	bool is_folded;
};

typedef ARRAY_OF(struct row) row_array;
typedef ARRAY_OF(struct row_id) row_id_array;

/* One of the totals that stands for traffic of no listed process; its label says which. */
static inline bool row_is_remainder(const struct row *row)
{
	return row->kind == ROW_TOTAL && row->label.text;
}

struct row_id row_id_of(const struct row *row);
bool row_id_equal(struct row_id a, struct row_id b);
bool row_ids_have(const row_id_array *ids, struct row_id id);
/* Adds the id, or takes it out if it is there. False when memory runs out. */
bool row_ids_toggle(row_id_array *ids, struct row_id id);

uint64_t row_hash(const char *text, uint64_t number);
/* A group that is one job or one step, or one user's strays. */
bool row_is_of_job(const struct row *row);
/* The task that the row is about; NULL for other rows. */
const struct task *row_task(const struct row *row);
/*
 * For a walk down a table that should meet each member once: how many of the row's members to
 * visit, which is 1 if they were all in `*outer`. That starts as NULL.
 */
size_t row_members_to_visit(const struct row *row, const struct row **outer);
