/* The steps by which query_run() fills a table. Each fails only for lack of memory. */
#pragma once

#include "proctop/query/query.h"

/* query.c: all the steps, into an empty table. */
int query_table_build(const struct query *query, enum view_id view, struct table *table);
void query_table_free(struct table *table);

/* hosts.c */
/* Makes room for all that hosts_update() will need for this snapshot. */
int hosts_reserve(struct query *query, const struct snapshot *snapshot);
/* After `query->interval` has changed. `is_new` is false for more of the last sample. */
void hosts_update(struct query *query, bool is_new);
void hosts_free(struct query *query);
bool hosts_have_trait(const struct query *query, enum process_trait trait);
bool hosts_use_hugetlb(const struct query *query);
/* The process on the child's host that has its PPID; NULL if there is none. */
const struct member *query_find_parent(const struct query *query, const struct member *child);

/* layout.c: the columns and the order, from the view and what the user has asked. */
void layout_apply(const struct query *query, enum view_id view, struct table *table);

/* selection.c */
/* Fills `query->branches`, for each snapshot. */
void selection_trace_descendants(struct query *query);
/* Takes a NULL interval too. */
bool selection_takes_host(const struct selection *selection, const struct interval *interval);
bool selection_takes_process(const struct query *query, const struct member *process);
/* The same, whatever the filter says. */
bool selection_takes_unfiltered(const struct query *query, const struct member *process);
/* Whatever Enter has narrowed the table to. */
bool selection_takes_in_any_scope(const struct query *query, const struct member *process);
/* Whether the user has chosen some processes over others. */
bool selection_picks_processes(const struct selection *selection);
bool selection_takes_everyone(const struct query *query);
bool selection_takes_thread(const struct query *query, const struct member *thread);
bool row_is_idle(const struct interval *interval, const struct row *row);
/* Whether `path` is the cgroup `top`, or below it. */
bool cgroup_contains(const char *top, const char *path);

/* needs.c: whether a recording takes the process. */
bool record_filter_has(const struct query *query, const struct member *process);

/* task_rows.c */
int task_rows_build(const struct query *query, struct table *table);
/* Adds a row for each selected thread of the process; `members` must have room. */
int task_rows_add_threads(const struct query *query, struct table *table,
			  const struct member *process, size_t parent);

/* ended_log.c */
/* After the host's interval has changed. When memory runs out, processes are counted as lost. */
void ended_log_update(const struct query *query, struct query_host *host);
void ended_log_free(struct ended_log *log);
/* Whether an ended process is, or descends from, what `pids` and `ancestor` choose. */
bool ended_is_chosen(const struct query *query, const struct member *member);

/* ended_rows.c */
int ended_rows_build(const struct query *query, struct table *table);
/* Whether the table's groups show ended processes apart from their ancestors. */
bool ended_join_groups(const struct spec *spec);
/* If so, adds them to `listed`, and makes room in `members`. */
int ended_add_to_groups(const struct query *query, struct table *table);

/* where.c */
bool where_applies(const struct query *query, const struct table *table);
/* Moves the rows that fail the conditions to `dropped`. */
int where_drop_rows(const struct query *query, struct table *table);
/* Does that, unless the table is a tree, and totals what is left. */
int where_apply(const struct query *query, struct table *table);

/* tree.c */
int tree_build(const struct query *query, struct table *table);

/* groups.c */
uint64_t group_hash(const struct query *query, enum grouping grouping, const struct member *member);
/* Copies `listed` to `members` in runs that share a key, and adds a row for each run. */
int groups_build(const struct query *query, enum grouping grouping, const member_array *listed,
		 member_array *members, row_array *rows);

/* entity_rows.c: from the lists that the view names. */
int cpu_rows_build(const struct query *query, struct table *table);
int entity_rows_build(const struct query *query, struct table *table);

/* file_rows.c */
int file_rows_build(const struct query *query, struct table *table);
/* The same for all descriptors that are open on one file. */
uint64_t file_identity(const struct member *member);
void file_rows_adapt_layout(const struct query *query, struct view_layout *layout);

/* network_rows.c */
int network_rows_build(const struct query *query, struct table *table);
/*
 * Once any table has its rows and its total: gives groups all their members' ports, and users the
 * traffic of their hidden sockets, and adds the remainder to the totals.
 */
int network_rows_complete(const struct query *query, struct table *table);
void network_rows_free(struct table *table);
bool table_needs_traffic(const struct query *query, const struct table *table);

/* socket_rows.c */
int socket_rows_build(const struct query *query, struct table *table);

/* findings.c: the findings about what is selected, and what their rules need read. */
int findings_build(struct query *query);
int findings_want(const struct query *query, proc_file_set withheld, struct demand *demand);

/* host_rows.c */
int host_rows_build(const struct query *query, struct table *table);
int metric_rows_build(const struct query *query, struct table *table);

/* denied.c */
/* Adds to a key that is denied or partial what can be guessed from files that all may read. */
struct value denied_rank(const struct query *query, const struct table *table,
			 const struct row *row, struct value key);
struct denied denied_sum_up(const struct query *query, const struct table *table);

/* value_cache.c: false where the value is to be worked out. */
bool value_cache_recall(const struct query *query, const struct column *column,
			const struct row *row, struct value *value);

/*
 * order.c: by the sort column, with what is unknown last in either direction. Entities go by
 * `parent` first; tasks are in order only among those of one parent, which is all that a tree
 * needs.
 */
void order_rows(const struct query *query, struct table *table);
/* Adds a row for every process of the only host, in order. The sort column must be steady. */
int order_all_processes(const struct query *query, struct table *table);
/* Sets `query->busy_children_samples`, for each snapshot. */
void order_watch_children(struct query *query, bool is_new);

struct keyed_index {
	uint64_t key;
	size_t index;
};

/* By rising key, and then by rising index. */
void keyed_indexes_sort(struct keyed_index *all, size_t count);
