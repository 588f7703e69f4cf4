/* The columns of the profile view. */
#include <string.h>

#include "columns.h"
#include "proctop/query/profile_entry.h"

static struct value text_value(const struct text *text)
{
	return text ? (struct value){ .text = text->chars } : value_missing(STATUS_NONE);
}

enum profile_field {
	OF_FUNCTION,
	OF_BINARY,
	OF_PATH,
	OF_NAME,
	OF_HOST,
	OF_PID,
	OF_TID,
	OF_RELATION,
	OF_SAMPLES,
	OF_SELF,
	OF_TOTAL,
};

MEASURE(field)
{
	static const char *const relations[] = { NULL, "caller", "itself", "line", "callee" };
	const struct profile_entry *entry = member_profile_entry(member);
	const bool has_ids = entry->thread && entry->thread->pid >= 0;
	const struct value none = value_missing(STATUS_NONE);

	switch ((enum profile_field)argument) {
	case OF_FUNCTION:
		return entry->grouping == GROUP_NONE ? text_value(entry->entity.name) : none;
	case OF_BINARY:
		return entry->function ? text_value(entry->function->binary) : none;
	case OF_PATH:
		return entry->function ? text_value(entry->function->path) : none;
	case OF_NAME:
		return entry->thread ? text_value(entry->entity.name) : none;
	case OF_HOST:
		return entry->thread ? text_value(entry->thread->host) : none;
	case OF_PID:
		return has_ids ? value_of(entry->thread->pid) : none;
	case OF_TID:
		return has_ids && entry->grouping == GROUP_THREAD ? value_of(entry->thread->tid)
								  : none;
	case OF_RELATION:
		return entry->relation ? (struct value){ .text = relations[entry->relation] }
				       : none;
	case OF_SAMPLES:
		return value_of((double)entry->samples);
	case OF_SELF:
		return entry->self;
	default:
		return entry->total;
	}
}

MEASURE(hot_line)
{
	const char *colon = strrchr(text_chars(member_profile_entry(member)->hot_place), ':');
	uint64_t line;

	return colon && span_to_u64(span_of(colon + 1), &line) ? value_of((double)line)
							       : value_missing(STATUS_NONE);
}

/* clang-format off */
static const struct column columns[] = {
	{ "function", "FUNCTION", UNIT_TEXT, 20, TOTAL_NONE, COLUMN_WIDE, 0, { field, OF_FUNCTION },
	  .help = "The function, or binary+offset where there is no symbol" },
	{ "binary", "BINARY", UNIT_TEXT, 12, TOTAL_NONE, 0, 0, { field, OF_BINARY },
	  .help = "File name of its program or library" },
	{ "binary_path", "PATH", UNIT_TEXT, 20, TOTAL_NONE, COLUMN_WIDE, 0, { field, OF_PATH },
	  .help = "The same with its folder" },
	{ "hot_line", "HOT-LINE", UNIT_INTEGER, 8, TOTAL_NONE, COLUMN_RISING, 0, { hot_line, 0 },
	  .help = "The line with most of a Python function's own samples" },
	{ "samples", "SAMPLES", UNIT_INTEGER, 7, TOTAL_SUM, 0, 0, { field, OF_SAMPLES },
	  .help = "Samples in the row itself" },
	{ "self", "SELF%", UNIT_PERCENT, 6, TOTAL_SUM, 0, 0, { field, OF_SELF },
	  .help = "Their share of the event" },
	{ "total", "TOTAL%", UNIT_PERCENT, 7, TOTAL_SUM, 0, 0, { field, OF_TOTAL },
	  .help = "The share with all that it calls; needs stacks" },
	{ "self_bar", "SHARE", UNIT_SHARE, 10, TOTAL_SUM, 0, 0, { field, OF_SELF },
	  .help = "self, as a bar on screen" },
	{ "relation", "ROLE", UNIT_TEXT, 6, TOTAL_NONE, 0, 0, { field, OF_RELATION },
	  .help = "After Enter on a function: caller, itself, line or callee" },
	{ "pid", "PID", UNIT_INTEGER, 7, TOTAL_NONE, COLUMN_RISING, 0, { field, OF_PID },
	  .help = "With --group process or thread" },
	{ "tid", "TID", UNIT_INTEGER, 7, TOTAL_NONE, COLUMN_RISING, 0, { field, OF_TID },
	  .help = "With --group thread" },
	{ "name", "NAME", UNIT_TEXT, 15, TOTAL_NONE, COLUMN_WIDE, 0, { field, OF_NAME },
	  .help = "Of that process or thread" },
	{ "host", "HOST", UNIT_TEXT, 4, TOTAL_NONE, 0, 0, { field, OF_HOST },
	  .help = "Its node, with --hosts or -A" },
};
/* clang-format on */

struct column_table profile_columns(void)
{
	return (struct column_table){ columns, ARRAY_SIZE(columns) };
}
