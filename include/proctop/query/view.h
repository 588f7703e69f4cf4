/* Views and groupings, as data. */
#pragma once

#include <stdbool.h>

#include "proctop/query/column.h"

enum view_id {
	VIEW_PROCESSES,
	VIEW_MEMORY,
	VIEW_IO,
	VIEW_COUNTERS,
	VIEW_WAITS,
	VIEW_JOBS,
	VIEW_GPUS, /* a tab only where there are some */
	VIEW_NETWORK,
	VIEW_CPUS,
	VIEW_ENDED,
	VIEW_HOSTS, /* a tab only where there are several */
	VIEW_PROFILE,
	/* On screen these are reached from the others. */
	VIEW_DEVICES,
	VIEW_MAPS,
	VIEW_FILES,
	VIEW_FILESYSTEMS,
	VIEW_SOCKETS,
	VIEW_GPU_CLIENTS,
	VIEW_NODE,
	VIEW_COUNT,
};

struct query;
struct table;

struct view_layout {
	/*
	 * A digit before a name is its rank: where width is short, the highest go first. Text in
	 * batch keeps those up to TEXT_RANK_LIMIT, and "_" marks those for CSV and JSON alone.
	 * "*" stands for the counters, and "@" for the name or the command line.
	 */
	const char *columns;
	const char *sort;
};

/* Code asks what a view can do, never which one it is. */
struct view {
	const char *name;
	const char *title;
	enum subject subject;
	/* Fills an empty table; fails only for lack of memory. */
	int (*build_rows)(const struct query *query, struct table *table);
	struct view_layout layout;
	/* Changes the default layout where it depends on the rows or the host; may be NULL. */
	void (*adapt_layout)(const struct query *query, struct view_layout *layout);
	enum view_id inside; /* what Enter shows of a process, if not its threads */

	/* Bits by list_id: the lists that hold its rows, and those to ask the source for. */
	unsigned lists;
	unsigned wanted_lists;
	proc_file_set of_holders; /* asked of each selected process, with `lists_holdings` */

	char key;		 /* that its tab shows; ui/keys binds it */
	const char *short_title; /* for a crowded line of tabs; may be NULL */

	bool has_total;
	bool has_remainder;  /* its totals also have the traffic of no process */
	bool lacks_tab;	     /* on screen it is reached from another view */
	bool adds_devices;   /* fills `query.devices`, a second table */
	bool lists_jobs;     /* takes only the processes of jobs, and groups them by job */
	bool lists_ended;    /* its rows are processes that have ended */
	bool adds_ended;     /* its groups take in the rates of those */
	bool needs_process;  /* its rows belong to the one process in scope */
	bool lists_holdings; /* its rows are what the selected processes hold, and -F matches them
			      */
	bool compares_hosts; /* has a row for every host, so none is chosen while it is shown */
	bool is_sampled; /* its rows come from a profile, which is neither recorded nor remote */
	bool follows_blockers; /* Enter goes to what the row waits for */
};

enum {
	TEXT_RANK_LIMIT = 5
};

struct grouping_rule {
	const char *name;
	enum subject subject;
	const char *key; /* the column that members share; NULL where rows stay apart */
	const char *help;
};

const struct view *view_of(enum view_id id);
const struct grouping_rule *grouping_rule(enum grouping grouping);

int view_parse(struct span name, enum view_id *id, struct error *error);
int grouping_parse(struct span name, enum grouping *grouping, struct error *error);
