/* Turns snapshots into the table that the screen and every batch format show. */
#pragma once

#include <stdbool.h>

#include "proctop/derive/standing.h"
#include "proctop/derive/summary.h"
#include "proctop/derive/trends.h"
#include "proctop/findings/rule_context.h"
#include "proctop/model/source.h"
#include "proctop/query/ended.h"
#include "proctop/query/profile_entry.h"
#include "proctop/query/spec.h"

enum {
	TABLE_COLUMN_LIMIT = 160,
	CACHED_VALUE_PLAN_LIMIT = 36,
	RANK_CHOSEN = -1,	 /* added by the user, so it outlasts all of the view's own */
	RANK_MACHINES_ONLY = 10, /* in CSV and JSON, and never on screen */
};

/* What the table is for; it decides the default columns, and how fresh values must be. */
enum audience {
	AUDIENCE_SCREEN,
	AUDIENCE_TEXT,
	AUDIENCE_MACHINE,
};

struct table_column {
	const struct column *column;
	int rank; /* where width is short, the highest go first */
};

/* The listed processes for which the kernel does not tell the sort column. */
struct denied {
	size_t count;
	enum proc_file file; /* FROM_SMAPS or FROM_IO */
	double unaccounted;  /* their RSS; or the disks' rate less that of the other processes */
};

/* The order of all a host's processes, kept so that only those that change are sorted again. */
struct ranking {
	const struct column *sort; /* NULL for none */
	bool is_rising;
	uint64_t updates; /* of the process index */
	ARRAY_OF(struct rank) ranks;
	/* So many rows are still as run number `laid_in` made them, but for their order. */
	size_t laid_rows;
	uint64_t laid_in;
};

/* Its rows last until the next query_accept() or query_run(). */
struct table {
	const struct view *view;
	size_t column_count;
	struct table_column columns[TABLE_COLUMN_LIMIT];
	const struct column *sort;
	proc_file_set deciding_files; /* what they hold can add default columns */
	bool is_rising;
	bool is_tree;
	enum status status; /* why there are no rows, where the list could not be read */
	row_array rows;
	row_array totals;
	struct denied denied;
	row_array dropped; /* by --where */
	struct { /* those of them for which a value is missing, and the first such value */
		size_t count;
		const struct column *column;
		enum status status;
	} unjudged;

	member_array members; /* what the rows point into */
	/* All that the selection takes in, each once. With no capacity, its items are borrowed. */
	member_array listed;
	member_array totalled;
	struct run_sums *run_sums;
	struct ranking ranking;
	uint64_t runs;
	ARRAY_OF(struct profile_entry) profile_entries;
	ARRAY_OF(struct row_network) networks;
};

struct cached_value {
	const struct row *row;
	const struct column *column;
	struct value value;
};

/* What will be asked of a table beside its own columns. */
struct cached_value_plan {
	enum subject subject;
	size_t count;
	const struct column *columns[CACHED_VALUE_PLAN_LIMIT];
	bool has_details;
	struct row_id detailed; /* the row of which every column is shown */
};

enum {
	OUTLIER_LIMIT = 2
};

struct outlier {
	const struct column *column; /* NULL for none */
	const char *words;
	double number;
	double usual; /* the median of all nodes */
	double score; /* 1 at the edge of the usual */
};

/* One host's part of the query. A snapshot without hosts gives exactly one. */
struct query_host {
	struct interval interval; /* `now` is NULL while the node is down */
	struct summary summary;
	member_array processes; /* a run of the query's, in rising order of pid */
	struct process_index index;
	bool is_new; /* the last snapshot brought a new sample of this node */
	struct standing standing;
	struct outlier outliers[OUTLIER_LIMIT]; /* the most unusual first */
	struct trends trends;
	struct rule_context rules;
	struct ended_log ended;
	int64_t seen_ns;
};

struct query {
	struct spec *spec;
	enum audience audience;
	struct catalog *catalog;
	struct interval interval; /* `now` is NULL until the first snapshot */
	struct summary summary;
	struct table table;
	struct table devices;	/* beside the I/O view; otherwise empty */
	finding_array findings; /* about what is selected, the most pressing first */
	ARRAY_OF(struct query_host) hosts;

	struct snapshot *now;
	struct snapshot *before;
	size_t hosts_made;
	member_array processes; /* node after node */
	/* For each process: the PID of the child of `selection.ancestor` that it descends from. */
	int_array branches;
	struct text *selected_cgroup;
	ARRAY_OF(struct cached_value) value_cache;
	unsigned busy_children_samples; /* for so many more, the screen sorts by their CPU too */
	bool is_sealed;
	bool shows_gpus;	/* by default */
	unsigned samples_taken; /* up to the first report */
	struct demand demand;
	struct demand sent;
	uint64_t serial;		   /* of `sent` */
	proc_file_set recorded;		   /* wanted of every selected process, whatever the view */
	const struct period_facts *period; /* NULL unless the table is of many samples */
};

/* What the consumer shows at the moment. */
struct viewport {
	size_t first_row;
	size_t row_count;
	proc_file_set proc_files;   /* of the columns shown */
	const struct row *selected; /* may be NULL */
	bool selects_by_default;    /* the user has not chosen that row */
	proc_file_set selected_proc_files;
	bool wants_open_files; /* of the selected process */
	proc_file_set of_all;
	proc_file_set withheld;
	bool ignores_findings;
	bool lacked_profile; /* in the last report */
};

int query_init(struct query *query, struct spec *spec, enum audience audience,
	       struct event_list *events);
void query_free(struct query *query);
int query_set_events(struct query *query, struct event_list *events);
/* The same with a catalog that is shared; the table is then due to be run. */
void query_use_catalog(struct query *query, struct catalog *catalog);

/* Whether every name in the view's layout is a column. */
int query_check_columns(const struct query *query, enum view_id view, const char *columns,
			struct error *error);
int query_check_sort(const struct query *query, enum view_id view, const char *sort,
		     struct error *error);

/* Takes over the snapshot. Returns 1 for a new sample, 0 for more of the last one, or -ENOMEM. */
int query_accept(struct query *query, struct snapshot *snapshot);
/* The same, from a source that may jump or replay. */
int query_receive(struct query *query, struct snapshot *snapshot, struct arrival arrival);
/* Builds the table anew. Before the first snapshot, and on failure, it has no rows. */
int query_run(struct query *query);
/*
 * Adds up the large rows now. Until the next run query_value() is then always quick: it gives
 * pending where the plan has not foreseen a column of a very large row.
 */
int query_seal(struct query *query, const struct cached_value_plan *plan);
/* Adds up these columns of the totals in one pass, and keeps them until the next run. */
void query_note_totals(struct query *query, const struct column *const *columns, size_t count);
/* Makes a query with the columns that `spec` asks for and no rows, from what `model` lends it. */
void query_outline(struct query *outline, const struct query *model, struct spec *spec);
/* Tells the source what is needed; returns 1 if that has changed, 0 if not, or -ENOMEM. */
int query_demand(struct query *query, const struct viewport *viewport, struct source *source);

/* NULL if there is none of that name. */
const struct column *query_column(const struct query *query, enum subject subject,
				  const char *name);
struct value query_value(const struct query *query, const struct column *column,
			 const struct row *row);
/* Whether the text occurs in the row's name, command line or label, in any letter case. */
bool row_mentions(const struct row *row, const char *text);
/* Whether the row is a node that is in trouble, or stands out. */
bool row_stands_out(const struct row *row);
/* Whether this is one of the cells in which it does. */
bool cell_stands_out(const struct row *row, const struct column *column);
/* Whether the rows can be of different nodes. */
bool query_spans_hosts(const struct query *query);
/* NULL if there is none with that `host_id`. */
const struct query_host *query_find_host(const struct query *query, uint64_t host_id);
/* The node of query_scoped_process(); NULL if there is none. */
const struct query_host *query_scoped_host(const struct query *query);
/* The process whose threads, mappings or files are listed; NULL if it has ended. */
const struct task *query_scoped_process(const struct query *query);
