#include "proctop/report/report.h"

#include <errno.h>
#include <math.h>

#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/replace.h"
#include "proctop/query/jobs.h"
#include "proctop/report/pace.h"
#include "writers.h"

static const struct {
	const char *name;
	void (*write)(const struct report *report);
} formats[] = {
	[FORMAT_TEXT] = { "text", text_write },
	[FORMAT_CSV] = { "csv", csv_write },
	[FORMAT_JSON] = { "json", json_write },
	[FORMAT_FOLDED] = { "folded", folded_write },
	[FORMAT_PROMETHEUS] = { "prometheus", prometheus_write },
	[FORMAT_TOP] = { "top", top_write },
};

int format_parse(struct span name, enum format *format, struct error *error)
{
	struct choice choice = { .nearest.typed = name };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (choice_offer(&choice, formats[i].name)) {
			*format = (enum format)i;
			return 0;
		}
	}
	return choice_error(&choice, "format", error);
}

void report_write(const struct query *query, const struct report_options *options, bool is_first,
		  struct buffer *out)
{
	const struct report report = { query,
				       MIN(query->table.rows.count, options->row_limit),
				       options->width,
				       is_first,
				       out,
				       options };

	formats[options->format].write(&report);
}

struct printer {
	struct sink sink;
	const struct report_options *options;
	struct buffer out;
	bool has_found_job;
	uint64_t warned;
	struct error refusal; /* of the replaced path */
	char absence[200];    /* of the selected jobs, in every report so far */
};

/* A recording may come to the job later, and other nodes may answer late. */
static int look_for_jobs(struct printer *printer, const struct query *query)
{
	printer->has_found_job = printer->has_found_job || !jobs_are_all_absent(query);
	if (printer->has_found_job ||
	    !jobs_describe_absent(query, printer->absence, sizeof printer->absence))
		printer->absence[0] = '\0';
	return printer->absence[0] && !query->frame.is_past && !query->now->hosts ? -ESRCH : 0;
}

static int print(struct sink *sink, const struct query *query, bool is_first)
{
	struct printer *printer = CONTAINER_OF(sink, struct printer, sink);
	const char *replaced_path = printer->options->replaced_path;

	buffer_clear(&printer->out);
	profile_write_warnings(query, printer->options->format, &printer->warned);
	report_write(query, printer->options, is_first || replaced_path, &printer->out);
	if (printer->out.failed)
		return -ENOMEM;

	const int result = replaced_path ? file_publish(replaced_path, buffer_span(&printer->out),
							&printer->refusal)
					 : file_write(sink->fd, buffer_span(&printer->out));
	return result < 0 ? result : look_for_jobs(printer, query);
}

static int print_once(struct printer *printer, const struct query *query, struct error *error)
{
	const int result = print(&printer->sink, query, true);

	if (result == 0 || result == -EPIPE)
		return 0;
	error_set(error, "cannot write the report: %s", error_name(result));
	return result;
}

int report_run(struct query *query, struct source *source, const struct report_options *options,
	       int fd, struct error *error)
{
	struct printer printer = { .sink = { .take = print,
					     .fd = options->replaced_path ? -1 : fd },
				   .options = options };
	const int result = query->spec->profile.file[0]
				   ? print_once(&printer, query, error)
				   : pace_run(query, source, options, &printer.sink, error);

	buffer_free(&printer.out);
	if (printer.refusal.text[0])
		error_set(error, "cannot write the report to %s: %s", options->replaced_path,
			  printer.refusal.text);
	if (printer.absence[0] && (result == 0 || result == -ESRCH))
		return error_set(error, "%s", printer.absence);
	return result;
}

void write_time(struct buffer *out, int64_t wall_ns)
{
	const time_t whole = wall_ns / NS_PER_S;
	struct tm utc;

	gmtime_r(&whole, &utc);
	buffer_printf(out, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", utc.tm_year + 1900,
		      utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec,
		      (int)(wall_ns % NS_PER_S / NS_PER_MS));
}

void write_number(struct buffer *out, double number, enum unit unit)
{
	const bool is_size = unit == UNIT_MEMORY || unit == UNIT_BYTES;

	if (fabs(number) < 1e-9) /* it would round to "-0" */
		number = 0;
	if (is_size || (number == floor(number) && fabs(number) < 1e18)) {
		buffer_printf(out, "%.0f", number);
		return;
	}
	/* What is tiny is still not 0. */
	buffer_printf(out, "%.*f", fabs(number) < 0.001 ? 9 : fabs(number) < 1 ? 6 : 3, number);

	struct span digits = buffer_span(out);
	while (!out->failed && span_strip_suffix(&digits, "0"))
		continue;
	span_strip_suffix(&digits, ".");
	out->length = digits.length;
}
