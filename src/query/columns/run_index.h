/* Finds, in any run of processes, the few that its job columns depend on. For deep trees. */
#pragma once

#include "proctop/query/row.h"

struct run_index;

/* `processes` must last, and stay as they are. NULL when memory runs out. */
struct run_index *run_index_new(const struct member *processes, size_t count);
void run_index_free(struct run_index *index);

/* For both, `index` may be NULL: then every member is looked at. */

/* The next member after `at` whose job, step or cgroups no earlier one has; or `member_count`. */
size_t run_index_next_distinct(const struct run_index *index, const struct row *row, size_t at);
/* The process with the most CPU time, and the last of equals; NULL if there is none. */
const struct task *run_index_busiest(const struct run_index *index, const struct row *row);
