#include "listings.h"

#include <errno.h>
#include <string.h>

#include "app/setup/options.h"
#include "proctop/perf/catalog.h"

enum {
	HELP_INDENT = 27,
	HELP_WIDTH = 79,
};

static void list_option(const struct option *option, struct buffer *out)
{
	char spelling[64] = "";

	for (const char *letter = option->letters; *letter; letter++)
		string_append(spelling, sizeof spelling, "-%c, ", *letter);
	string_append(spelling, sizeof spelling, "%s--%s %s", spelling[0] ? "" : "    ",
		      option->name, option->value_name ? option->value_name : "");
	for (struct span rest = span_of(option->help); rest.length; spelling[0] = '\0') {
		const struct span line = utf8_wrap(&rest, HELP_WIDTH - HELP_INDENT, CHARSET_ASCII);

		buffer_printf(out, "  %-*s%.*s\n", HELP_INDENT - 2, spelling, SPAN_ARG(line));
	}
}

/* The heading of the part of the table that begins with this option. */
static void list_heading(const struct option *option, struct buffer *out)
{
	/* clang-format off */
	static const struct {
		const char *first;
		const char *heading;
	} parts[] = {
		{ "delay", "Pace and output" },
		{ "record", "Recording and replay" },
		{ "pid", "Which tasks" },
		{ "threads", "The table" },
		{ "events", "Counters" },
		{ "no-panes", "The screen" },
		{ "hosts", "Several nodes" },
		{ "root", "Other" },
	};
	/* clang-format on */

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strcmp(option->name, parts[i].first) == 0)
			buffer_printf(out, "\n%s:\n", parts[i].heading);
}

void list_options(struct buffer *out)
{
	buffer_add(out, "Usage: proctop [OPTION...] [-- COMMAND...]\n"
			"Shows processes with their CPU, memory, I/O and perf counters.\n"
			"With a command, runs it and sums up what it used.\n");
	for (size_t i = 0; option_at(i); i++) {
		list_heading(option_at(i), out);
		list_option(option_at(i), out);
	}
	buffer_add(out, "\nOn screen, h lists the keys. The reference is man proctop.\n"
			"Exit status: 0; 1 for a failure; 2 for a wrong call.\n"
			"With a command: its own, and 125 for a failure of proctop.\n");
}

static void list_column(const struct column *column, struct buffer *out)
{
	buffer_printf(out, "%-24s %-8s %s\n", column->name, unit_name(column->unit), column->help);
}

void list_columns(const struct catalog *catalog, struct buffer *out)
{
	static const char *const headings[] = {
		[SUBJECT_TASK] = "Processes, threads and groups; the counters also for CPUs",
		[SUBJECT_CPU] = "--view cpus",
		[SUBJECT_DEVICE] = "--view devices",
		[SUBJECT_MAPPING] = "--view maps",
		[SUBJECT_FILE] = "--view files",
		[SUBJECT_HOST] = "--view hosts",
		[SUBJECT_PROFILE_ENTRY] = "--view profile",
	};
	const struct column *column;

	for (enum subject subject = 0; subject < ARRAY_SIZE(headings); subject++) {
		buffer_printf(out, "%s# %s\n", subject ? "\n" : "", headings[subject]);
		for (size_t i = 0; (column = catalog_column(catalog, subject, i)); i++)
			if (subject == SUBJECT_TASK || !(column->proc_files & PROC_FILE(FROM_PERF)))
				list_column(column, out);
	}
}

struct event_listing {
	struct catalog_visitor visitor;
	struct buffer *out;
	bool is_brief;
};

static int add_event(struct catalog_visitor *visitor, const struct catalog_entry *entry)
{
	struct event_listing *listing = CONTAINER_OF(visitor, struct event_listing, visitor);
	const char *kind = catalog_kind_name(entry->kind);

	if (listing->is_brief)
		buffer_printf(listing->out, "%s\t%s%s%s\n", entry->name, kind,
			      entry->description[0] ? ": " : "", entry->description);
	else if (entry->description[0])
		buffer_printf(listing->out, "%-40s %-10s %s\n", entry->name, kind,
			      entry->description);
	else
		buffer_printf(listing->out, "%-40s %s\n", entry->name, kind);
	return listing->out->failed ? -ENOMEM : 0;
}

int list_events(struct perf_host *perf, struct buffer *out)
{
	struct event_listing listing = { { add_event }, out, false };

	return catalog_list(perf, CATALOG_TRACEPOINT, &listing.visitor);
}

int list_events_briefly(struct perf_host *perf, struct buffer *out)
{
	struct event_listing listing = { { add_event }, out, true };

	return catalog_list(perf, CATALOG_PMU, &listing.visitor);
}
