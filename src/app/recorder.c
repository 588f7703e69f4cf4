#include "recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proctop/archive/encoder.h"
#include "proctop/archive/store.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/query/excerpt.h"
#include "proctop/report/pace.h"

struct recorder {
	struct sink sink;
	struct store *store;
	struct encoder *encoder;
	struct snapshot *written; /* the query's, as it was when the last frame was made */
	int failure;
	struct error error;
};

static struct recorder *recorder_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct recorder, sink);
}

int recorder_check(struct settings *settings, struct error *error)
{
	const bool is_stream = path_is_stream(settings->record);

	if (settings->command && !settings->output[0]) /* standard output is the command's */
		settings->asks_for_reports = false;
	if (settings->names_record_limit &&
	    !(settings->record[0] && store_path_is_folder(settings->record)))
		return error_set(
			error, "--record-age and --record-size limit a folder; give --record DIR/");
	if (is_stream && settings->asks_for_reports && !path_names_file(settings->output))
		return error_set(
			error,
			"--record - takes standard output; send the reports to --output FILE");
	if (settings->record[0] && settings->spec.view == VIEW_PROFILE)
		return error_set(
			error,
			"a profile cannot be recorded; use perf record, and then --perf-data");
	if (is_stream && settings->command)
		return error_set(error, "the command keeps standard output; give --record a file");
	return 0;
}

static int write_frame(struct recorder *recorder, const struct query *query)
{
	int result = store_prepare(recorder->store, query->now->wall_ns, &recorder->error);

	if (result < 0)
		return recorder->failure = result;
	if (result > 0)
		encoder_restart(recorder->encoder);

	struct snapshot *excerpt = excerpt_take(query);
	struct buffer frame = { 0 };
	result = excerpt ? encoder_add(recorder->encoder, excerpt, (int)query->findings.count,
				       &frame)
			 : -ENOMEM;
	if (result == 0)
		result = recorder->failure =
			store_write(recorder->store, buffer_span(&frame), &recorder->error);
	else if (result == -E2BIG)
		result = recorder->failure =
			error_set(&recorder->error, "too much to record; select fewer tasks");
	buffer_free(&frame);
	snapshot_drop(excerpt);
	return result;
}

static int take(struct sink *sink, const struct query *query, bool is_first)
{
	struct recorder *recorder = recorder_of(sink);

	(void)is_first;
	if (query->now == recorder->written)
		return 0;

	const int result = write_frame(recorder, query);
	if (result == 0) {
		snapshot_drop(recorder->written);
		recorder->written = snapshot_hold(query->now);
	}
	/* The loop would take a lack of descriptors for a passing one. */
	return recorder->failure && recorder->failure != -EPIPE ? -EIO : result;
}

static int open_store(struct app *app, struct store **store)
{
	const struct settings *settings = app->settings;
	char path[PATH_MAX + 32];
	char host[sizeof((struct snapshot *)0)->host] = "";
	const struct store_options options = { settings->record, host, settings->record_age_ns,
					       settings->record_size };

	string_printf(path, sizeof path, "%s/proc/sys/kernel/hostname", settings->root);
	if (file_read_value(AT_FDCWD, path, host, sizeof host) < 0 && !settings->root[0])
		gethostname(host, sizeof host - 1);
	return store_open(&options, clock_read_ns(CLOCK_REALTIME), store, &app->error);
}

static bool would_overwrite(const struct store *store, const char *path)
{
	return path_names_file(path) && store_writes_to(store, path);
}

enum exit_status recorder_open(struct app *app)
{
	struct settings *settings = app->settings;
	struct recorder *recorder = calloc(1, sizeof *recorder);

	if (!recorder)
		return out_of_memory(app);
	recorder->sink = (struct sink){ .take = take, .fd = -1 };
	recorder->encoder = encoder_new(encoder_new_run(), excerpt_begin(&app->query));
	settings->report.recorder = &recorder->sink;
	if (!recorder->encoder)
		return out_of_memory(app);

	const int result = open_store(app, &recorder->store);
	if (result < 0)
		return result == -EINVAL || result == -ENOENT || result == -ENOTDIR
			       ? EXIT_WRONG_CALL
			       : EXIT_FAILED;
	if (would_overwrite(recorder->store, settings->output) ||
	    would_overwrite(recorder->store, settings->summary)) {
		error_set(
			&app->error,
			"the reports would overwrite the recording; give them a file of their own");
		return EXIT_WRONG_CALL;
	}
	return EXIT_DONE;
}

int recorder_close(struct app *app, int result)
{
	struct recorder *recorder = recorder_of(app->settings->report.recorder);
	struct error on_closing;
	const int closed = recorder->store ? store_close(recorder->store, &on_closing) : 0;

	if (recorder->failure && recorder->failure != -EPIPE) {
		app->error = recorder->error;
		result = recorder->failure;
	} else if (closed < 0 && result >= 0) {
		app->error = on_closing;
		result = closed;
	}
	app->settings->report.recorder = NULL;
	snapshot_drop(recorder->written);
	encoder_free(recorder->encoder);
	free(recorder);
	return result;
}
