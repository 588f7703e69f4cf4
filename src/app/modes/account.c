/* --report without a command: of a replay, of a live job until it ends, or of all until stopped. */
#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "modes.h"
#include "proctop/base/file.h"
#include "proctop/query/jobs.h"
#include "proctop/query/record_filter.h"
#include "proctop/report/batch_loop.h"
#include "reporter.h"

struct account_sink {
	struct sink sink;
	struct reporter *reporter;
	char absence[512]; /* of the selected jobs, at the last sample */
};

static int take(struct sink *sink, const struct query *query, bool is_first)
{
	struct account_sink *self = CONTAINER_OF(sink, struct account_sink, sink);
	const int result = reporter_observe(self->reporter, query);

	(void)is_first;
	if (result < 0 || query->interval.is_past || !reporter_sees_end(self->reporter, query))
		return result;
	if (!jobs_describe_absent(query, self->absence, sizeof self->absence))
		self->absence[0] = '\0';
	return -ECANCELED;
}

/* These end a live report in good order, unless they were to be ignored. */
static int catch_signals(sigset_t *caught)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		struct sigaction action;

		if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(caught, numbers[i]);
	}

	const int fd = signalfd(-1, caught, SFD_CLOEXEC | SFD_NONBLOCK);
	if (fd >= 0)
		sigprocmask(SIG_BLOCK, caught, NULL);
	return fd;
}

/* A second signal ends the program at once, should the last report hang. */
static void release_signals(struct app *app, int fd, const sigset_t *caught)
{
	struct signalfd_siginfo info;

	while (fd >= 0 && read(fd, &info, sizeof info) == sizeof info)
		app->ending_signal = (int)info.ssi_signo;
	file_close(fd);
	sigprocmask(SIG_UNBLOCK, caught, NULL);
}

static int gather(struct app *app, struct source *source, struct account_sink *sink)
{
	const struct spec *spec = &app->settings->spec;
	struct report_options options = app->settings->report;
	sigset_t caught;

	sigemptyset(&caught);
	if (!source->is_recorded) {
		/* A whole node is read as sparingly as for a recording. */
		options.row_limit = selection_narrows(&spec->selection) ? SIZE_MAX : 0;
		options.timeout_ns = MIN(options.timeout_ns, spec->delay_ns / 2);
		options.stop_fd = catch_signals(&caught);
		record_filter_begin(&app->query);
	}

	const int result = batch_loop_run(&app->query, source, &options, &sink->sink, &app->error);
	release_signals(app, options.stop_fd, &caught);
	return result;
}

static int refuse_absent_jobs(struct app *app, const char *absence)
{
	const char *where = app->replay ? "this part of the recording" : "any sample";

	if (!app->settings->spec.selection.job_list)
		return error_set(&app->error, "no process of -p is in %s", where);
	if (absence[0])
		return error_set(&app->error, "%s", absence);
	return error_set(&app->error, "job %s has no process in %s",
			 app->settings->spec.selection.jobs, where);
}

int mode_write_account(struct app *app, struct source *source)
{
	struct account_sink sink = { .sink = {
					     .take = take, .fd = -1, .wants_last_sample = true } };
	int result = reporter_open(app, &app->settings->spec, NULL, (struct task_place){ 0 },
				   &sink.reporter);

	if (result == 0)
		result = gather(app, source, &sink);
	if (result == 0)
		result = reporter_has_subject(sink.reporter)
				 ? reporter_finish(sink.reporter, (struct account_context){ 0 })
				 : refuse_absent_jobs(app, sink.absence);
	reporter_close(sink.reporter);
	return result;
}
