/* Views and groupings, as data. */
#pragma once

#include <stdbool.h>

#include "proctop/query/column.h"

enum view_id {
	VIEW_PROCESSES,
	VIEW_MEMORY,
	VIEW_IO,
	VIEW_COUNTERS,
	VIEW_JOBS,
	VIEW_CPUS,
	VIEW_HOSTS, /* a tab only where there are several */
	VIEW_PROFILE,
	VIEW_TAB_COUNT,
	/* On screen these are reached from the others. */
	VIEW_DEVICES = VIEW_TAB_COUNT,
	VIEW_MAPS,
	VIEW_FILES,
	VIEW_COUNT,
};

struct view {
	const char *name;
	const char *title;
	enum subject subject;
	/*
	 * A digit before a name is its rank: where width is short, the highest go first. Text in
	 * batch keeps those up to TEXT_RANK_LIMIT, and "_" marks those for CSV and JSON alone.
	 * "*" stands for the counters, and "@" for the name or the command line.
	 */
	const char *columns;
	const char *sort;
	bool has_total;
	enum view_id inside; /* what Enter shows of a process, if not its threads */
};

enum {
	TEXT_RANK_LIMIT = 5
};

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
	GROUP_SOCKET,
	GROUP_NUMA_NODE,
	GROUP_BINARY,
	GROUP_THREAD,
	GROUP_PROCESS,
	GROUP_COUNT,
};

struct grouping_rule {
	const char *name;
	enum subject subject;
	const char *key; /* the column that members share; NULL where rows stay apart */
	const char *help;
};

const struct view *view_of(enum view_id id);
/* The Jobs view has other columns where its rows are processes or threads. */
const char *view_columns(const struct view *view, bool has_groups);
const struct grouping_rule *grouping_rule(enum grouping grouping);

int view_parse(struct span name, enum view_id *id, struct error *error);
int grouping_parse(struct span name, enum grouping *grouping, struct error *error);
