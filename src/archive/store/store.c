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
#include "proctop/base/safe_path.h"
#include "proctop/base/work_queue.h"
#include "recording_file.h"

enum {
	/* Of today's name, where other things have taken it. */
	PARTS_TRIED = 16,
	/* Each holds a descriptor. */
	WAITING_SYNC_LIMIT = 8,
};

struct sync_request {
	int fd;
	bool is_folder;
};

struct store {
	char path[PATH_MAX];
	int fd;
	bool is_stream;
	uint64_t size;		  /* of the file, after our last write */
	bool has_lost_name;	  /* and no file could be begun in its place */
	struct work_queue *syncs; /* NULL for a pipe */
	bool needs_sync;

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

struct file_path {
	char text[PATH_MAX + NAME_MAX + 1];
};

static struct file_path current_path(const struct store *store)
{
	const bool lacks_slash = store->path[strlen(store->path) - 1] != '/';
	struct file_path path;

	string_printf(path.text, sizeof path.text, "%s", store->path);
	if (store->folder.fd >= 0)
		string_append(path.text, sizeof path.text, "%s%s", lacks_slash ? "/" : "",
			      folder_file_name(&store->folder, store->current).text);
	return path;
}

static int blame_file(const struct store *store, int result, struct error *error)
{
	error_prefix(error, "cannot record to %s",
		     store->is_stream ? "standard output" : current_path(store).text);
	return result;
}

static int fail(const struct store *store, int result, struct error *error)
{
	return blame_file(store, error_from(error, result), error);
}

/* A few file systems cannot sync, which is no reason not to record. */
static int sync_data(int fd)
{
	return fdatasync(fd) && errno != EINVAL ? -errno : 0;
}

static int sync_and_close(void *unused, struct span record)
{
	const struct sync_request *request = (const void *)record.at;
	int result = 0;

	(void)unused;
	if (request->is_folder)
		(void)fsync(request->fd); /* many file systems cannot */
	else
		result = sync_data(request->fd);
	close(request->fd);
	return result;
}

/* It takes over the descriptor. */
static bool request_sync(struct store *store, int fd, bool is_folder)
{
	const struct sync_request request = { fd, is_folder };
	const bool is_taken =
		fd >= 0 && work_queue_backlog(store->syncs) < WAITING_SYNC_LIMIT * sizeof request &&
		work_queue_add(store->syncs,
			       (struct span){ (const char *)&request, sizeof request }) == 0;

	if (!is_taken)
		file_close(fd);
	return is_taken;
}

static void sync_file(struct store *store)
{
	if (store->needs_sync)
		store->needs_sync =
			!request_sync(store, fcntl(store->fd, F_DUPFD_CLOEXEC, 0), false);
}

/* Switches to the file. The folder is synced too, or a crash could lose the file's name. */
static int open_file(struct store *store, int folder_fd, const char *name, struct error *error)
{
	const int fd = recording_open(folder_fd, name, error);

	if (fd < 0)
		return fd;
	if (store->fd >= 0) {
		sync_file(store);
		recording_unlock(store->fd);
		close(store->fd);
	}
	request_sync(store, file_open_dir(folder_fd, "."), true);
	store->fd = fd;
	store->has_lost_name = false;

	const off_t size = lseek(fd, 0, SEEK_END);
	store->size = (uint64_t)MAX(size, 0);
	return size < 0 ? error_from(error, errno) : 0;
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
	int result = -EINVAL;

	for (int tried = 0; result == -EINVAL && tried < PARTS_TRIED; tried++, file.part++) {
		store->current = file;
		result = open_file(store, store->folder.fd,
				   folder_file_name(&store->folder, file).text, error);
	}
	if (result == 0)
		prune(store, 0);
	return result;
}

/* The folder may have been removed or replaced since the last time. */
static int open_day(struct store *store, struct error *error)
{
	const int result = folder_open(&store->folder, store->path, error);

	if (result < 0)
		return result;
	request_sync(store, file_open_dir(store->folder.fd, ".."), true);
	return open_part(store, folder_last_part(&store->folder, day_file_at(store->wall_ns)),
			 error);
}

static int open_named_file(struct store *store, struct error *error)
{
	const char *slash = strrchr(store->path, '/');
	const char *name = slash ? slash + 1 : store->path;
	char folder[PATH_MAX];

	string_printf(folder, sizeof folder, "%.*s.", (int)(name - store->path), store->path);

	const int folder_fd = safe_path_open(folder, SAFE_TO_WRITE, O_PATH, error);
	const int result = folder_fd < 0 ? folder_fd : open_file(store, folder_fd, name, error);
	file_close(folder_fd);
	return result;
}

static int open_place(struct store *store, const struct store_options *options, struct error *error)
{
	struct stat output;

	if (store->is_stream && isatty(STDOUT_FILENO))
		return error_set(error,
				 "a recording is not for a terminal; redirect it, or name a file");
	if (store->is_stream) {
		store->fd = STDOUT_FILENO;
		if (fstat(store->fd, &output) || !S_ISREG(output.st_mode))
			return 0;
	}

	int result = work_queue_open(sync_and_close, NULL, &store->syncs);
	if (result < 0 || store->is_stream)
		return result < 0 ? fail(store, result, error) : 0;
	if (store_path_is_folder(options->path)) {
		folder_init(&store->folder, options);
		result = open_day(store, error);
	} else {
		result = open_named_file(store, error);
	}
	return result < 0 ? blame_file(store, result, error) : 0;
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
static int turn_over(struct store *store, struct error *error)
{
	const uint64_t limit = store->folder.size_limit;
	struct day_file next = store->current;
	int result;

	next.part++;
	if (strcmp(day_file_at(store->wall_ns).day, store->current.day) != 0)
		result = open_day(store, error);
	else if (limit && store->size >= limit / 2) /* so that the limit never takes everything */
		result = open_part(store, next, error);
	else
		return 0;
	return result < 0 ? blame_file(store, result, error) : 1;
}

/* The file was moved or deleted. If no new one can be opened, a moved file stays in use. */
static int begin_again(struct store *store, bool is_deleted, struct error *words)
{
	const struct file_path path = current_path(store);
	const bool was_told = store->has_lost_name;
	struct error cause;
	const int result =
		store->folder.fd >= 0 ? open_day(store, &cause) : open_named_file(store, &cause);

	if (result == 0) {
		error_set(words, "%.300s was %s; the recording goes on in a new file", path.text,
			  is_deleted ? "deleted" : "moved");
		return 1;
	}
	if (is_deleted) {
		error_set(words, "it was deleted, and cannot be created again: %s", cause.text);
		return blame_file(store, result, words);
	}
	store->has_lost_name = true;
	if (!was_told)
		error_set(words,
			  "%.200s cannot be reached; the recording goes on in the old file: %s",
			  path.text, cause.text);
	return 0;
}

static bool leads_to(const char *path, const struct stat *file)
{
	struct stat found;

	return stat(path, &found) == 0 && found.st_dev == file->st_dev &&
	       found.st_ino == file->st_ino;
}

int store_prepare(struct store *store, int64_t wall_ns, struct error *words)
{
	struct stat file = { 0 };

	if (store->is_stream)
		return 0;
	/* On NFS, a file that another node has deleted is stale. */
	if (fstat(store->fd, &file) && errno != ESTALE)
		return fail(store, -errno, words);

	const uint64_t size = (uint64_t)file.st_size;
	const bool was_changed = size != store->size;
	int result = 0;

	if (size < store->size)
		error_set(words, "%.300s was cut short; the recording goes on at its end",
			  current_path(store).text);
	store->size = size;
	store->wall_ns = wall_ns;
	if (!leads_to(current_path(store).text, &file))
		result = begin_again(store, !file.st_nlink, words);
	if (result == 0 && store->folder.fd >= 0)
		result = turn_over(store, words);
	return result ? result : was_changed;
}

int store_write(struct store *store, struct span frame, struct error *error)
{
	const uint64_t limit = store->folder.size_limit;

	if (limit && store->older_bytes && store->older_bytes + store->size + frame.length > limit)
		prune(store, frame.length);

	const int result = file_write(store->fd, frame);
	store->size += frame.length;
	store->needs_sync = store->syncs != NULL;
	return result < 0 ? fail(store, result, error) : 0;
}

bool store_needs_sync(const struct store *store)
{
	return store->needs_sync;
}

int store_start_sync(struct store *store, struct error *error)
{
	const int failure = work_queue_failure(store->syncs);

	sync_file(store);
	return failure < 0 ? fail(store, failure, error) : 0;
}

bool store_writes_to(const struct store *store, const char *path)
{
	struct stat ours;

	return fstat(store->fd, &ours) == 0 && leads_to(path, &ours);
}

int store_close(struct store *store, struct error *error)
{
	int result = work_queue_close(store->syncs);

	if (result == 0 && store->needs_sync)
		result = sync_data(store->fd);
	/* NFS may report a full disk only here. */
	if (store->fd >= 0 && close(store->fd) && result == 0)
		result = -errno;
	if (result < 0)
		fail(store, result, error);
	file_close(store->folder.fd);
	free(store);
	return result;
}
