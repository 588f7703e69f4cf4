/* What an account says, and in which order. A section or a chart is one row here. */
#include <stdlib.h>
#include <time.h>

#include "document.h"
#include "proctop/base/clock.h"
#include "proctop/base/timestamp.h"

enum {
	FINDINGS_SHOWN = 30
};

/* clang-format off */
static const struct chart charts[] = {
	{ "CPUs", .lines = { { SERIES_CPUS, LINE_MEAN }, { SERIES_CPU_WAIT, LINE_MEAN },
		{ SERIES_NODE_CPUS_BUSY, LINE_MEAN }, { SERIES_CPU_ALLOC, LINE_LIMIT },
		{ SERIES_NODE_CPUS, LINE_LIMIT } } },
	{ "Memory", .lines = { { SERIES_PSS, LINE_PEAK }, { SERIES_RSS, LINE_PEAK },
		{ SERIES_MEM_CHARGED, LINE_PEAK }, { SERIES_MEM_USED, LINE_PEAK },
		{ SERIES_SWAP_USED, LINE_PEAK }, { SERIES_MEM_LIMIT, LINE_LIMIT },
		{ SERIES_MEM_TOTAL, LINE_LIMIT } } },
	{ "GPUs", .lines = { { SERIES_GPUS_BUSY, LINE_MEAN }, { SERIES_GPU_ALLOC, LINE_LIMIT } } },
	{ "GPU memory", .lines = { { SERIES_GPU_MEM, LINE_PEAK } } },
	{ "I/O", .lines = { { SERIES_READ, LINE_MEAN }, { SERIES_WRITE, LINE_MEAN },
		{ SERIES_DISK_READ, LINE_MEAN }, { SERIES_DISK_WRITE, LINE_MEAN } } },
	{ "Disks", .lines = { { SERIES_NODE_DISK_READ, LINE_MEAN },
		{ SERIES_NODE_DISK_WRITE, LINE_MEAN } } },
	{ "Network", .lines = { { SERIES_NET_IN, LINE_MEAN }, { SERIES_NET_OUT, LINE_MEAN },
		{ SERIES_TCP_IN, LINE_MEAN }, { SERIES_TCP_OUT, LINE_MEAN } } },
};
/* clang-format on */

bool series_is_limit(enum series_id id)
{
	for (size_t i = 0; i < ARRAY_SIZE(charts); i++)
		for (const struct chart_line *line = charts[i].lines; line->style; line++)
			if (line->id == id)
				return line->style == LINE_LIMIT;
	return false;
}

void document_axis(const struct account_result *result, int64_t *from_ns, int64_t *to_ns)
{
	const struct time_series *memory = &result->series[SERIES_RSS];

	/* A job may have run for days before the first sample. */
	*from_ns = memory->bin_count ? CLAMP(memory->origin_ns, result->begin_ns, result->end_ns)
				     : result->begin_ns;
	*to_ns = MAX(result->end_ns, *from_ns + 1);
}

/* A chart with nothing to draw becomes one sentence. */
static void write_chart(struct document *document, const struct chart *whole)
{
	const struct account_result *result = document->result;
	struct chart chart = { .title = whole->title };
	struct value absence = value_missing(STATUS_NONE);
	size_t count = 0;
	bool has_use = false;
	char text[80];

	for (const struct chart_line *line = whole->lines; line->style; line++) {
		const struct value peak = series_peak(&result->series[line->id]);

		if (peak.number > 0)
			chart.lines[count++] = *line;
		if (line->style == LINE_LIMIT)
			continue;
		has_use |= peak.number > 0;
		absence = peak.status < absence.status ? peak : absence;
	}
	if (has_use)
		document->ops->chart(document, &chart);
	else if (absence.status != STATUS_NONE)
		document->ops->paragraph(
			document,
			string_printf(text, sizeof text, "%s: %s.", whole->title,
				      value_is_known(absence)
					      ? "none was seen"
					      : figure_text(result, absence, UNIT_COUNT).text),
			true);
}

static void write_charts(struct document *document)
{
	for (size_t i = 0; i < ARRAY_SIZE(charts); i++)
		write_chart(document, &charts[i]);
}

static void write_findings(struct document *document)
{
	const size_t count = document->result->findings.count;
	char text[80];

	if (count)
		document->ops->findings(document, MIN(count, FINDINGS_SHOWN));
	else
		document->ops->paragraph(document, "None.", true);
	if (count > FINDINGS_SHOWN)
		document->ops->paragraph(document,
					 string_printf(text, sizeof text,
						       "A JSON report has %zu more.",
						       count - FINDINGS_SHOWN),
					 true);
}

static void write_flames(struct document *document)
{
	document->ops->flames(document);
}

static void write_fit(struct document *document)
{
	const struct fit *fit = &document->result->fit;
	char text[sizeof fit->no_advice + 16];

	if (fit->no_advice[0])
		document->ops->paragraph(
			document,
			string_printf(text, sizeof text, "No advice: %s.", fit->no_advice), false);
	else
		document->ops->code(document, fit->line);
	if (fit->remarks[0])
		document->ops->paragraph(document, fit->remarks, true);
}

static void write_profile_notes(struct document *document)
{
	const struct notes *notes = &document->result->profile->notes;
	char text[sizeof notes->lines[0] + 1];

	for (size_t i = 0; i < notes->count; i++)
		document->ops->paragraph(
			document, string_printf(text, sizeof text, "%s.", notes->lines[i]), true);
}

static void write_notes(struct document *document)
{
	const struct account_result *result = document->result;
	char text[400] = "";

	for (size_t i = 0; i < result->note_count; i++)
		document->ops->paragraph(document, result->notes[i], true);
	if (result->profile)
		write_profile_notes(document);
	if (result->interval_s > 0)
		string_printf(text, sizeof text, "Samples were up to %s apart. ",
			      units_duration(result->interval_s).text);
	string_append(
		text, sizeof text,
		"A figure with + is at least that much. PSS divides each shared page among its "
		"sharers, and RSS counts it for each. Written by " PACKAGE_STRING ".");
	document->ops->paragraph(document, text, true);
}

#define CONDITION(name) static bool name(const struct account_result *result, int argument)

CONDITION(is_run)
{
	(void)argument;
	return result->ending.kind != ENDING_NONE;
}

CONDITION(is_period)
{
	return !is_run(result, argument);
}

CONDITION(has_samples)
{
	(void)argument;
	return result->series[SERIES_RSS].bin_count > 0;
}

CONDITION(has_time_shares)
{
	return has_samples(result, argument) && result->time_status != STATUS_NONE;
}

CONDITION(has_rows)
{
	return result->tallies[argument].rows.count > 0;
}

CONDITION(has_rows_of_period)
{
	return is_period(result, argument) && has_rows(result, argument);
}

CONDITION(has_profile)
{
	(void)argument;
	return result->profile != NULL;
}

CONDITION(has_flames)
{
	return has_profile(result, argument) && result->profile->flames.count > 0;
}

CONDITION(has_nodes)
{
	(void)argument;
	return result->node_count > 1;
}

CONDITION(has_ranks)
{
	return is_run(result, argument) && result->tallies[TALLY_RANKS].rows.count > 1;
}

CONDITION(may_have_deaths)
{
	return result->died_count || is_period(result, argument);
}

/* clang-format off */
static const struct account_section sections[] = {
	{ NULL, "Requested and used", is_run, sheet_of_resources, 0, 8, NULL },
	{ NULL, "Next time", is_run, .write = write_fit },
	{ NULL, "Totals", NULL, sheet_of_totals, 0, 1, NULL },
	{ NULL, "Over time", has_samples, .write = write_charts },
	{ NULL, "Findings", has_samples, .write = write_findings },
	{ "time_shares", "Where its time went", has_time_shares, sheet_of_time_shares, 0, WAIT_KIND_COUNT, NULL },
	{ "functions", "Hottest functions", has_profile, sheet_of_functions, 0, 20, NULL },
	{ NULL, "Calls", has_flames, .write = write_flames },
	{ "peaks", "Peaks", is_period, sheet_of_peaks, 0, SERIES_COUNT, NULL },
	{ "users", "By user", has_rows_of_period, sheet_of_tally, TALLY_USERS, 30, NULL },
	{ "jobs", "By job", has_rows_of_period, sheet_of_tally, TALLY_JOBS, 30, NULL },
	{ "programs", "Largest programs", has_rows, sheet_of_tally, TALLY_PROGRAMS, 20, NULL },
	{ "nodes", "Nodes", has_nodes, sheet_of_tally, TALLY_NODES, 64, NULL },
	{ "ranks", "Ranks", has_ranks, sheet_of_tally, TALLY_RANKS, 64, NULL },
	{ "ended", "What died", may_have_deaths, sheet_of_ended, 0, 30, NULL },
	{ NULL, "Notes", NULL, .write = write_notes },
};
/* clang-format on */

const struct account_section *section_at(size_t index)
{
	return index < ARRAY_SIZE(sections) ? &sections[index] : NULL;
}

static void write_table(struct document *document, const struct account_section *section)
{
	struct sheet sheet = { document->result, .row_limit = section->rows_shown };
	char text[200] = "";

	section->fill(&sheet, section->argument);
	document->out->failed |= sheet.has_failed;
	if (sheet.cells.count && !sheet.has_failed)
		document->ops->table(document, &sheet);
	if (sheet.left_out)
		string_printf(text, sizeof text, "%zu more are not shown. ", sheet.left_out);
	string_append(text, sizeof text, "%s", sheet.remark ? sheet.remark : "");
	if (text[0])
		document->ops->paragraph(document, text, true);
	free(sheet.cells.items);
}

static void describe_period(const struct account_result *result, char *out, size_t size)
{
	const time_t end = result->end_ns / NS_PER_S;
	struct tm local;

	localtime_r(&end, &local);
	string_printf(out, size, "%s%s", result->user ? result->user : "", result->user ? " " : "");
	if (result->subject != ACCOUNT_OF_NODE && result->hosts[0])
		string_append(out, size, "on %s, ", result->hosts);
	string_append(out, size, "%s to %s %s (%s)",
		      timestamp_label(result->begin_ns, TIMESTAMP_IN_FULL).text,
		      moment_text(result, result->end_ns).text, local.tm_zone,
		      run_time_label(result->elapsed, result->spec).text);
}

void document_write(struct document *document)
{
	char subtitle[400];

	describe_period(document->result, subtitle, sizeof subtitle);
	document->ops->begin(document, subtitle);
	for (const struct account_section *section = sections;
	     section < sections + ARRAY_SIZE(sections); section++) {
		if (section->is_shown && !section->is_shown(document->result, section->argument))
			continue;
		document->ops->heading(document, section->title);
		if (section->write)
			section->write(document);
		else
			write_table(document, section);
	}
	document->ops->end(document);
}
