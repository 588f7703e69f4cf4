/* Waits for the whole of a perf.data file, and shows the progress meanwhile. */
#include <errno.h>
#include <unistd.h>

#include "proctop/base/file.h"
#include "proctop/query/profile.h"
#include "proctop/report/report.h"

enum {
	PROGRESS_CELLS = 30
};

static void draw_progress(const struct profile *profile)
{
	struct buffer line = { 0 };

	buffer_printf(&line, "\r\033[KReading %s",
		      units_bytes((double)profile->bytes_read, MEMORY_UNIT_AUTO).text);
	if (profile->bytes_in_all) {
		const double share = profile_progress(profile);

		buffer_add(&line, " [");
		buffer_repeat(&line, '#', (size_t)(share * PROGRESS_CELLS));
		buffer_repeat(&line, '.', PROGRESS_CELLS - (size_t)(share * PROGRESS_CELLS));
		buffer_printf(&line, "] %.0f%%", 100 * share);
	}
	file_write(STDERR_FILENO, buffer_span(&line));
	buffer_free(&line);
}

/* Returns with the last snapshot accepted. */
static int await_whole_file(struct query *query, struct source *source)
{
	bool has_drawn = false;
	int result;

	do {
		struct snapshot *snapshot = NULL;

		file_await(source->ready_fd, -1);
		result = source->ops->take(source, &snapshot);
		if (result < 0)
			continue;
		if (!snapshot->profile->is_loading) {
			result = query_accept(query, snapshot);
			break;
		}
		/* The first comes before any sample, and most files are read before the second. */
		if (snapshot->profile->counts.count && isatty(STDERR_FILENO)) {
			draw_progress(snapshot->profile);
			has_drawn = true;
		}
		snapshot_drop(snapshot);
	} while (result >= 0 || result == -EAGAIN);
	if (has_drawn)
		file_write(STDERR_FILENO, span_of("\r\033[K"));
	return result < 0 ? result : query_run(query);
}

static int check_event(const struct query *query, struct error *error)
{
	const struct profile *profile = query_profile(query);
	char names[sizeof error->text] = "";

	if (query_profile_event(query))
		return 0;
	for (size_t i = 0; i < profile->events.count; i++)
		string_append(names, sizeof names, "%s%s", i ? ", " : "",
			      profile->events.items[i].name->chars);
	error_set(error, "-e: %s has no event '%s'; it has %s", query->spec->profile.file,
		  query->spec->profile.event, names);
	return -ENOENT;
}

int report_read_file(struct query *query, struct source *source, struct error *error)
{
	const int result = await_whole_file(query, source);

	if (result < 0) {
		error_set(error, "cannot read %s: %s", query->spec->profile.file,
			  error_name(result));
		return result;
	}
	if (!query_profile(query)->failure.text[0])
		return check_event(query, error);
	*error = query_profile(query)->failure;
	return -EBADMSG;
}
