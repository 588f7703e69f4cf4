/* The columns of the process that holds a file or a socket. */
#include <string.h>

#include "columns.h"

struct value holder_value(struct column_table table, const char *name,
			  const struct interval *interval, const struct member *member)
{
	const struct column *column = table.columns;

	if (!member->process)
		return value_missing(STATUS_NONE);
	while (strcmp(column->name, name) != 0)
		column++;
	return column->part.of(interval, member, column->part.argument);
}

MEASURE(pid)
{
	return holder_value(task_columns(), "pid", interval, member);
}

MEASURE(name)
{
	return holder_value(task_columns(), "name", interval, member);
}

MEASURE(user)
{
	return holder_value(task_columns(), "user", interval, member);
}

MEASURE(job)
{
	return holder_value(job_columns(), "job", interval, member);
}

/* clang-format off */
static const struct column of_holders[] = {
	HOST_COLUMN,
	{ "pid", "PID", UNIT_INTEGER, 6, TOTAL_NONE, COLUMN_RISING, 0, { pid, 0 },
	  .help = "The process that has it open" },
	{ "name", "NAME", UNIT_TEXT, 8, TOTAL_NONE, 0, 0, { name, 0 },
	  .help = "That process's name" },
	{ "user", "USER", UNIT_TEXT, 8, TOTAL_NONE, 0, PROC_FILE(FROM_USER_NAMES), { user, 0 },
	  .help = "That process's user" },
	{ "job", "JOB", UNIT_TEXT, 5, TOTAL_NONE, COLUMN_NAMES_JOB, PROC_FILE(FROM_JOB), { job, 0 },
	  .help = "That process's job" },
};
/* clang-format on */

struct column_table holder_columns(void)
{
	return (struct column_table){ of_holders, ARRAY_SIZE(of_holders) };
}
