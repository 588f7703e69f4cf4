/* The rows that --where leaves in a table. */
#pragma once

#include "proctop/query/query.h"

/* Whether the text is valid for rows of that subject. */
int where_check(const struct query *query, enum subject subject, const char *text,
		struct error *error);
/* The columns that the conditions in force name; returns how many. */
size_t where_columns(const struct query *query, const struct column *columns[CONDITION_LIMIT]);
/* What those need read, of every row. */
proc_file_set where_proc_files(const struct query *query);
/* True, and the words, if rows are left out because they could not be judged. */
bool where_describe_doubt(const struct query *query, char *out, size_t size);
