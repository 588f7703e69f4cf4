/* Sends each report to its descriptor or file, and its warnings to standard error. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "every.h"
#include "proctop/base/file.h"
#include "proctop/base/replace.h"
#include "proctop/base/safe_path.h"
#include "proctop/base/work_queue.h"
#include "proctop/query/jobs.h"
#include "proctop/query/notes.h"
#include "proctop/query/profile.h"
#include "proctop/report/batch_loop.h"

enum {
	/* Of reports that wait for a stalled reader while a recording goes on. */
	BACKLOG_LIMIT = 4 << 20
};

struct printer {
	struct sink sink;
	const struct report_options *options;
	int fd;
	struct buffer out;
	struct work_queue *queue; /* NULL without a recorder: the next sample can then wait */
	atomic_uint_fast64_t skipped_reports; /* since the last warning */
	bool has_found_job;
	uint64_t warned;
	struct error refusal; /* of the replaced path or the FIFO */
	char absence[512];    /* of the selected jobs, in every report so far */
};

static void warn(const char *text)
{
	error_say(STDERR_FILENO, "warning: %s", text);
}

/* Warns of a damaged file, and of changed notes where the format has no room for notes. */
static void write_warnings(const struct query *query, enum format format, uint64_t *last_hash)
{
	const struct profile *profile = query_profile(query);
	struct notes notes = { 0 };
	uint64_t hash = 0;

	if (spec_view(query->spec)->is_sampled && format != FORMAT_TEXT && format != FORMAT_JSON)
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
	return printer->absence[0] && !query->interval.is_past && !query->now->hosts ? -ESRCH : 0;
}

static int send_report(struct printer *printer, struct span report)
{
	const struct report_options *options = printer->options;

	if (options->replaced_path)
		return file_publish(options->replaced_path, report, &printer->refusal);
	if (options->fifo_path && printer->fd < 0)
		printer->fd = safe_path_open(options->fifo_path, SAFE_TO_WRITE, O_WRONLY,
					     &printer->refusal);
	return printer->fd < 0 ? printer->fd : file_write(printer->fd, report);
}

static void tell_skipped(struct printer *printer)
{
	const uint64_t count = atomic_exchange(&printer->skipped_reports, 0);

	if (count)
		error_say(STDERR_FILENO,
			  "warning: the output stalled, and lacks %" PRIu64
			  " report%s; the recording went on",
			  count, count == 1 ? "" : "s");
}

static int send_queued(void *printer, struct span report)
{
	const int result = send_report(printer, report);

	if (result == 0)
		tell_skipped(printer);
	/* As without a queue, a shortage costs this report and not the run. */
	return error_is_shortage(result) ? 0 : result;
}

static int queue_report(struct printer *printer, struct span report)
{
	const int failure = work_queue_failure(printer->queue);

	if (failure < 0)
		return failure;
	if (work_queue_backlog(printer->queue) < BACKLOG_LIMIT)
		return work_queue_add(printer->queue, report);
	printer->skipped_reports++;
	return 0;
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

	const int result =
		(printer->queue ? queue_report : send_report)(printer, buffer_span(&printer->out));
	return result < 0 ? result : look_for_jobs(printer, query);
}

static int conclude_writing(int result, struct error *error)
{
	if (result == 0 || result == -EPIPE)
		return 0;
	error_set(error, "cannot write the report: %s", error_name(result));
	return result;
}

static int print_all(struct printer *printer, struct query *query, struct source *source,
		     struct error *error)
{
	const struct report_options *options = printer->options;
	int result = options->recorder ? work_queue_open(send_queued, printer, &printer->queue) : 0;

	if (result < 0)
		return conclude_writing(result, error);
	result = (options->every_ns ? every_run : batch_loop_run)(query, source, options,
								  &printer->sink, error);

	const int sent = work_queue_close(printer->queue);
	if (sent == 0)
		tell_skipped(printer);
	return result < 0 ? result : conclude_writing(sent, error);
}

int report_run(struct query *query, struct source *source, const struct report_options *options,
	       int fd, struct error *error)
{
	struct printer printer = { .sink = { .take = print,
					     .fd = options->replaced_path ? -1 : fd,
					     /* Or a command would lack all that ends with it. */
					     .wants_last_sample =
						     query->spec->selection.ancestor &&
						     (spec_view(query->spec)->lists_ended ||
						      spec_view(query->spec)->is_sampled ||
						      query->interval.names_ended) },
				   .options = options,
				   .fd = fd };
	const int result = query->spec->profile.file[0]
				   ? conclude_writing(print(&printer.sink, query, true), error)
				   : print_all(&printer, query, source, error);

	buffer_free(&printer.out);
	if (options->fifo_path)
		file_close(printer.fd);
	if (printer.refusal.text[0])
		error_set(error, "cannot write the report to %s: %s",
			  options->fifo_path ? options->fifo_path : options->replaced_path,
			  printer.refusal.text);
	if (printer.absence[0] && (result == 0 || result == -ESRCH))
		return error_set(error, "%s", printer.absence);
	return result;
}
