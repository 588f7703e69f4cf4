/* An account as one JSON object. */
#include <stdlib.h>

#include "document.h"
#include "proctop/base/clock.h"
#include "report/gpu_json.h"
#include "report/json_object.h"

static void put_words(struct object *object, const char *key, const char *text)
{
	put_value(object, key,
		  text && text[0] ? (struct value){ .text = text } : value_missing(STATUS_NONE),
		  UNIT_TEXT);
}

static void write_rows(const struct sheet *sheet, struct buffer *out)
{
	buffer_add(out, "[");
	for (size_t row = 0; row < sheet_row_count(sheet); row++) {
		buffer_add(out, row ? ", " : "");

		struct object object = open_object(out);
		for (size_t i = 0; i < sheet->column_count; i++)
			put_value(&object, sheet->columns[i].name, sheet_cell(sheet, row, i)->value,
				  sheet->columns[i].unit);
		close_object(&object);
	}
	buffer_add(out, "]");
}

static void put_section(struct object *object, const struct account_result *result,
			const struct account_section *section)
{
	struct sheet sheet = { result, .row_limit = SIZE_MAX, .is_for_json = true };

	section->fill(&sheet, section->argument);
	object->out->failed |= sheet.has_failed;
	if (sheet.status) {
		put_value(object, section->name, value_missing(sheet.status), UNIT_TEXT);
	} else if (!sheet.has_failed) {
		put_key(object, section->name);
		write_rows(&sheet, object->out);
	}
	free(sheet.cells.items);
}

static void put_bins(struct object *object, const char *key, const struct time_series *series,
		     enum unit unit, bool are_peaks)
{
	put_key(object, key);
	for (size_t i = 0; i < series->bin_count; i++) {
		const struct series_bin *bin = &series->bins[i];

		buffer_add(object->out, i ? ", " : "[");
		if (bin->covered_s > 0)
			write_number(object->out, are_peaks ? bin->peak : bin->sum / bin->covered_s,
				     unit);
		else
			buffer_add(object->out, "null");
	}
	buffer_add(object->out, "]");
}

static void put_series(struct object *account, const struct account_result *result)
{
	put_key(account, "series");

	struct object all = open_object(account->out);
	for (enum series_id id = 0; id < SERIES_COUNT; id++) {
		const struct time_series *series = &result->series[id];
		const struct figure_label *label = series_label(id);

		if (!series->bin_count) {
			if (series_peak(series).status != STATUS_NONE)
				put_value(&all, label->name, series_peak(series), label->unit);
			continue;
		}
		put_key(&all, label->name);

		struct object one = open_object(all.out);
		put_time(&one, "begin", series->origin_ns);
		put_value(&one, "step", value_of(seconds(series->bin_ns)), UNIT_SECONDS);
		put_bins(&one, "mean", series, label->unit, false);
		put_bins(&one, "peak", series, label->unit, true);
		close_object(&one);
	}
	close_object(&all);
}

static struct value advised(const struct fit *fit, double number)
{
	if (fit->no_advice[0])
		return value_missing(STATUS_UNSUPPORTED);
	return number > 0 ? value_of(number) : value_missing(STATUS_NONE);
}

static void put_run(struct object *object, const struct account_result *result)
{
	const struct fit *fit = &result->fit;

	put_words(object, "job", result->job);
	put_words(object, "user", result->user);
	put_text(object, "ending", ending_kind_name(result->ending.kind));
	put_text(object, "ending_text", result->ending.headline);
	put_text(object, "cause", result->ending.cause);
	put_value(object, "exit_status", result->ending.exit_status, UNIT_INTEGER);
	put_value(object, "exit_signal", result->ending.exit_signal, UNIT_SIGNAL);
	put_value(object, "cpu_alloc", result->cpu_alloc, UNIT_COUNT);
	put_value(object, "mem_limit", result->mem_limit, UNIT_MEMORY);
	put_value(object, "time_limit", result->time_limit, UNIT_SECONDS);
	put_value(object, "fit_cpus", advised(fit, fit->cpus_per_task), UNIT_INTEGER);
	put_value(object, "fit_mem", advised(fit, fit->mem), UNIT_MEMORY);
	put_value(object, "fit_time", advised(fit, fit->time_s), UNIT_SECONDS);
	put_gpus(object, &result->gpus, fit->gpus);
	if (fit->no_advice[0])
		put_text(object, "no_advice", fit->no_advice);
	else
		put_text(object, "sbatch", fit->line);
}

static void put_totals(struct object *object, const struct account_result *result)
{
	put_value(object, "elapsed", result->elapsed, UNIT_SECONDS);
	for (enum flow flow = 0; flow < FLOW_COUNT; flow++)
		put_value(object, flow_label(flow)->name, result->flows[flow],
			  flow_label(flow)->unit);
	/* The kernel keeps these only for a command. */
	for (enum used used = USED_USER; result->verdict && used <= USED_MAJOR_FAULTS; used++)
		put_value(object, used_name(used), result->verdict->totals[used], UNIT_COUNT);
	put_value(object, "cpus_mean", result->cpus_mean, UNIT_RATIO);
	put_value(object, "cpus_peak", result->cpus_peak, UNIT_RATIO);
	put_value(object, "pss_peak", result->pss_peak, UNIT_MEMORY);
	put_value(object, "rss_peak", result->rss_peak, UNIT_MEMORY);
	put_value(object, "rss_largest", result->rss_largest, UNIT_MEMORY);
	put_value(object, "ended_count", result->ended_count, UNIT_INTEGER);
}

void account_json_write(const struct account_result *result, struct buffer *out)
{
	static const char *const subjects[] = { [ACCOUNT_OF_NODE] = "node",
						[ACCOUNT_OF_SELECTION] = "selection",
						[ACCOUNT_OF_JOB] = "job",
						[ACCOUNT_OF_COMMAND] = "command" };
	struct object object = open_object(out);
	const struct account_section *section;

	put_value(&object, "schema", value_of(JSON_SCHEMA), UNIT_INTEGER);
	put_text(&object, "of", subjects[result->subject]);
	put_text(&object, "title", result->title);
	put_time(&object, "begin", result->begin_ns);
	put_time(&object, "end", result->end_ns);
	put_value(&object, "interval", value_of(result->interval_s), UNIT_SECONDS);
	if (result->ending.kind != ENDING_NONE)
		put_run(&object, result);
	put_totals(&object, result);
	put_key(&object, "findings");
	report_findings_json(&result->findings, out);
	for (size_t i = 0; (section = section_at(i)); i++)
		if (section->name)
			put_section(&object, result, section);
	put_series(&object, result);
	put_key(&object, "notes");
	buffer_add(out, "[");
	for (size_t i = 0; i < result->note_count; i++) {
		buffer_add(out, i ? ", " : "");
		write_string(out, result->notes[i]);
	}
	for (size_t i = 0; result->profile && i < result->profile->notes.count; i++) {
		buffer_add(out, i || result->note_count ? ", " : "");
		write_string(out, result->profile->notes.lines[i]);
	}
	buffer_add(out, "]");
	close_object(&object);
	buffer_add(out, "\n");
}
