#include <stdlib.h>

#include "columns.h"

struct catalog {
	struct refcount refs;
	struct event_list *events;
	struct counter_columns counters;
};

struct catalog *catalog_new(struct event_list *events)
{
	struct catalog *catalog = calloc(1, sizeof *catalog);

	if (!catalog)
		return NULL;
	refcount_init(&catalog->refs);
	catalog->events = event_list_hold(events);
	counter_columns_build(&catalog->counters, events);
	return catalog;
}

struct catalog *catalog_hold(struct catalog *catalog)
{
	refcount_hold(&catalog->refs);
	return catalog;
}

void catalog_free(struct catalog *catalog)
{
	if (!catalog || !refcount_drop(&catalog->refs))
		return;
	event_list_drop(catalog->events);
	free(catalog);
}

struct event_list *catalog_events(const struct catalog *catalog)
{
	return catalog->events;
}

const struct column *catalog_column(const struct catalog *catalog, enum subject subject,
				    size_t index)
{
	const struct column_table own =
		subject == SUBJECT_TASK ? task_columns() : entity_columns(subject);
	const bool is_counted = subject == SUBJECT_TASK || subject == SUBJECT_CPU;

	if (index < own.count)
		return &own.columns[index];
	index -= own.count;
	if (subject == SUBJECT_TASK && index < job_columns().count)
		return &job_columns().columns[index];
	index -= subject == SUBJECT_TASK ? job_columns().count : 0;
	return is_counted && index < catalog->counters.count ? &catalog->counters.columns[index]
							     : NULL;
}

const struct column *catalog_counter(const struct catalog *catalog, size_t index)
{
	return index < catalog->counters.telling_count ? catalog->counters.telling[index] : NULL;
}

static struct span from_top(struct span name)
{
	static const struct {
		const char *theirs;
		const char *ours;
	} aliases[] = {
		{ "%CPU", "cpu" },    { "%MEM", "mem" },       { "RES", "rss" },
		{ "VIRT", "vsize" },  { "TIME+", "cpu_time" }, { "TIME", "cpu_time" },
		{ "NI", "nice" },     { "PR", "priority" },    { "S", "state" },
		{ "nTH", "threads" }, { "P", "last_cpu" },     { "CGROUPS", "cgroup" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (span_is_any_case(name, aliases[i].theirs))
			return span_of(aliases[i].ours);
	return name;
}

static const struct column *search(const struct catalog *catalog, enum subject subject,
				   struct span name, bool (*matches)(struct span, const char *))
{
	const struct column *column;

	for (size_t i = 0; (column = catalog_column(catalog, subject, i)); i++)
		if (matches(name, column->name))
			break;
	return column;
}

const struct column *catalog_find(const struct catalog *catalog, enum subject subject,
				  struct span name)
{
	const struct column_table usual = task_columns();

	/* The screen asks for dozens of these at every refresh. */
	for (size_t i = 0; subject == SUBJECT_TASK && name.length && i < usual.count; i++)
		if (usual.columns[i].name[0] == name.at[0] && span_is(name, usual.columns[i].name))
			return &usual.columns[i];

	const struct column *exact = search(catalog, subject, name, span_is);

	return exact ? exact : search(catalog, subject, from_top(name), span_is_any_case);
}
