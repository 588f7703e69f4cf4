/* Samples with no screen and no reports: all is for the recorder. */
#include <errno.h>
#include <unistd.h>

#include "modes.h"
#include "proctop/base/file.h"
#include "proctop/query/jobs.h"
#include "proctop/report/batch_loop.h"

struct job_check {
	struct sink sink;
	char absence[200]; /* of the selected jobs */
};

/* A mistyped job id would otherwise record nothing all night. */
static int check_jobs(struct sink *sink, const struct query *query, bool is_first)
{
	struct job_check *job_check = CONTAINER_OF(sink, struct job_check, sink);

	return is_first && jobs_are_all_absent(query) &&
			       jobs_describe_absent(query, job_check->absence,
						    sizeof job_check->absence)
		       ? -ESRCH
		       : 0;
}

int mode_only_record(struct app *app, struct source *source)
{
	const struct settings *settings = app->settings;
	struct report_options options = settings->report;
	struct job_check job_check = {
		.sink = { .take = check_jobs,
			  .fd = path_is_stream(settings->record) ? STDOUT_FILENO : -1,
			  .wants_last_sample = true },
	};

	/* No row is in sight, so idle tasks are read only in their turn. */
	options.row_limit = 0;
	/* What comes later is recorded as an amendment, so nothing need hold up the next sample. */
	options.timeout_ns = MIN(options.timeout_ns, settings->spec.delay_ns / 2);

	const int result =
		batch_loop_run(&app->query, source, &options, &job_check.sink, &app->error);
	return result == -ESRCH ? error_set(&app->error, "%s", job_check.absence) : result;
}
