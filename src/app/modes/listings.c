/* What --help, --version, --list-columns and --list-events print. */
#include <errno.h>
#include <unistd.h>

#include "app/setup/options.h"
#include "modes.h"
#include "proctop/base/file.h"
#include "proctop/perf/catalog.h"

enum {
	HELP_INDENT = 27,
	HELP_WIDTH = 79,
};

static void list_option(const struct option *option, struct buffer *out)
{
	struct buffer help = { 0 };
	char spelling[64] = "";

	if (option->heading)
		buffer_printf(out, "\n%s:\n", option->heading);
	if (option->describe)
		option->describe(&help);
	else
		buffer_add(&help, option->help);
	for (const char *letter = option->letters; *letter; letter++)
		string_append(spelling, sizeof spelling, "-%c, ", *letter);
	string_append(spelling, sizeof spelling, "%s--%s %s", spelling[0] ? "" : "    ",
		      option->name, option->value_name ? option->value_name : "");
	for (struct span rest = buffer_span(&help); rest.length; spelling[0] = '\0') {
		const struct span line = utf8_wrap(&rest, HELP_WIDTH - HELP_INDENT, CHARSET_ASCII);

		buffer_printf(out, "  %-*s%.*s\n", HELP_INDENT - 2, spelling, SPAN_ARG(line));
	}
	out->failed |= help.failed;
	buffer_free(&help);
}

static void list_options(struct buffer *out)
{
	buffer_add(out, "Usage: proctop [OPTION...] [-- COMMAND...]\n"
			"Shows processes with their CPU, memory, I/O and perf counters.\n"
			"With a command, runs it and sums up what it used.\n");
	for (size_t i = 0; option_at(i); i++)
		list_option(option_at(i), out);
	buffer_add(out, "\nOn screen, h lists the keys. The reference is man proctop.\n"
			"Exit status: 0; 1 for a failure; 2 for wrong options.\n"
			"With a command: its own, and 125 for a failure of proctop.\n");
}

static void list_columns(const struct catalog *catalog, struct buffer *out)
{
	const struct column *column;

	for (enum subject subject = 0; subject < SUBJECT_COUNT; subject++) {
		buffer_printf(out, "%s# %s\n", subject ? "\n" : "", subject_heading(subject));
		for (size_t i = 0; (column = catalog_column(catalog, subject, i)); i++)
			if (subject == SUBJECT_TASK || !(column->proc_files & PROC_FILE(FROM_PERF)))
				buffer_printf(out, "%-24s %-8s %s\n", column->name,
					      unit_name(column->unit), column->help);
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

int list_events(struct perf_host *perf, bool is_brief, struct buffer *out)
{
	struct event_listing listing = { { add_event }, out, is_brief };

	return catalog_list(perf, is_brief ? CATALOG_PMU : CATALOG_TRACEPOINT, &listing.visitor);
}

enum exit_status mode_answer_request(struct app *app)
{
	const struct settings *settings = app->settings;
	struct perf_host *perf = settings->has_no_counters ? NULL : app->perf;
	struct buffer out = { 0 };
	int result = 0;

	if (settings->request == REQUEST_HELP)
		list_options(&out);
	else if (settings->request == REQUEST_VERSION)
		buffer_add(&out, "proctop " PACKAGE_VERSION "\n");
	else if (settings->request == REQUEST_COLUMNS)
		list_columns(app->query.catalog, &out);
	else if (settings->request == REQUEST_CHECK)
		check_sources(settings->root[0] ? settings->root : NULL, perf, &out);
	else if (perf)
		result = list_events(perf, false, &out);
	if (settings->request == REQUEST_EVENTS && !out.length)
		buffer_add(&out, "# No event can be counted here; proctop --check says why.\n");
	if (result == 0)
		result = out.failed ? -ENOMEM : file_write(STDOUT_FILENO, buffer_span(&out));
	buffer_free(&out);
	if (result == 0 || result == -EPIPE)
		return EXIT_DONE;
	error_set(&app->error, "cannot write: %s", error_name(result));
	return EXIT_FAILED;
}
