/* The columns of the profile view, and which of them each kind of row has. */
#include "query/table/profiling.h"

static struct value text_value(const struct text *text)
{
	return text ? (struct value){ .text = text->chars } : value_missing(STATUS_NONE);
}

MEASURE(function)
{
	const struct profile_entry *profile_entry = member->profile_entry;

	UNUSED_ARGUMENTS;
	return text_value(profile_entry->grouping == GROUP_NONE ? profile_entry->function->name
								: NULL);
}

MEASURE(binary)
{
	UNUSED_ARGUMENTS;
	return text_value(member->profile_entry->function ? member->profile_entry->function->binary
							  : NULL);
}

MEASURE(path)
{
	UNUSED_ARGUMENTS;
	return text_value(member->profile_entry->function ? member->profile_entry->function->path
							  : NULL);
}

MEASURE(name)
{
	UNUSED_ARGUMENTS;
	return text_value(member->profile_entry->thread ? member->entity->name : NULL);
}

MEASURE(task_id)
{
	const struct profile_entry *profile_entry = member->profile_entry;

	UNUSED_ARGUMENTS;
	if (!profile_entry->thread || profile_entry->thread->pid < 0 ||
	    (argument == GROUP_THREAD && profile_entry->grouping != GROUP_THREAD))
		return value_missing(STATUS_NONE);
	return value_of(argument == GROUP_THREAD ? profile_entry->thread->tid
						 : profile_entry->thread->pid);
}

MEASURE(relation)
{
	static const char *const words[] = {
		[RELATION_CALLER] = "caller",
		[RELATION_ITSELF] = "itself",
		[RELATION_CALLEE] = "callee",
	};

	UNUSED_ARGUMENTS;
	if (member->profile_entry->relation == RELATION_NONE)
		return value_missing(STATUS_NONE);
	return (struct value){ .text = words[member->profile_entry->relation] };
}

MEASURE(samples)
{
	UNUSED_ARGUMENTS;
	return value_of((double)member->profile_entry->samples);
}

MEASURE(self)
{
	UNUSED_ARGUMENTS;
	return member->profile_entry->self;
}

MEASURE(total)
{
	UNUSED_ARGUMENTS;
	return member->profile_entry->total;
}

/* clang-format off */
static const struct column columns[] = {
	{ "function", "FUNCTION", UNIT_TEXT, 20, TOTAL_NONE, COLUMN_WIDE, 0, { function, 0 },
	  .help = "The function, or binary+offset where there is no symbol" },
	{ "binary", "BINARY", UNIT_TEXT, 12, TOTAL_NONE, 0, 0, { binary, 0 },
	  .help = "File name of its program or library" },
	{ "binary_path", "PATH", UNIT_TEXT, 20, TOTAL_NONE, COLUMN_WIDE, 0, { path, 0 },
	  .help = "The same with its folder" },
	{ "samples", "SAMPLES", UNIT_INTEGER, 7, TOTAL_SUM, 0, 0, { samples, 0 },
	  .help = "Samples in the row itself" },
	{ "self", "SELF%", UNIT_PERCENT, 6, TOTAL_SUM, 0, 0, { self, 0 },
	  .help = "Their share of the event" },
	{ "total", "TOTAL%", UNIT_PERCENT, 7, TOTAL_SUM, 0, 0, { total, 0 },
	  .help = "The share with all that it calls; needs stacks" },
	{ "self_bar", "SHARE", UNIT_SHARE, 10, TOTAL_SUM, 0, 0, { self, 0 },
	  .help = "self, as a bar on screen" },
	{ "relation", "ROLE", UNIT_TEXT, 6, TOTAL_NONE, 0, 0, { relation, 0 },
	  .help = "After Enter on a function: caller, itself or callee" },
	{ "pid", "PID", UNIT_INTEGER, 7, TOTAL_NONE, COLUMN_RISING, 0, { task_id, GROUP_PROCESS },
	  .help = "With --group process or thread" },
	{ "tid", "TID", UNIT_INTEGER, 7, TOTAL_NONE, COLUMN_RISING, 0, { task_id, GROUP_THREAD },
	  .help = "With --group thread" },
	{ "name", "NAME", UNIT_TEXT, 15, TOTAL_NONE, COLUMN_WIDE, 0, { name, 0 },
	  .help = "Of that process or thread" },
};
/* clang-format on */

struct column_table profile_columns(void)
{
	return (struct column_table){ columns, ARRAY_SIZE(columns) };
}
