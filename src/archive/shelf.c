#include "shelf.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "proctop/archive/decoder.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"
#include "seeking.h"

/* A folder may hold huge files of other kinds. A recording has a header in this much of it. */
#define LOOK_LIMIT (UINT64_C(4) << 20)

struct filling {
	struct shelf *shelf;
	struct teller *teller;
	struct buffer *news;
	struct error *error;
};

static const char *path_name(const char *path)
{
	return path_is_stream(path) ? "standard input" : path;
}

void tape_tell(const char *path, const char *words, struct buffer *news)
{
	struct error line;

	error_set(&line, "%.200s: %s", path_name(path), words);
	buffer_printf(news, "%s\n", line.text);
}

static int read_host(struct tape *tape, const struct place *place)
{
	struct decoder *decoder = decoder_new();
	struct snapshot *snapshot = NULL;
	struct span frame;
	int result = decoder ? seek_frame_end(&tape->window, place, &frame) : -ENOMEM;

	if (result > 0 && (result = decoder_frame(decoder, frame, &snapshot)) == 0) {
		tape->host = text_new(span_of(snapshot->host[0] ? snapshot->host : "?"));
		result = tape->host ? 1 : -ENOMEM;
	} else if (result == -EBADMSG || result == -ENOLINK || result == -ENOMSG) {
		result = 0;
	}
	snapshot_drop(snapshot);
	decoder_free(decoder);
	return result;
}

/* 1 if it has a sample, which is then at `place`. */
static int examine(struct tape *tape, uint64_t limit, struct place *place)
{
	const uint64_t last_offset = tape->window.is_stream ? STREAM_JUNK_LIMIT : UINT64_MAX;
	struct place last;
	int result;

	while ((result = seek_header(&tape->window, MIN(limit, last_offset), place)) > 0 &&
	       (result = read_host(tape, place)) == 0) {
		place->offset += FRAME_HEADER_SIZE;
		limit = UINT64_MAX;
	}
	if (result <= 0)
		return result;
	tape->first_ns = place->header.wall_ns;
	tape->last_ns = INT64_MAX;
	tape->is_stream = tape->window.is_stream;
	if (tape->is_stream) {
		tape->left_at = place->offset;
		return 1;
	}
	result = seek_last_until(&tape->window, INT64_MAX, &last);
	tape->last_ns = MAX(last.header.wall_ns, tape->first_ns);
	tape->size = (uint64_t)MAX(window_size(&tape->window), 0);
	window_close(&tape->window);
	return result;
}

static void tape_free(struct tape *tape)
{
	window_close(&tape->window);
	text_drop(tape->host);
	free(tape->path);
}

/* -ENOMSG for a file that has no frame at all. Any failure is in words, but without the path. */
static int add_tape(struct filling *filling, const char *path, uint64_t limit)
{
	struct tape tape = { .path = strdup(path) };
	struct place place = { 0 };
	int result = window_open(&tape.window, AT_FDCWD, path);

	if (result == 0)
		result = tape.path ? examine(&tape, limit, &place) : -ENOMEM;
	if (result > 0 && ARRAY_PUSH(&filling->shelf->tapes, tape))
		return 0;
	tape_free(&tape);
	if (result)
		return error_from(filling->error, result > 0 ? ENOMEM : result);
	if (place.newer_version) {
		loss_describe(&(struct loss){ .newer_version = place.newer_version },
			      filling->error);
		return -EPROTONOSUPPORT;
	}
	if (place.header.version) {
		error_set(filling->error, "none of its samples is whole");
		return -EBADMSG;
	}
	error_set(filling->error, "it is %s; proctop --record makes a recording",
		  place.offset ? "not a recording" : "empty");
	return -ENOMSG;
}

static int add_entry(struct filling *filling, const char *path)
{
	struct stat about;

	if (stat(path, &about) || !S_ISREG(about.st_mode))
		return 0;

	const int result = add_tape(filling, path, LOOK_LIMIT);
	if (result < 0 && result != -ENOMSG)
		tape_tell(path, filling->error->text, filling->news);
	return result == -ENOMEM ? result : 0;
}

static int add_folder(struct filling *filling, const char *folder)
{
	const size_t count_before = filling->shelf->tapes.count;
	const size_t news_before = filling->news->length;
	struct span parent = span_of(folder);
	char path[PATH_MAX + NAME_MAX + 2];
	const char *name;
	struct dir dir;
	int result = dir_open(&dir, AT_FDCWD, folder);

	span_strip_suffix(&parent, "/");
	while (result == 0 && (result = dir_next(&dir, &name)) > 0) {
		if (teller_is_due(filling->teller))
			teller_progress(filling->teller,
					string_printf(path, sizeof path, "file %zu",
						      filling->shelf->tapes.count + 1),
					-1);
		string_printf(path, sizeof path, "%.*s/%s", SPAN_ARG(parent), name);
		result = add_entry(filling, path);
	}
	dir_close(&dir);
	if (result < 0)
		return error_from(filling->error, result);
	if (filling->shelf->tapes.count > count_before)
		return 0;

	struct span told = span_of(buffer_string(filling->news) + news_before);
	const struct span first = span_cut(&told, '\n');
	error_set(filling->error, "it holds no %s%.*s",
		  first.length ? "readable recording: " : "recording", SPAN_ARG(first));
	return -ENOMSG;
}

static int compare_tapes(const void *left, const void *right)
{
	const struct tape *a = left;
	const struct tape *b = right;
	const int order = strverscmp(a->host->chars, b->host->chars);

	return order ? order : COMPARE(a->first_ns, b->first_ns);
}

int shelf_fill(struct shelf *shelf, const char *const *paths, size_t count, struct teller *teller,
	       struct buffer *news, struct error *error)
{
	struct filling filling = { shelf, teller, news, error };

	for (size_t i = 0; i < count; i++) {
		int result = add_tape(&filling, paths[i], UINT64_MAX);

		if (result == -EISDIR)
			result = add_folder(&filling, paths[i]);
		if (result < 0) {
			error_prefix(error, "cannot replay %.200s", path_name(paths[i]));
			return result;
		}
	}
	ARRAY_SORT(&shelf->tapes, compare_tapes);
	shelf->first_ns = INT64_MAX;
	for (size_t i = 0; i < shelf->tapes.count; i++) {
		shelf->first_ns = MIN(shelf->first_ns, shelf->tapes.items[i].first_ns);
		shelf->last_ns = MAX(shelf->last_ns, shelf->tapes.items[i].last_ns);
		shelf->has_stream |= shelf->tapes.items[i].is_stream;
	}
	return 0;
}

void shelf_free(struct shelf *shelf)
{
	for (size_t i = 0; i < shelf->tapes.count; i++)
		tape_free(&shelf->tapes.items[i]);
	free(shelf->tapes.items);
}

size_t shelf_host_tapes(const struct shelf *shelf, size_t first)
{
	const struct tape *tapes = shelf->tapes.items;
	size_t end = first + 1;

	while (end < shelf->tapes.count &&
	       strcmp(tapes[end].host->chars, tapes[first].host->chars) == 0)
		end++;
	return end - first;
}
