/* What the rest of the query knows of the profile view. */
#pragma once

#include "proctop/query/profile.h"

/* profile_rows.c */
int profile_rows_build(const struct query *query, struct table *table);

/* profile.c */
/* What tells a thread's row, or its process's, from the others. */
uint64_t profile_task_hash(const struct profile_thread *thread, enum grouping grouping);

/* profile_target.c */
/*
 * The table in which the sampled row was chosen. It is built anew for each snapshot, so that a
 * group keeps its members up to date. It borrows from the query, and lasts until that changes.
 */
struct source_table {
	struct spec spec;
	struct query query;
};

/* Fails only for lack of memory; it must be freed either way. */
int source_table_build(struct source_table *source_table, const struct query *query);
void source_table_free(struct source_table *source_table);
int source_table_demand(const struct source_table *source_table, struct profile_demand *demand);
