#include "options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "many_nodes.h"
#include "proctop/base/clock.h"
#include "proctop/base/quantity.h"
#include "proctop/base/timestamp.h"
#include "selection_options.h"

enum {
	WIDE_OUTPUT = 512,
	LEAST_RECORD_SIZE = 16384,
	LEAST_SIZE_WITHOUT_UNIT = 1000000,
};

#define PARSER(name) \
	static int name(struct settings *settings, const char *value, struct error *error)

static int copy_value(char *out, size_t size, const char *value, struct error *error)
{
	if (!span_copy(span_of(value), out, size))
		return error_set(error, "the value is longer than %zu bytes", size - 1);
	return 0;
}

/* The shell leaves the tilde of --output=~/x alone. */
static int copy_path(char *out, const char *value, struct error *error)
{
	const char *home = getenv("HOME");
	const bool is_in_home = home && strncmp(value, "~/", 2) == 0;
	char path[PATH_MAX + 1];

	if (!value[0])
		return error_set(error, "the path is empty");
	string_printf(path, sizeof path, "%s%s", is_in_home ? home : "", value + is_in_home);
	return copy_value(out, PATH_MAX, path, error);
}

static int parse_count(const char *value, uint64_t least, uint64_t most, uint64_t *count,
		       struct error *error)
{
	if (!span_to_u64(span_trim_typed(span_of(value)), count) || *count < least || *count > most)
		return error_set(error, "'%.80s' is not a whole number from %llu to %llu", value,
				 (unsigned long long)least, (unsigned long long)most);
	return 0;
}

PARSER(parse_delay)
{
	return spec_parse_delay(span_of(value), &settings->spec.delay_ns, error);
}

PARSER(parse_timeout)
{
	return quantity_parse_duration(span_of(value), &settings->report.timeout_ns, error);
}

PARSER(parse_iterations)
{
	return parse_count(value, 1, UINT32_MAX, &settings->report.iterations, error);
}

PARSER(parse_rows)
{
	uint64_t rows = 0;
	const int result = parse_count(value, 0, INT_MAX, &rows, error);

	settings->report.row_limit = (size_t)rows;
	return result;
}

PARSER(parse_width)
{
	const char *columns = getenv("COLUMNS");
	uint64_t width = WIDE_OUTPUT;

	if (value && parse_count(value, 3, 1 << 20, &width, error) < 0)
		return -EINVAL;
	if (!value && columns && parse_count(columns, 3, 1 << 20, &width, error) < 0)
		width = WIDE_OUTPUT;
	settings->report.width = (int)width;
	return 0;
}

PARSER(parse_batch)
{
	(void)value;
	(void)error;
	settings->is_batch = settings->asks_for_reports = true;
	return 0;
}

PARSER(parse_format)
{
	settings->is_batch = settings->asks_for_reports = true;

	settings->names_format = true;
	return format_parse(span_of(value), &settings->report.format, error);
}

PARSER(parse_output)
{
	settings->is_batch = settings->asks_for_reports = true;
	return copy_path(settings->output, value, error);
}

PARSER(parse_summary)
{
	return copy_path(settings->summary, value, error);
}

PARSER(parse_record)
{
	settings->is_batch = true;
	return copy_path(settings->record, value, error);
}

PARSER(parse_record_age)
{
	settings->names_record_limit |= !settings->place[0];
	if (quantity_parse_duration(span_of(value), &settings->record_age_ns, error) < 0)
		return -EINVAL;
	if (settings->record_age_ns && settings->record_age_ns < 3600 * NS_PER_S)
		return error_set(error,
				 "'%.80s' is not an age of 1h or more, such as 7d; 0 is no limit",
				 value);
	return 0;
}

/* A typed 50000 may mean megabytes, as in Slurm. In a config file it has always been bytes. */
PARSER(parse_record_size)
{
	const bool is_doubtful = !settings->place[0] && quantity_lacks_unit(span_of(value));
	const uint64_t least = is_doubtful ? LEAST_SIZE_WITHOUT_UNIT : LEAST_RECORD_SIZE;

	settings->names_record_limit |= !settings->place[0];
	if (quantity_parse_size(span_of(value), &settings->record_size, error) < 0)
		return -EINVAL;
	if (settings->record_size && settings->record_size < least)
		return error_set(error,
				 "'%.80s' is not a size of 16K or more with its unit, such as 2G; "
				 "0 is no limit",
				 value);
	return 0;
}

PARSER(parse_replay)
{
	char expanded[PATH_MAX];

	if (copy_path(expanded, value, error) < 0)
		return -EINVAL;

	char *path = strdup(expanded);
	if (path && ARRAY_PUSH(&settings->replays, path))
		return 0;
	free(path);
	return error_set(error, "out of memory");
}

/* Which moment it means is known only once the recording is open. */
static int copy_time(char *out, size_t size, const char *value, struct error *error)
{
	const struct timestamp_context any = { .now_ns = clock_read_ns(CLOCK_REALTIME) };
	struct when when;

	if (timestamp_parse_with_zone(span_of(value), &any, &when, error) < 0)
		return -EINVAL;
	return copy_value(out, size, value, error);
}

PARSER(parse_begin)
{
	return copy_time(settings->begin, sizeof settings->begin, value, error);
}

PARSER(parse_end)
{
	return copy_time(settings->end, sizeof settings->end, value, error);
}

PARSER(parse_root)
{
	return copy_path(settings->root, value, error);
}

PARSER(parse_perf_data)
{
	return copy_path(settings->spec.profile.file, value, error);
}

PARSER(parse_config)
{
	return copy_path(settings->config, value, error);
}

PARSER(parse_view)
{
	settings->names_view = true;
	return view_parse(span_of(value), &settings->spec.view, error);
}

PARSER(parse_grouping)
{
	return grouping_parse(span_of(value), &settings->spec.grouping, error);
}

PARSER(parse_tree)
{
	(void)value;
	return parse_grouping(settings, "tree", error);
}

int option_keep_text(struct placed_text *kept, const char *place, const char *value,
		     struct error *error)
{
	if (!value[0])
		return error_set(error, "no column is named; see --list-columns");
	span_copy(span_of(place), kept->place, sizeof kept->place);
	return copy_value(kept->text, sizeof kept->text, value, error);
}

/* On the command line the lists add up, as with ps -o. */
PARSER(parse_columns)
{
	struct placed_text *columns = &settings->unbound.columns;
	char joined[sizeof columns->text + 1];

	if (settings->is_repeat && value[0])
		value = string_printf(joined, sizeof joined, "%s,%s", columns->text,
				      value + (value[0] == '+'));
	return option_keep_text(columns, settings->place, value, error);
}

PARSER(parse_sort)
{
	return option_keep_text(&settings->unbound.sort, settings->place, value, error);
}

PARSER(parse_memory_unit)
{
	if (!quantity_parse_memory_unit(span_of(value), &settings->spec.memory_unit))
		return error_set(error, "'%.80s' is not a unit; use k, m, g, t, p or auto", value);
	settings->report.summary_unit = settings->spec.memory_unit;
	return 0;
}

/* On the command line the lists add up, as in perf; there they replace a saved one. */
PARSER(parse_events)
{
	char *events = settings->spec.events;
	const size_t kept = settings->names_events ? strlen(events) + 1 : 0;

	if (strlen(value) == 1 &&
	    quantity_parse_memory_unit(span_of(value), &settings->spec.memory_unit)) {
		settings->report.row_unit = settings->spec.memory_unit;
		return 0;
	}
	if (!value[0] || kept + strlen(value) >= sizeof settings->spec.events)
		return error_set(error, value[0] ? "the list is too long"
						 : "no event is named; see --list-events");
	if (kept)
		events[kept - 1] = ',';
	settings->names_events = !settings->place[0];
	span_copy(span_of(settings->place), settings->events_place, sizeof settings->events_place);
	return copy_value(events + kept, sizeof settings->spec.events - kept, value, error);
}

#define REQUEST(name, kind)               \
	PARSER(name)                      \
	{                                 \
		(void)value;              \
		(void)error;              \
		settings->request = kind; \
		return 0;                 \
	}

REQUEST(ask_help, REQUEST_HELP)
REQUEST(ask_version, REQUEST_VERSION)
REQUEST(ask_columns, REQUEST_COLUMNS)
REQUEST(ask_events, REQUEST_EVENTS)
REQUEST(ask_check, REQUEST_CHECK)

#define ONCE OPTION_COMMAND_LINE_ONLY
#define SINGLE OPTION_NO_REPEAT
#define SHAPE (OPTION_NOT_FOR_BATCH | OPTION_SAVED)
#define FIELD(member) NULL, offsetof(struct settings, member)

/* clang-format off */
static const struct option options[] = {
	{ "delay", "d", "TIME", OPTION_SAVED, parse_delay, 0, "Refresh interval: 0.5, 500ms, 2s, 1m (default 1)" },
	{ "iterations", "n", "N", ONCE, parse_iterations, 0, "Stop after N reports" },
	{ "batch", "b", NULL, ONCE, parse_batch, 0, "Print instead of drawing, as into a pipe" },
	{ "format", "f", "FORMAT", ONCE, parse_format, 0, "Print as text, csv, json, prometheus, top or folded" },
	{ "output", "", "FILE", ONCE, parse_output, 0, "Write the reports there; implies -b" },
	{ "summary", "", "FILE", ONCE, parse_summary, 0, "With -- COMMAND: its closing summary, as JSON" },
	{ "timeout", "", "TIME", 0, parse_timeout, 0, "A report's wait for slow reads (default 5)" },
	{ "record", "", "FILE", ONCE, parse_record, 0, "Append the samples to FILE, DIR/ or -" },
	{ "record-age", "", "TIME", 0, parse_record_age, 0, "Delete older recordings in DIR/ (default 28d)" },
	{ "record-size", "", "SIZE", 0, parse_record_size, 0, "Keep those in DIR/ within SIZE (default 4G)" },
	{ "replay", "", "FILE", ONCE, parse_replay, 0, "Show a recording: FILE, DIR or -; may repeat" },
	{ "begin", "", "TIME", ONCE, parse_begin, 0, "Replay from 03:00, Dec 24 03:00, 10m ago" },
	{ "end", "", "TIME", ONCE, parse_end, 0, "Replay until then; +10m counts from --begin" },
	{ "pid", "p", "LIST", ONCE, selection_parse_pids, 0, "Only these processes" },
	{ "user", "uU", "LIST", SHAPE, selection_parse_user, 0, "Only these users'; !USER for everyone else's" },
	{ "job", "j", "LIST", ONCE, selection_parse_jobs, 0, "Only these jobs or steps: 4711,1_7,42.0; or stray" },
	{ "cgroup", "G", "PATH", OPTION_NOT_FOR_BATCH | SINGLE, selection_parse_cgroup, 0, "Only those in this cgroup or below it" },
	{ "filter", "F", "TEXT", SHAPE | SINGLE, selection_parse_filter, 0, "Only those with TEXT in name or command line" },
	{ "hide-idle", "i", NULL, SHAPE, FIELD(spec.selection.hides_idle), "Leave out tasks that did not run" },
	{ "hide-kernel", "K", NULL, SHAPE, FIELD(spec.selection.hides_kernel_threads), "Leave out kernel threads" },
	{ "threads", "H", NULL, SHAPE, FIELD(spec.shows_threads), "A row for each thread" },
	{ "view", "", "VIEW", SHAPE, parse_view, 0,
	  "processes, memory, io, counters, jobs, cpus, hosts, profile, devices; or maps, files with -p" },
	{ "group", "", "BY", SHAPE, parse_grouping, 0,
	  "none, tree, subtree, job, step, user, name, cgroup, host; for CPUs socket, node; for a profile binary, thread, process" },
	{ "tree", "t", NULL, ONCE, parse_tree, 0, "The same as --group tree" },
	{ "columns", "", "LIST", SHAPE, parse_columns, 0, "Exactly these columns; +LIST adds to the view's" },
	{ "sort", "o", "COLUMN", SHAPE, parse_sort, 0, "+COLUMN for high to low, -COLUMN for low to high" },
	{ "rows", "", "N", OPTION_NOT_FOR_BATCH, parse_rows, 0, "At most N rows" },
	{ "command-line", "c", NULL, SHAPE, FIELD(spec.shows_command_line), "Command lines in place of names" },
	{ "per-cpu", "1", NULL, OPTION_NOT_FOR_BATCH, FIELD(spec.shows_each_cpu), "Each CPU's figures above the table" },
	{ "width", "w", "[N]", OPTION_VALUE_IS_OPTIONAL | OPTION_NOT_FOR_BATCH, parse_width, 0, "Cut lines at N cells" },
	{ "memory-unit", "E", "UNIT", OPTION_NOT_FOR_BATCH, parse_memory_unit, 0, "Show memory in k, m, g, t, p or auto" },
	{ "events", "e", "LIST", SHAPE, parse_events, 0, "Perf events or sets, in perf's syntax" },
	{ "cpu", "C", "LIST", ONCE, selection_parse_cpus, 0, "Count on these CPUs: 0,2-5" },
	{ "no-counters", "", NULL, 0, FIELD(has_no_counters), "Never open a perf event" },
	{ "no-panes", "", NULL, SHAPE | OPTION_INVERTED, FIELD(spec.shows_panes), "Give the whole screen to the table" },
	{ "readonly", "", NULL, 0, FIELD(is_readonly), "No signals and no renice" },
	{ "ascii", "", NULL, 0, FIELD(is_ascii), "Draw with ASCII only" },
	{ "no-color", "", NULL, 0, FIELD(has_no_color), "No colours, as with NO_COLOR" },
	{ "hosts", "", "LIST", ONCE, many_nodes_parse_hosts, 0, "These nodes, through ssh: n[01-16],gpu3 or @FILE" },
	{ "all-nodes", "A", NULL, ONCE, FIELD(nodes.are_of_job), "All nodes of the Slurm job in -j, through srun" },
	{ "ssh", "", "COMMAND", 0, many_nodes_parse_ssh, 0, "Reach them with this in place of ssh" },
	{ "remote-path", "", "PATH", 0, many_nodes_parse_path, 0, "Where proctop is on them" },
	{ "agent", "", NULL, ONCE, FIELD(nodes.is_agent), "Serve a viewer; --hosts starts this" },
	{ "root", "", "DIR", ONCE, parse_root, 0, "Read DIR/proc and DIR/sys" },
	{ "perf-data", "", "FILE", ONCE, parse_perf_data, 0,
	  "The profile of what perf record wrote: a file, a folder or -; -e chooses the event" },
	{ "config", "", "FILE", ONCE, parse_config, 0, "Use this config file, in batch too" },
	{ "list-columns", "", NULL, ONCE, ask_columns, 0, "List the columns" },
	{ "list-events", "", NULL, ONCE, ask_events, 0, "List the events that open here" },
	{ "check", "", NULL, ONCE, ask_check, 0, "What this user can see here, and why not the rest" },
	{ "help", "h", NULL, ONCE, ask_help, 0, "Show this help" },
	{ "version", "V", NULL, ONCE, ask_version, 0, "Show the version" },
};
/* clang-format on */

const struct option *option_at(size_t index)
{
	return index < ARRAY_SIZE(options) ? &options[index] : NULL;
}

const struct option *option_by_letter(char letter)
{
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (strchr(options[i].letters, letter))
			return &options[i];
	return NULL;
}

int option_by_name(struct span name, const char *prefix, const struct option **option,
		   struct error *error)
{
	char typed[128];
	char offered[64];
	struct nearest nearest = { .typed = span_of(string_printf(typed, sizeof typed, "%s%.*s",
								  prefix, SPAN_ARG(name))) };

	for (*option = options; *option < options + ARRAY_SIZE(options); (*option)++) {
		if (span_is_any_case(name, (*option)->name))
			return 0;
		nearest_offer(&nearest, string_printf(offered, sizeof offered, "%s%s", prefix,
						      (*option)->name));
	}
	return nearest_error(&nearest, "option", "see proctop --help", error);
}

static int parse_switch(const char *value, bool *is_on, struct error *error)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		*is_on = i % 2;
		if (span_is_any_case(span_of(value), words[i]))
			return 0;
	}
	return error_set(error, "'%.80s' is neither yes nor no", value);
}

int option_apply(const struct option *option, struct settings *settings, const char *value,
		 struct error *error)
{
	const uint64_t bit = UINT64_C(1) << (option - options);
	bool is_on = true;

	_Static_assert(ARRAY_SIZE(options) <= 64, "options_given has a bit for each");
	settings->is_repeat = !settings->place[0] && settings->options_given & bit;
	settings->options_given |= settings->place[0] ? 0 : bit;
	if (settings->is_repeat && option->flags & OPTION_NO_REPEAT)
		return error_set(error, "it takes one value, and is given twice; leave one out");
	if (option->parse)
		return option->parse(settings, value, error);
	if (value && parse_switch(value, &is_on, error) < 0)
		return -EINVAL;
	is_on ^= (option->flags & OPTION_INVERTED) != 0;
	memcpy((char *)settings + option->offset, &is_on, sizeof is_on);
	return 0;
}
