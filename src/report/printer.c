/* Sends each report to its descriptor or file, and its warnings to standard error. */
#include <errno.h>
#include <unistd.h>

#include "proctop/base/file.h"
#include "proctop/base/replace.h"
#include "proctop/query/jobs.h"
#include "proctop/query/notes.h"
#include "proctop/query/profile.h"
#include "proctop/report/pace.h"

struct printer {
	struct sink sink;
	const struct report_options *options;
	struct buffer out;
	bool has_found_job;
	uint64_t warned;
	struct error refusal; /* of the replaced path */
	char absence[200];    /* of the selected jobs, in every report so far */
};

static void warn(const char *text)
{
	error_say(STDERR_FILENO, "warning: %s", text);
}

/* A damaged file, and notes that have changed where the format has no room for them. */
static void write_warnings(const struct query *query, enum format format, uint64_t *last_hash)
{
	const struct profile *profile = query_profile(query);
	struct notes notes = { 0 };
	uint64_t hash = 0;

	if (query->spec->view == VIEW_PROFILE && format != FORMAT_TEXT && format != FORMAT_JSON)
		notes_collect(query, 0, 0, &notes);
	else if (profile && profile->damage.text[0])
		warn(profile->damage.text);
	for (size_t i = 0; i < notes.count; i++)
		hash = row_hash(notes.lines[i], hash);
	for (size_t i = 0; i < notes.count && hash != *last_hash; i++)
		warn(notes.lines[i]);
	*last_hash = hash;
}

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
	write_warnings(query, printer->options->format, &printer->warned);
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
