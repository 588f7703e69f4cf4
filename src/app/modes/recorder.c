#include "recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proctop/archive/writer.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/query/record_filter.h"
#include "proctop/report/batch_loop.h"

enum {
	/* Hours of an ordinary node's samples. */
	BACKLOG_LIMIT = 16 << 20
};

struct recorder {
	struct sink sink;
	struct store *store;
	struct writer *writer;
	struct snapshot *written; /* the query's, as it was when the writer last got it */
};

static struct recorder *recorder_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct recorder, sink);
}

static int take(struct sink *sink, const struct query *query, bool is_first)
{
	struct recorder *recorder = recorder_of(sink);

	(void)is_first;
	if (query->now == recorder->written)
		return 0;

	struct snapshot *filtered = record_filter_take(query);
	if (!filtered)
		return -ENOMEM;
	writer_add(recorder->writer, filtered, (int)query->findings.count);
	snapshot_drop(filtered);
	snapshot_drop(recorder->written);
	recorder->written = snapshot_hold(query->now);
	return 0;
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

static enum exit_status start_writer(struct app *app, struct recorder *recorder)
{
	const struct writer_options options = { record_filter_begin(&app->query), BACKLOG_LIMIT,
						STDERR_FILENO };
	const int result = writer_open(recorder->store, &options, &recorder->writer);

	if (result < 0) {
		error_set(&app->error, "cannot start the recording: %s; check ulimit -u and -n",
			  error_name(result));
		return EXIT_FAILED;
	}
	recorder->sink.fd = writer_failure_fd(recorder->writer);
	return EXIT_DONE;
}

enum exit_status recorder_open(struct app *app)
{
	struct settings *settings = app->settings;
	struct recorder *recorder = calloc(1, sizeof *recorder);

	if (!recorder)
		return out_of_memory(app);
	recorder->sink = (struct sink){ .take = take, .fd = -1 };
	settings->report.recorder = &recorder->sink;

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
	return start_writer(app, recorder);
}

int recorder_close(struct app *app, int result)
{
	struct recorder *recorder = recorder_of(app->settings->report.recorder);
	struct error on_writing;
	struct error on_closing;
	const int written = recorder->writer ? writer_close(recorder->writer, &on_writing) : 0;
	const int closed = recorder->store ? store_close(recorder->store, &on_closing) : 0;

	if (written < 0 && written != -EPIPE) {
		app->error = on_writing;
		result = written;
	} else if (closed < 0 && result >= 0) {
		app->error = on_closing;
		result = closed;
	}
	app->settings->report.recorder = NULL;
	snapshot_drop(recorder->written);
	free(recorder);
	return result;
}
