/* What a profile adds to batch output: its figures in JSON, its warnings, and a file's progress. */
#include <errno.h>
#include <unistd.h>

#include "json_object.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/query/notes.h"
#include "proctop/query/profile.h"

enum {
	PROGRESS_CELLS = 30
};

static void put_events(struct object *object, const struct profile *profile)
{
	put_key(object, "events");
	buffer_add(object->out, "[");
	for (size_t i = 0; i < profile->events.count; i++) {
		buffer_add(object->out, i ? ", " : "");

		struct object event = open_object(object->out);
		put_text(&event, "name", profile->events.items[i].name->chars);
		put_value(&event, "samples", value_of((double)profile->events.items[i].samples),
			  UNIT_INTEGER);
		close_object(&event);
	}
	buffer_add(object->out, "]");
}

void profile_put_json(struct object *report, const struct query *query)
{
	const struct profile *profile = query_profile(query);
	const struct profile_event *event = query_profile_event(query);

	if (!event || profile->refusal) {
		const enum status missing =
			query_profile_absence(query) ? STATUS_UNSUPPORTED : STATUS_PENDING;

		put_value(report, "profile",
			  value_missing(profile && profile->refusal
						? refusal_status(profile->refusal)
						: missing),
			  UNIT_TEXT);
		return;
	}
	put_key(report, "profile");

	struct object object = open_object(report->out);
	put_text(&object, "event", event->name->chars);
	put_value(&object, "samples", value_of((double)query_profile_sum(query).samples),
		  UNIT_INTEGER);
	put_value(&object, "lost", value_of((double)profile->lost), UNIT_INTEGER);
	put_value(&object, "duration", value_of(seconds(profile->duration_ns)), UNIT_SECONDS);
	put_events(&object, profile);
	close_object(&object);
}

static void warn(const char *text)
{
	error_say(STDERR_FILENO, "warning: %s", text);
}

void profile_write_warnings(const struct query *query, enum format format, uint64_t *last_hash)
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
