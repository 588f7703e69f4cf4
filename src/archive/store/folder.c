#include "folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"
#include "proctop/base/safe_path.h"
#include "recording_file.h"

#define SUFFIX ".proctop"
#define PORTABLE "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"

typedef ARRAY_OF(struct day_file) day_file_array;

static int make_and_open(struct span given, struct error *error)
{
	char path[PATH_MAX];
	struct location at;

	while (given.length > 1 && given.at[given.length - 1] == '/')
		given.length--;
	span_copy(given, path, sizeof path);

	int result = safe_path_locate(path, SAFE_TO_WRITE, &at, error);
	if (result == 0 && !at.exists && mkdirat(at.folder_fd, at.name, S_IRWXU) && errno != EEXIST)
		result = error_from(error, errno);
	file_close(at.folder_fd);
	return result < 0 ? result
			  : safe_path_open(path, SAFE_TO_WRITE, O_RDONLY | O_DIRECTORY, error);
}

void folder_init(struct folder *folder, const struct store_options *options)
{
	char *host = folder->host;

	*folder = (struct folder){ -1, "", options->age_limit_ns, options->size_limit };
	span_copy(span_of(options->host[0] ? options->host : "localhost"), host,
		  sizeof folder->host);
	for (char *at = host; *at; at++)
		if (!strchr(PORTABLE, *at) || (at == host && strchr(".-", *at)))
			*at = '_';
}

int folder_open(struct folder *folder, const char *path, struct error *error)
{
	const int fd = make_and_open(span_of(path), error);

	if (fd < 0)
		return fd;
	file_close(folder->fd);
	folder->fd = fd;
	return 0;
}

struct day_file day_file_at(int64_t wall_ns)
{
	const time_t moment = (time_t)(wall_ns / NS_PER_S);
	struct day_file file = { .part = 1 };
	struct tm parts;

	if (!localtime_r(&moment, &parts) || !strftime(file.day, sizeof file.day, "%F", &parts))
		span_copy(span_of("0000-00-00"), file.day, sizeof file.day);
	return file;
}

struct file_name folder_file_name(const struct folder *folder, struct day_file file)
{
	struct file_name name;

	string_printf(name.text, sizeof name.text, "%s-%s", folder->host, file.day);
	if (file.part > 1)
		string_append(name.text, sizeof name.text, ".%u", file.part);
	string_append(name.text, sizeof name.text, SUFFIX);
	return name;
}

static bool is_a_day(const char *day)
{
	for (const char *form = "0000-00-00"; *form; form++, day++)
		if (*form == '-' ? *day != '-' : *day < '0' || *day > '9')
			return false;
	return true;
}

/* Only for a name that folder_file_name() could have made. */
static bool parse_name(const struct folder *folder, const char *name, struct day_file *file)
{
	struct span rest = span_of(name);
	uint64_t part = 1;

	if (!span_strip_prefix(&rest, folder->host) || !span_strip_prefix(&rest, "-") ||
	    !span_strip_suffix(&rest, SUFFIX) ||
	    !span_copy(span_cut(&rest, '.'), file->day, sizeof file->day) || !is_a_day(file->day) ||
	    (rest.length && (!span_to_u64(rest, &part) || part > INT_MAX)))
		return false;
	file->part = (unsigned)MAX(part, 1);
	return strcmp(folder_file_name(folder, *file).text, name) == 0;
}

static int compare_files(const void *left, const void *right)
{
	const struct day_file *a = left;
	const struct day_file *b = right;
	const int order = strcmp(a->day, b->day);

	return order ? order : COMPARE(a->part, b->part);
}

/* The oldest first. What cannot be listed is left alone. */
static day_file_array list_files(const struct folder *folder)
{
	day_file_array files = { 0 };
	struct day_file file;
	const char *name;
	struct dir dir;

	if (dir_open(&dir, folder->fd, ".") < 0)
		return files;
	while (dir_next(&dir, &name) > 0)
		if (parse_name(folder, name, &file) && !ARRAY_PUSH(&files, file))
			break;
	dir_close(&dir);
	ARRAY_SORT(&files, compare_files);
	return files;
}

struct day_file folder_last_part(const struct folder *folder, struct day_file day)
{
	day_file_array files = list_files(folder);

	for (size_t i = 0; i < files.count; i++)
		if (strcmp(files.items[i].day, day.day) == 0)
			day.part = files.items[i].part;
	free(files.items);
	return day;
}

/* Opens and locks it, if it is a recording of this user's that nobody is writing. */
static int claim(const struct folder *folder, const char *name, struct stat *file)
{
	if (fstatat(folder->fd, name, file, AT_SYMLINK_NOFOLLOW) || !S_ISREG(file->st_mode))
		return -EINVAL;

	const int fd =
		openat(folder->fd, name, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0)
		return -errno;
	if (recording_is_ours(fd) && recording_lock(fd))
		return fd;
	close(fd);
	return -EINVAL;
}

uint64_t folder_prune(const struct folder *folder, struct day_file current, int64_t wall_ns,
		      uint64_t room)
{
	const int64_t oldest_s = (wall_ns - folder->age_limit_ns) / NS_PER_S;
	day_file_array files = list_files(folder);
	bool is_full = false;
	uint64_t kept = 0;

	for (size_t i = files.count; i-- > 0;) {
		const struct file_name name = folder_file_name(folder, files.items[i]);
		struct stat file;
		const int fd = compare_files(&files.items[i], &current)
				       ? claim(folder, name.text, &file)
				       : -1;

		if (fd < 0)
			continue;

		const bool is_too_old = folder->age_limit_ns && file.st_mtime < oldest_s;
		is_full |= !is_too_old && kept + (uint64_t)file.st_size > room;
		if (!(is_too_old || is_full) || unlinkat(folder->fd, name.text, 0))
			kept += (uint64_t)file.st_size;
		close(fd);
	}
	free(files.items);
	return kept;
}
