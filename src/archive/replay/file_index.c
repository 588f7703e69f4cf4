#include "file_index.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "archive/format/seeking.h"
#include "proctop/archive/decoder.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"

/* A folder may hold huge files of other kinds. A recording has a header in this much of it. */
#define LOOK_LIMIT (UINT64_C(4) << 20)

struct filling {
	struct file_index *index;
	struct progress *progress;
	struct buffer *news;
	struct error *error;
};

static const char *path_name(const char *path)
{
	return path_is_stream(path) ? "standard input" : path;
}

void indexed_file_tell(const char *path, const char *words, struct buffer *news)
{
	struct error line;

	error_set(&line, "%.200s: %s", path_name(path), words);
	buffer_printf(news, "%s\n", line.text);
}

static int read_host(struct indexed_file *file, const struct frame_position *place)
{
	struct decoder *decoder = decoder_new();
	struct snapshot *snapshot = NULL;
	struct span frame;
	int result = decoder ? seek_frame_end(&file->reader, place, &frame) : -ENOMEM;

	if (result > 0 && (result = decoder_frame(decoder, frame, &snapshot)) == 0) {
		file->host = text_new(span_of(snapshot->host[0] ? snapshot->host : "?"));
		result = file->host ? 1 : -ENOMEM;
	} else if (result == -EBADMSG || result == -ENOLINK || result == -ENOMSG) {
		result = 0;
	}
	snapshot_drop(snapshot);
	decoder_free(decoder);
	return result;
}

/* 1 if it has a sample, which is then at `place`. */
static int examine(struct indexed_file *file, uint64_t limit, struct frame_position *place)
{
	const uint64_t last_offset = file->reader.is_stream ? STREAM_JUNK_LIMIT : UINT64_MAX;
	struct frame_position last;
	int result;

	while ((result = seek_header(&file->reader, MIN(limit, last_offset), place)) > 0 &&
	       (result = read_host(file, place)) == 0) {
		place->offset += FRAME_HEADER_SIZE;
		limit = UINT64_MAX;
	}
	if (result <= 0)
		return result;
	file->first_ns = place->header.wall_ns;
	file->last_ns = INT64_MAX;
	file->is_stream = file->reader.is_stream;
	if (file->is_stream) {
		file->left_at = place->offset;
		return 1;
	}
	result = seek_last_until(&file->reader, INT64_MAX, &last);
	file->last_ns = MAX(last.header.wall_ns, file->first_ns);
	file->size = (uint64_t)MAX(file_reader_size(&file->reader), 0);
	file_reader_close(&file->reader);
	return result;
}

static void indexed_file_free(struct indexed_file *file)
{
	file_reader_close(&file->reader);
	text_drop(file->host);
	free(file->path);
}

/* -ENOMSG for a file that has no frame at all. Any failure is in words, but without the path. */
static int add_file(struct filling *filling, const char *path, uint64_t limit)
{
	struct indexed_file file = { .path = strdup(path) };
	struct frame_position place = { 0 };
	int result = file_reader_open(&file.reader, AT_FDCWD, path);

	if (result == 0)
		result = file.path ? examine(&file, limit, &place) : -ENOMEM;
	if (result > 0 && ARRAY_PUSH(&filling->index->files, file))
		return 0;
	indexed_file_free(&file);
	if (result)
		return error_from(filling->error, result > 0 ? ENOMEM : result);
	if (place.newer_version) {
		loss_describe(&(struct loss){ .newer_version = place.newer_version },
			      filling->error);
		return -EPROTONOSUPPORT;
	}
	if (place.header.version) {
		error_set(filling->error, "it has no complete sample");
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

	const int result = add_file(filling, path, LOOK_LIMIT);
	if (result < 0 && result != -ENOMSG)
		indexed_file_tell(path, filling->error->text, filling->news);
	return result == -ENOMEM ? result : 0;
}

static int add_folder(struct filling *filling, const char *folder)
{
	const size_t count_before = filling->index->files.count;
	const size_t news_before = filling->news->length;
	struct span parent = span_of(folder);
	char path[PATH_MAX + NAME_MAX + 2];
	const char *name;
	struct dir dir;
	int result = dir_open(&dir, AT_FDCWD, folder);

	span_strip_suffix(&parent, "/");
	while (result == 0 && (result = dir_next(&dir, &name)) > 0) {
		if (progress_is_due(filling->progress))
			progress_show(filling->progress,
				      string_printf(path, sizeof path, "file %zu",
						    filling->index->files.count + 1),
				      -1);
		string_printf(path, sizeof path, "%.*s/%s", SPAN_ARG(parent), name);
		result = add_entry(filling, path);
	}
	dir_close(&dir);
	if (result < 0)
		return error_from(filling->error, result);
	if (filling->index->files.count > count_before)
		return 0;

	struct span told = span_of(buffer_string(filling->news) + news_before);
	const struct span first = span_cut(&told, '\n');
	error_set(filling->error, "it holds no %s%.*s",
		  first.length ? "readable recording: " : "recording", SPAN_ARG(first));
	return -ENOMSG;
}

static int compare_files(const void *left, const void *right)
{
	const struct indexed_file *a = left;
	const struct indexed_file *b = right;
	const int order = strverscmp(a->host->chars, b->host->chars);

	return order ? order : COMPARE(a->first_ns, b->first_ns);
}

int file_index_fill(struct file_index *index, const char *const *paths, size_t count,
		    struct progress *progress, struct buffer *news, struct error *error)
{
	struct filling filling = { index, progress, news, error };

	for (size_t i = 0; i < count; i++) {
		int result = add_file(&filling, paths[i], UINT64_MAX);

		if (result == -EISDIR)
			result = add_folder(&filling, paths[i]);
		if (result < 0) {
			error_prefix(error, "cannot replay %.200s", path_name(paths[i]));
			return result;
		}
	}
	ARRAY_SORT(&index->files, compare_files);
	index->first_ns = INT64_MAX;
	for (size_t i = 0; i < index->files.count; i++) {
		index->first_ns = MIN(index->first_ns, index->files.items[i].first_ns);
		index->last_ns = MAX(index->last_ns, index->files.items[i].last_ns);
		index->has_stream |= index->files.items[i].is_stream;
	}
	return 0;
}

bool file_index_copy(struct file_index *to, const struct file_index *from)
{
	*to = (struct file_index){ .first_ns = from->first_ns, .last_ns = from->last_ns };
	if (!ARRAY_RESERVE(&to->files, from->files.count))
		return false;
	for (size_t i = 0; i < from->files.count; i++) {
		const struct indexed_file *file = &from->files.items[i];

		to->files.items[to->files.count++] =
			(struct indexed_file){ strdup(file->path), text_hold(file->host),
					       file->first_ns,	   file->last_ns,
					       file->size,	   .reader.fd = -1 };
		if (!to->files.items[i].path)
			return false;
	}
	return true;
}

void file_index_free(struct file_index *index)
{
	for (size_t i = 0; i < index->files.count; i++)
		indexed_file_free(&index->files.items[i]);
	free(index->files.items);
}

size_t file_index_count_of_host(const struct file_index *index, size_t first)
{
	const struct indexed_file *files = index->files.items;
	size_t end = first + 1;

	while (end < index->files.count &&
	       strcmp(files[end].host->chars, files[first].host->chars) == 0)
		end++;
	return end - first;
}
