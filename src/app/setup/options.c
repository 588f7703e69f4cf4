#include "options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/clock.h"
#include "proctop/base/quantity.h"
#include "proctop/base/timestamp.h"

enum {
	WIDE_OUTPUT = 512,
	LEAST_RECORD_SIZE = 16384,
	LEAST_SIZE_WITHOUT_UNIT = 1000000,
};

#define PARSER(name) \
	static int name(struct settings *settings, const char *value, struct error *error)
#define STORER(name) \
	static int name(void *field, size_t size, const char *value, struct error *error)

static int copy_value(char *out, size_t size, const char *value, struct error *error)
{
	if (!span_copy(span_of(value), out, size))
		return error_set(error, "the value is longer than %zu bytes", size - 1);
	return 0;
}

char *expand_tilde(const char *path, char *out, size_t size)
{
	const char *home = getenv("HOME");
	const bool is_in_home = home && strncmp(path, "~/", 2) == 0;

	return string_printf(out, size, "%s%s", is_in_home ? home : "", path + is_in_home);
}

static int parse_count(const char *value, uint64_t least, uint64_t most, uint64_t *count,
		       struct error *error)
{
	if (!span_to_u64(span_trim_typed(span_of(value)), count) || *count < least || *count > most)
		return error_set(error, "'%.80s' is not a whole number from %llu to %llu", value,
				 (unsigned long long)least, (unsigned long long)most);
	return 0;
}

STORER(store_path)
{
	char path[PATH_MAX + 1];

	if (!value[0])
		return error_set(error, "the path is empty");
	return copy_value(field, size, expand_tilde(value, path, sizeof path), error);
}

/* Which moment it means is known only once the recording is open. */
STORER(store_time)
{
	const struct timestamp_context any = { .now_ns = clock_read_ns(CLOCK_REALTIME) };
	struct when when;

	if (timestamp_parse_with_zone(span_of(value), &any, &when, error) < 0)
		return -EINVAL;
	return copy_value(field, size, value, error);
}

STORER(store_line)
{
	const struct span text = span_trim(span_of(value));

	if (!text.length || span_has(text, '\n') || !span_copy(text, field, size))
		return error_set(error, "give one line of 1 to %zu bytes", size - 1);
	return 0;
}

STORER(store_remote_path)
{
	if (value[0] == '-')
		return error_set(error,
				 "'%.80s' starts with '-'; give the path of proctop on the nodes",
				 value);
	return store_line(field, size, value, error);
}

PARSER(parse_delay)
{
	settings->names_delay |= !settings->place[0];
	return spec_parse_delay(span_of(value), &settings->spec.delay_ns, error);
}

PARSER(parse_every)
{
	if (quantity_parse_duration(span_of(value), &settings->report.every_ns, error) < 0)
		return -EINVAL;
	return settings->report.every_ns
		       ? 0
		       : error_set(error, "a period of 0 is too short; use one such as 10m");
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

PARSER(parse_format)
{
	settings->names_format = true;
	return format_parse(span_of(value), &settings->report.format, error);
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

/* A typed 50000 may mean megabytes, as in Slurm. In a config file it is bytes. */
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

	if (store_path(expanded, sizeof expanded, value, error) < 0)
		return -EINVAL;

	char *path = strdup(expanded);
	if (path && ARRAY_PUSH(&settings->replays, path))
		return 0;
	free(path);
	return error_set(error, "out of memory");
}

PARSER(parse_report)
{
	if (settings->report_count == REPORT_FILE_LIMIT)
		return error_set(error, "it takes at most %d files", REPORT_FILE_LIMIT);
	return store_path(settings->report_paths[settings->report_count++], PATH_MAX, value, error);
}

PARSER(parse_view)
{
	settings->names_view = true;
	return view_parse(span_of(value), &settings->spec.view, error);
}

static void describe_views(struct buffer *out)
{
	for (enum view_id id = 0; id < VIEW_COUNT; id++)
		if (!view_of(id)->needs_process)
			buffer_printf(out, "%s%s", id ? ", " : "", view_of(id)->name);

	const char *lead = "; or ";
	for (enum view_id id = 0; id < VIEW_COUNT; id++) {
		if (view_of(id)->needs_process) {
			buffer_printf(out, "%s%s", lead, view_of(id)->name);
			lead = ", ";
		}
	}
	buffer_add(out, " with -p");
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

/* On the command line all must hold, and they replace a saved one. */
PARSER(parse_where)
{
	struct placed_text *where = &settings->where;
	const bool adds = settings->is_repeat && where->text[0] && value[0];
	char joined[sizeof where->text + 1];
	const size_t kept =
		adds ? strlen(string_printf(joined, sizeof joined, "%s; ", where->text)) : 0;

	utf8_clean(span_of(value), joined + kept, sizeof joined - kept);
	span_copy(span_of(settings->place), where->place, sizeof where->place);
	settings->where_view = VIEW_COUNT;
	return copy_value(where->text, CONDITIONS_SIZE, joined, error);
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

/* A file is read later, and once: it may be a pipe. */
PARSER(parse_hosts)
{
	struct node_settings *nodes = &settings->nodes;

	if (nodes->list_count == ARRAY_SIZE(nodes->lists))
		return error_set(error, "given too often; join the lists with commas");
	nodes->lists[nodes->list_count++] = value;
	return 0;
}

#define ONCE OPTION_COMMAND_LINE_ONLY
#define SINGLE OPTION_NO_REPEAT
#define SHAPE (OPTION_NOT_FOR_BATCH | OPTION_SAVED)
#define PRINTS (ONCE | OPTION_NO_SCREEN | OPTION_ASKS_FOR_REPORTS)
#define SWITCH(member) .offset = offsetof(struct settings, member)
#define STORE(how, member) \
	SWITCH(member), .store = (how), .size = sizeof((struct settings *)0)->member

/* clang-format off */
static const struct option options[] = {
	{ "delay", "d", "TIME", OPTION_SAVED, "Refresh interval: 0.5, 500ms, 2s, 1m (default 1)",
	  .parse = parse_delay, .heading = "Pace and output" },
	{ "iterations", "n", "N", ONCE, "Stop after N reports", .parse = parse_iterations },
	{ "batch", "b", NULL, PRINTS, "Print reports; the default into a pipe or file", .offset = 0 },
	{ "format", "f", "FORMAT", PRINTS, "Print as text, csv, json, prometheus, top or folded", .parse = parse_format },
	{ "output", "", "FILE", PRINTS, "Write the reports to FILE; implies -b", STORE(store_path, output) },
	{ "summary", "", "FILE", ONCE, "With -- COMMAND: its closing summary, as JSON", STORE(store_path, summary) },
	{ "report", "", "FILE", ONCE | OPTION_NO_SCREEN, "One account of the whole run: FILE.html, FILE.json, text or -; may repeat", .parse = parse_report },
	{ "job-reports", "", "DIR", 0, "Where -j finds the report of a job that has ended", STORE(store_path, job_reports) },
	{ "timeout", "", "TIME", 0, "How long a report waits for slow reads (default 5)", .parse = parse_timeout },
	{ "record", "", "FILE", ONCE | OPTION_NO_SCREEN, "Append the samples to FILE, DIR/ or -",
	  STORE(store_path, record), .heading = "Recording and replay" },
	{ "record-age", "", "TIME", 0, "Delete older recordings in DIR/ (default 28d)", .parse = parse_record_age },
	{ "record-size", "", "SIZE", 0, "Keep those in DIR/ within SIZE (default 4G)", .parse = parse_record_size },
	{ "replay", "", "FILE", ONCE, "Show a recording: FILE, DIR or -; may repeat", .parse = parse_replay },
	{ "begin", "", "TIME", ONCE, "Replay from 03:00, Dec 24 03:00, 10m ago", STORE(store_time, begin) },
	{ "end", "", "TIME", ONCE, "Replay until then; +10m counts from --begin", STORE(store_time, end) },
	{ "every", "", "TIME", PRINTS, "Replay with one report for each such period", .parse = parse_every },
	{ "pid", "p", "LIST", ONCE, "Only these processes", .parse = selection_parse_pids, .heading = "Which tasks" },
	{ "user", "uU", "LIST", SHAPE, "Only these users'; !USER for everyone else's", .parse = selection_parse_user },
	{ "job", "j", "LIST", ONCE, "Only these jobs or steps: 4711,1_7,42.0; or stray", .parse = selection_parse_jobs },
	{ "cgroup", "G", "PATH", OPTION_NOT_FOR_BATCH | SINGLE, "Only those in this cgroup or below it", .parse = selection_parse_cgroup },
	{ "filter", "F", "TEXT", SHAPE | SINGLE, "Only those with TEXT, or a|b, in name or command", .parse = selection_parse_filter },
	{ "where", "", "CONDITION", SHAPE, "Only the rows that meet a condition: 'pss>1G', 'state=D or cpu>=50'", .parse = parse_where },
	{ "hide-idle", "i", NULL, SHAPE, "Leave out tasks that did not run", SWITCH(spec.selection.hides_idle) },
	{ "hide-kernel", "K", NULL, SHAPE, "Leave out kernel threads", SWITCH(spec.selection.hides_kernel_threads) },
	{ "threads", "H", NULL, SHAPE, "A row for each thread", SWITCH(spec.shows_threads), .heading = "The table" },
	{ "view", "", "VIEW", SHAPE, NULL, .parse = parse_view, .describe = describe_views },
	{ "group", "", "BY", SHAPE, "none, tree, subtree, job, step, user, name, cgroup, host, rank; for CPUs socket, node; for a profile binary, thread, process",
	  .parse = parse_grouping },
	{ "python", "", NULL, ONCE, "The profile of Python's functions", SWITCH(spec.profile.asks_python) },
	{ "tree", "t", NULL, ONCE, "The same as --group tree", .parse = parse_tree },
	{ "columns", "", "LIST", SHAPE, "Exactly these columns; +LIST adds to the view's", .parse = parse_columns },
	{ "sort", "o", "COLUMN", SHAPE, "+COLUMN for high to low, -COLUMN for low to high", .parse = parse_sort },
	{ "rows", "", "N", OPTION_NOT_FOR_BATCH, "At most N rows", .parse = parse_rows },
	{ "command-line", "c", NULL, SHAPE, "Command lines in place of names", SWITCH(spec.shows_command_line) },
	{ "per-cpu", "1", NULL, SHAPE, "Each CPU's figures above the table", SWITCH(spec.shows_each_cpu) },
	{ "width", "w", "[N]", OPTION_VALUE_IS_OPTIONAL | OPTION_NOT_FOR_BATCH, "Cut lines at N cells", .parse = parse_width },
	{ "memory-unit", "E", "UNIT", OPTION_NOT_FOR_BATCH, "Show memory in k, m, g, t, p or auto", .parse = parse_memory_unit },
	{ "events", "e", "LIST", SHAPE, "Perf events or sets, in perf's syntax", .parse = parse_events, .heading = "Counters" },
	{ "cpu", "C", "LIST", ONCE, "Count on these CPUs: 0,2-5", .parse = selection_parse_cpus },
	{ "no-counters", "", NULL, 0, "Never open a perf event", SWITCH(has_no_counters) },
	{ "no-panes", "", NULL, SHAPE | OPTION_INVERTED, "Give the whole screen to the table",
	  SWITCH(spec.shows_panes), .heading = "The screen" },
	{ "readonly", "", NULL, 0, "No signals, and no change to any process", SWITCH(is_readonly) },
	{ "ascii", "", NULL, 0, "Draw with ASCII only", SWITCH(is_ascii) },
	{ "no-color", "", NULL, 0, "No colours, as with NO_COLOR", SWITCH(has_no_color) },
	{ "hosts", "", "LIST", ONCE, "These nodes, through ssh: n[01-16],gpu3 or @FILE", .parse = parse_hosts, .heading = "Several nodes" },
	{ "all-nodes", "A", NULL, ONCE, "All nodes of the Slurm job in -j, through srun", SWITCH(nodes.are_of_job) },
	{ "ssh", "", "COMMAND", 0, "Reach the nodes with this in place of ssh", STORE(store_line, nodes.ssh) },
	{ "remote-path", "", "PATH", 0, "proctop's path on the nodes", STORE(store_remote_path, nodes.program) },
	{ "agent", "", NULL, ONCE, "Serve a viewer; --hosts starts this", SWITCH(nodes.is_agent) },
	{ "root", "", "DIR", ONCE, "Read DIR/proc and DIR/sys", STORE(store_path, root), .heading = "Other" },
	{ "perf-data", "", "FILE", ONCE, "The profile of what perf record wrote: a file, a folder or -; -e chooses the event",
	  STORE(store_path, spec.profile.file) },
	{ "config", "", "FILE", ONCE, "Use this config file, in batch too", STORE(store_path, config) },
	{ "list-columns", "", NULL, ONCE, "List the columns", .request = REQUEST_COLUMNS },
	{ "list-events", "", NULL, ONCE, "List the events that can be counted here", .request = REQUEST_EVENTS },
	{ "check", "", NULL, ONCE, "Say what this user can see here, and what is missing", .request = REQUEST_CHECK },
	{ "help", "h", NULL, ONCE, "Show this help", .request = REQUEST_HELP },
	{ "version", "V", NULL, ONCE, "Show the version", .request = REQUEST_VERSION },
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

static int set_switch(bool *field, bool is_inverted, const char *value, struct error *error)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (span_is_any_case(span_of(value), words[i])) {
			*field = i % 2 != is_inverted;
			return 0;
		}
	}
	return error_set(error, "'%.80s' is neither yes nor no", value);
}

int option_apply(const struct option *option, struct settings *settings, const char *value,
		 struct error *error)
{
	const uint64_t bit = UINT64_C(1) << (option - options);
	void *field = (char *)settings + option->offset;

	_Static_assert(ARRAY_SIZE(options) <= 64, "options_given has a bit for each");
	settings->is_repeat = !settings->place[0] && settings->options_given & bit;
	settings->options_given |= settings->place[0] ? 0 : bit;
	if (settings->is_repeat && option->flags & OPTION_NO_REPEAT)
		return error_set(error, "it takes one value, and is given twice; leave one out");
	settings->is_batch |= (option->flags & OPTION_NO_SCREEN) != 0;
	settings->asks_for_reports |= (option->flags & OPTION_ASKS_FOR_REPORTS) != 0;
	if (option->request)
		settings->request = option->request;
	if (option->parse)
		return option->parse(settings, value, error);
	if (option->store)
		return option->store(field, option->size, value, error);
	if (!option->offset)
		return 0;
	return set_switch(field, option->flags & OPTION_INVERTED, value ? value : "yes", error);
}
