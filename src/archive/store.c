#include "proctop/archive/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "folder.h"
#include "proctop/base/array.h"
#include "proctop/base/file.h"
#include "proctop/base/trust.h"
#include "recording_file.h"

enum {
	/* Of today's name, where other things have taken it. */
	PARTS_TRIED = 16
};

struct store {
	char path[PATH_MAX];
	int fd;
	bool is_stream;
	uint64_t size; /* of the file, after our last write */

	struct folder folder; /* its fd is negative where there is none */
	struct day_file current;
	int64_t wall_ns;
	uint64_t older_bytes; /* in the host's other files */
};

bool store_path_is_folder(const char *path)
{
	struct stat file;

	return !path_is_stream(path) &&
	       (span_strip_suffix(&(struct span){ path, strlen(path) }, "/") ||
		(stat(path, &file) == 0 && S_ISDIR(file.st_mode)));
}

static int blame_file(const struct store *store, int result, struct error *error)
{
	const bool lacks_slash = store->path[strlen(store->path) - 1] != '/';

	if (store->folder.fd >= 0)
		error_prefix(error, "cannot record to %s%s%s", store->path, lacks_slash ? "/" : "",
			     folder_file_name(&store->folder, store->current).text);
	else
		error_prefix(error, "cannot record to %s",
			     store->is_stream ? "standard output" : store->path);
	return result;
}

static int fail(const struct store *store, int result, struct error *error)
{
	return blame_file(store, error_from(error, result), error);
}

static int take_file(struct store *store, int fd, struct error *error)
{
	struct stat file;

	if (fd < 0)
		return blame_file(store, fd, error);
	file_close(store->fd);
	store->fd = fd;
	if (fstat(fd, &file))
		return fail(store, -errno, error);
	store->size = (uint64_t)file.st_size;
	return 0;
}

static void prune(struct store *store, size_t coming)
{
	const uint64_t limit = store->folder.size_limit;

	store->older_bytes =
		folder_prune(&store->folder, store->current, store->wall_ns,
			     limit ? limit - MIN(limit, store->size + coming) : UINT64_MAX);
}

/* A crash can leave rubbish under today's name, and that must not stop a service for the day. */
static int open_part(struct store *store, struct day_file file, struct error *error)
{
	int fd = -EINVAL;

	for (int tried = 0; fd == -EINVAL && tried < PARTS_TRIED; tried++, file.part++) {
		store->current = file;
		fd = recording_open(store->folder.fd, folder_file_name(&store->folder, file).text,
				    error);
	}

	const int result = take_file(store, fd, error);
	if (result == 0)
		prune(store, 0);
	return result;
}

static int open_day(struct store *store, struct error *error)
{
	return open_part(store, folder_last_part(&store->folder, day_file_at(store->wall_ns)),
			 error);
}

static int open_named_file(const char *path, struct error *error)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	char folder[PATH_MAX];

	string_printf(folder, sizeof folder, "%.*s.", (int)(name - path), path);

	const int folder_fd = trust_open(folder, TRUST_TO_WRITE, O_PATH, error);
	const int fd = folder_fd < 0 ? folder_fd : recording_open(folder_fd, name, error);
	file_close(folder_fd);
	return fd;
}

static int open_place(struct store *store, const struct store_options *options, struct error *error)
{
	if (store->is_stream && isatty(STDOUT_FILENO))
		return error_set(error,
				 "a recording is not for a terminal; redirect it, or name a file");
	if (store->is_stream) {
		store->fd = STDOUT_FILENO;
		return 0;
	}
	if (!store_path_is_folder(options->path))
		return take_file(store, open_named_file(options->path, error), error);

	const int result = folder_open(&store->folder, options, error);
	return result < 0 ? blame_file(store, result, error) : open_day(store, error);
}

int store_open(const struct store_options *options, int64_t wall_ns, struct store **store,
	       struct error *error)
{
	struct store *made = calloc(1, sizeof *made);
	struct error ignored;

	if (!made) {
		error_set(error, "out of memory");
		return -ENOMEM;
	}
	made->fd = made->folder.fd = -1;
	made->is_stream = path_is_stream(options->path);
	made->wall_ns = wall_ns;
	span_copy(span_of(options->path), made->path, sizeof made->path);

	const int result = open_place(made, options, error);
	if (result < 0)
		store_close(made, &ignored);
	else
		*store = made;
	return result;
}

/* 1 if it has gone on to another file. */
static int turn_over(struct store *store, const struct stat *file, struct error *error)
{
	const uint64_t limit = store->folder.size_limit;
	struct day_file next = store->current;
	int result;

	next.part++;
	if (!file->st_nlink || strcmp(day_file_at(store->wall_ns).day, store->current.day) != 0)
		result = open_day(store, error);
	else if (limit && store->size >= limit / 2) /* so that the limit never takes everything */
		result = open_part(store, next, error);
	else
		return 0;
	return result < 0 ? result : 1;
}

int store_prepare(struct store *store, int64_t wall_ns, struct error *error)
{
	struct stat file;

	if (store->is_stream)
		return 0;
	if (fstat(store->fd, &file))
		return fail(store, -errno, error);

	const bool was_cut = (uint64_t)file.st_size < store->size;
	store->size = (uint64_t)file.st_size;
	store->wall_ns = wall_ns;

	const int result = store->folder.fd >= 0 ? turn_over(store, &file, error) : 0;
	return result ? result : was_cut;
}

int store_write(struct store *store, struct span frame, struct error *error)
{
	const uint64_t limit = store->folder.size_limit;

	if (limit && store->older_bytes && store->older_bytes + store->size + frame.length > limit)
		prune(store, frame.length);

	const int result = file_write(store->fd, frame);
	store->size += frame.length;
	return result < 0 ? fail(store, result, error) : 0;
}

bool store_writes_to(const struct store *store, const char *path)
{
	struct stat ours;
	struct stat other;

	return fstat(store->fd, &ours) == 0 && stat(path, &other) == 0 &&
	       ours.st_dev == other.st_dev && ours.st_ino == other.st_ino;
}

int store_close(struct store *store, struct error *error)
{
	/* NFS reports a full disk only here. */
	const int result = store->fd >= 0 && close(store->fd) ? fail(store, -errno, error) : 0;

	file_close(store->folder.fd);
	free(store);
	return result;
}
