#include <stdlib.h>

#include "columns.h"

enum {
	NAME_SLOTS = 512
};

struct catalog {
	struct refcount refs;
	struct event_list *events;
	struct counter_columns counters;
	/* The screen asks for dozens of columns at every refresh. This is at most half full. */
	const struct column *of_tasks[NAME_SLOTS];
};

static const struct {
	const char *heading;
	struct column_table (*tables[8])(void);
	bool is_counted; /* it has the counters' columns too */
} subjects[SUBJECT_COUNT] = {
	[SUBJECT_TASK] = { "Processes, threads and groups; the counters also for CPUs",
			   { task_columns, job_columns, rank_columns, ended_columns, wait_columns,
			     traffic_columns, gpu_use_columns },
			   true },
	[SUBJECT_CPU] = { "--view cpus", { cpu_columns }, true },
	[SUBJECT_DEVICE] = { "--view devices", { device_columns }, false },
	[SUBJECT_MAPPING] = { "--view maps", { mapping_columns }, false },
	[SUBJECT_FILE] = { "--view files", { holder_columns, file_columns }, false },
	[SUBJECT_FILESYSTEM] = { "--view filesystems", { filesystem_columns }, false },
	[SUBJECT_SOCKET] = { "--view sockets", { socket_columns }, false },
	[SUBJECT_GPU] = { "--view gpus", { gpu_columns }, false },
	[SUBJECT_GPU_CLIENT] = { "--view gpu_processes", { gpu_client_columns }, false },
	[SUBJECT_HOST] = { "--view hosts", { host_columns }, false },
	[SUBJECT_METRIC] = { "--view node", { metric_columns }, false },
	[SUBJECT_PROFILE_ENTRY] = { "--view profile", { profile_columns }, false },
};

const char *subject_heading(enum subject subject)
{
	return subjects[subject].heading;
}

/* The slot of the column with that name, or else the free one where it would be. */
static size_t slot_of(const struct catalog *catalog, struct span name)
{
	size_t slot = span_hash(name) % NAME_SLOTS;

	while (catalog->of_tasks[slot] && !span_is(name, catalog->of_tasks[slot]->name))
		slot = (slot + 1) % NAME_SLOTS;
	return slot;
}

struct catalog *catalog_new(struct event_list *events)
{
	struct catalog *catalog = calloc(1, sizeof *catalog);

	if (!catalog)
		return NULL;
	refcount_init(&catalog->refs);
	catalog->events = event_list_hold(events);
	counter_columns_build(&catalog->counters, events);

	const struct column *column;
	for (size_t i = 0;
	     i < NAME_SLOTS / 2 && (column = catalog_column(catalog, SUBJECT_TASK, i)); i++) {
		const size_t slot = slot_of(catalog, span_of(column->name));

		if (!catalog->of_tasks[slot])
			catalog->of_tasks[slot] = column;
	}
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
	for (size_t i = 0; i < ARRAY_SIZE(subjects->tables) && subjects[subject].tables[i]; i++) {
		const struct column_table table = subjects[subject].tables[i]();

		if (index < table.count)
			return &table.columns[index];
		index -= table.count;
	}
	return subjects[subject].is_counted && index < catalog->counters.count
		       ? &catalog->counters.columns[index]
		       : NULL;
}

const struct column *catalog_counter(const struct catalog *catalog, size_t index)
{
	return index < catalog->counters.shown_count ? catalog->counters.shown[index] : NULL;
}

static struct span from_top(struct span name)
{
	static const struct {
		const char *theirs;
		const char *ours;
	} aliases[] = {
		{ "%CPU", "cpu" },	 { "%MEM", "mem" },   { "RES", "rss" },
		{ "TIME+", "cpu_time" },

		{ "nTH", "threads" },	 { "P", "last_cpu" }, { "CGROUPS", "cgroup" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (span_is_any_case(name, aliases[i].theirs))
			return span_of(aliases[i].ours);
	return name;
}

static bool has_name(const struct column *column, struct span name)
{
	return span_is(name, column->name);
}

static bool has_name_in_any_case(const struct column *column, struct span name)
{
	return span_is_any_case(from_top(name), column->name);
}

/* -o and --columns take the "+" of +CHILD for their own. */
static bool has_title(const struct column *column, struct span title)
{
	return span_is_any_case(title, column->title) ||
	       (column->title[0] == '+' && span_is_any_case(title, column->title + 1));
}

static const struct column *search(const struct catalog *catalog, enum subject subject,
				   struct span name,
				   bool (*matches)(const struct column *, struct span))
{
	const struct column *column;

	for (size_t i = 0; (column = catalog_column(catalog, subject, i)); i++)
		if (matches(column, name))
			break;
	return column;
}

const struct column *catalog_find(const struct catalog *catalog, enum subject subject,
				  struct span name)
{
	const struct column *found =
		subject == SUBJECT_TASK ? catalog->of_tasks[slot_of(catalog, name)] : NULL;

	if (!found)
		found = search(catalog, subject, name, has_name);
	if (!found)
		found = search(catalog, subject, name, has_name_in_any_case);
	return found ? found : search(catalog, subject, name, has_title);
}
