#include "recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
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

/* A file holds one node's samples. */
struct host_recording {
	struct store *store;
	struct writer *writer;
	struct snapshot *written; /* the query's, as it was when the writer last got it */
	bool was_down;		  /* since then */
};

struct recorder {
	struct sink sink; /* its descriptor gathers those on which the writers fail */
	struct app *app;
	proc_file_set unrecorded;
	ARRAY_OF(struct host_recording) hosts; /* in the order of the query's */
	struct error refusal;		       /* of a node's file */
};

static struct recorder *recorder_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct recorder, sink);
}

static bool would_overwrite(const struct store *store, const char *path)
{
	return path_names_file(path) && store_writes_to(store, path);
}

static int start_writer(struct recorder *recorder, struct host_recording *host, struct error *error)
{
	const struct writer_options options = { recorder->unrecorded, BACKLOG_LIMIT,
						STDERR_FILENO };
	int result = writer_open(host->store, &options, &host->writer);

	if (result == 0 &&
	    epoll_ctl(recorder->sink.fd, EPOLL_CTL_ADD, writer_failure_fd(host->writer),
		      &(struct epoll_event){ .events = EPOLLIN }))
		result = -errno;
	if (result < 0)
		error_set(error, "cannot start the recording: %s; check ulimit -u and -n",
			  error_name(result));
	return result;
}

static int add_host(struct recorder *recorder, const char *name, struct error *error)
{
	const struct settings *settings = recorder->app->settings;
	const struct store_options options = { settings->record, name, settings->record_age_ns,
					       settings->record_size };

	if (!ARRAY_PUSH(&recorder->hosts, (struct host_recording){ 0 }))
		return error_from(error, ENOMEM);

	struct host_recording *host = &recorder->hosts.items[recorder->hosts.count - 1];
	const int result = store_open(&options, clock_read_ns(CLOCK_REALTIME), &host->store, error);
	if (result < 0)
		return result;
	if (would_overwrite(host->store, settings->output) ||
	    would_overwrite(host->store, settings->summary))
		return error_set(
			error,
			"the reports would overwrite the recording; give them a file of their own");
	return start_writer(recorder, host, error);
}

static int count_findings(const struct query *query, uint64_t host_id)
{
	int count = 0;

	for (size_t i = 0; i < query->findings.count; i++)
		count += query->findings.items[i].host_id == host_id;
	return count;
}

static int take_host(struct host_recording *recording, const struct query *query,
		     const struct query_host *host)
{
	struct snapshot *now = host->interval.host ? host->interval.host->now : query->now;

	recording->was_down |= !now;
	if (!now || now == recording->written)
		return 0;

	struct snapshot *filtered = record_filter_take(query, host);
	if (!filtered)
		return -ENOMEM;
	if (host->interval
		    .host) /* nodes need not know themselves by the names that they are given */
		span_copy(span_of(text_chars(host->interval.host->name)), filtered->host,
			  sizeof filtered->host);
	if (recording->written && (recording->was_down || now->sample < recording->written->sample))
		writer_break(recording->writer);
	writer_add(recording->writer, filtered, count_findings(query, host->interval.host_id));
	snapshot_drop(filtered);
	snapshot_drop(recording->written);
	recording->written = snapshot_hold(now);
	recording->was_down = false;
	return 0;
}

/* The first snapshot of several nodes names them all. */
static int take(struct sink *sink, const struct query *query, bool is_first)
{
	struct recorder *recorder = recorder_of(sink);
	int result = 0;

	(void)is_first;
	for (size_t i = 0; i < query->hosts.count && result == 0; i++) {
		const struct query_host *host = &query->hosts.items[i];

		if (i == recorder->hosts.count &&
		    add_host(recorder, text_chars(host->interval.host->name), &recorder->refusal) <
			    0)
			return -EIO;
		result = take_host(&recorder->hosts.items[i], query, host);
	}
	return result;
}

static int add_own_host(struct recorder *recorder)
{
	const char *root = recorder->app->settings->root;
	char path[PATH_MAX + 32];
	char host[sizeof((struct snapshot *)0)->host] = "";

	string_printf(path, sizeof path, "%s/proc/sys/kernel/hostname", root);
	if (file_read_value(AT_FDCWD, path, host, sizeof host) < 0 && !root[0])
		gethostname(host, sizeof host - 1);
	return add_host(recorder, host, &recorder->app->error);
}

enum exit_status recorder_open(struct app *app)
{
	struct recorder *recorder = calloc(1, sizeof *recorder);

	if (!recorder)
		return out_of_memory(app);
	recorder->sink = (struct sink){ .take = take, .fd = epoll_create1(EPOLL_CLOEXEC) };
	recorder->app = app;
	recorder->unrecorded = record_filter_begin(&app->query);
	app->settings->report.recorder = &recorder->sink;

	const int result = settings_name_hosts(app->settings) ? 0 : add_own_host(recorder);
	if (result == -EINVAL || result == -ENOENT || result == -ENOTDIR)
		return EXIT_WRONG_CALL;
	return result < 0 ? EXIT_FAILED : EXIT_DONE;
}

static int close_host(struct host_recording *host, int result, struct error *error)
{
	struct error on_writing;
	struct error on_closing;
	const int written = host->writer ? writer_close(host->writer, &on_writing) : 0;
	const int closed = host->store ? store_close(host->store, &on_closing) : 0;

	snapshot_drop(host->written);
	if (written < 0 && written != -EPIPE) {
		*error = on_writing;
		return written;
	}
	if (closed < 0 && result >= 0) {
		*error = on_closing;
		return closed;
	}
	return result;
}

int recorder_close(struct app *app, int result)
{
	struct recorder *recorder = recorder_of(app->settings->report.recorder);

	if (result < 0 && recorder->refusal.text[0])
		app->error = recorder->refusal;
	for (size_t i = 0; i < recorder->hosts.count; i++)
		result = close_host(&recorder->hosts.items[i], result, &app->error);
	app->settings->report.recorder = NULL;
	file_close(recorder->sink.fd);
	free(recorder->hosts.items);
	free(recorder);
	return result;
}
