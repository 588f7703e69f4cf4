#include "open_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proctop/base/dir.h"
#include "proctop/base/error.h"
#include "proctop/base/file.h"
#include "proctop/base/mountinfo.h"
#include "proctop/base/number_list.h"
#include "proctop/procfs/task_files.h"

enum {
	FILE_LIMIT = 4096
};

/* Asking a file's size calls its file system. These answer from memory; any other might hang. */
static bool is_local_type(struct span type)
{
	static const char *const local[] = { "ext2",	"ext3",	 "ext4",      "xfs",	  "btrfs",
					     "f2fs",	"zfs",	 "bcachefs",  "vfat",	  "exfat",
					     "tmpfs",	"ramfs", "hugetlbfs", "squashfs", "erofs",
					     "iso9660", "rootfs" };

	for (size_t i = 0; i < ARRAY_SIZE(local); i++)
		if (span_is(type, local[i]))
			return true;
	return false;
}

static int list_safe_mounts(int process_fd, int_array *ids)
{
	struct line_reader reader;
	struct span line;
	int result = line_reader_open(&reader, process_fd, "mountinfo");

	while (result >= 0 && (result = line_reader_next(&reader, &line)) > 0) {
		struct mount mount;

		if (mountinfo_line_parse(line, &mount) && mount.id <= INT_MAX &&
		    is_local_type(mount.type) && !ARRAY_PUSH(ids, (int)mount.id))
			result = -ENOMEM;
	}
	line_reader_close(&reader);
	ARRAY_SORT(ids, array_compare_ints);
	return result == -ENOMEM ? result : 0;
}

static bool info_number(struct span info, const char *key, int64_t *number)
{
	struct span value;

	return keyed_find(info, key, &value) && keyed_number(value, number);
}

static void store_flags(struct span info, struct entity *file)
{
	struct span octal;

	/* The last digit has the access mode. */
	if (keyed_find(info, "flags", &octal) && octal.length)
		entity_set(file, FILE_FLAGS, (uint64_t)octal.at[octal.length - 1] & O_ACCMODE);
}

static void store_position(int process_fd, const char *link, struct span info,
			   const int_array *safe_mounts, struct entity *file)
{
	struct stat status;
	int64_t number;

	if (text_chars(file->name)[0] != '/') /* a pipe, a socket, an eventfd */
		return;
	if (info_number(info, "pos", &number))
		entity_set(file, FILE_OFFSET, (uint64_t)number);
	if (info_number(info, "ino", &number))
		entity_set(file, FILE_INODE, (uint64_t)number);
	if (info_number(info, "mnt_id", &number) && number <= INT_MAX &&
	    number_list_has(safe_mounts, (int)number) &&
	    fstatat(process_fd, link, &status, 0) == 0 && S_ISREG(status.st_mode))
		entity_set(file, FILE_SIZE, (uint64_t)status.st_size);
}

static int add_file(int process_fd, int fd, const int_array *safe_mounts, struct buffer *info,
		    struct entity_list *list)
{
	char link[32];
	char path[32];
	char target[PATH_MAX];
	const ssize_t length = readlinkat(process_fd, string_printf(link, sizeof link, "fd/%d", fd),
					  target, sizeof target);

	if (length < 0) /* unless it is denied, it was closed meanwhile */
		return error_is_denial(-errno) ? -errno : 0;

	struct entity *file =
		entity_list_add(list, ENTITY_FILE, fd, (struct span){ target, (size_t)length });
	if (!file)
		return -ENOMEM;
	/* What follows the first lines, for epoll and inotify, can be huge. */
	file_read_record(process_fd, string_printf(path, sizeof path, "fdinfo/%d", fd), 256, info);
	store_flags(buffer_span(info), file);
	store_position(process_fd, link, buffer_span(info), safe_mounts, file);
	return 0;
}

int open_files_read(int process_fd, struct entity_list *list)
{
	int_array fds = { 0 };
	int_array safe_mounts = { 0 };
	struct buffer info = { 0 };
	int result = dir_list_numbers(process_fd, "fd", &fds);

	if (result == 0)
		result = list_safe_mounts(process_fd, &safe_mounts);
	for (size_t i = 0; i < fds.count && result == 0; i++)
		result = i < FILE_LIMIT
				 ? add_file(process_fd, fds.items[i], &safe_mounts, &info, list)
				 : -E2BIG;
	buffer_free(&info);
	free(safe_mounts.items);
	free(fds.items);
	return result;
}
