#include "fd_table.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "mount_cache.h"
#include "proctop/base/clock.h"
#include "proctop/base/dir.h"
#include "proctop/base/error.h"
#include "proctop/base/file.h"
#include "proctop/procfs/task_files.h"

enum {
	DESCRIPTOR_LIMIT = 1 << 18,
	INFO_LIMIT = 1 << 16, /* a thousand locks through one descriptor */
	BLOCK_BYTES = 512,
	RISES_AFTER_A_SEEK = 5,
};

#define PACE_WINDOW_S 30.0F

struct fd_reader {
	struct fd_table *table;
	const struct fd_table *earlier;
	struct mount_cache *mounts;
	int process_fd;
	int links_fd;
	char link[16]; /* the descriptor at hand, as a name in `links_fd` */
	struct buffer info;
};

struct fd_table *fd_table_new(struct task_id process, bool has_details)
{
	struct fd_table *table = calloc(1, sizeof *table);

	if (!table)
		return NULL;
	refcount_init(&table->refs);
	table->process = process;
	table->has_details = has_details;
	return table;
}

struct fd_table *fd_table_hold(struct fd_table *table)
{
	if (table)
		refcount_hold(&table->refs);
	return table;
}

void fd_table_drop(struct fd_table *table)
{
	if (!table || !refcount_drop(&table->refs))
		return;
	for (size_t i = 0; i < table->all.count; i++)
		text_drop(table->all.items[i].name);
	free(table->all.items);
	free(table->locks.items);
	free(table);
}

static int compare_to_descriptor(const void *fd, const void *descriptor)
{
	return COMPARE(*(const int *)fd, ((const struct descriptor *)descriptor)->fd);
}

const struct descriptor *fd_table_find(const struct fd_table *table, int fd)
{
	return table ? ARRAY_FIND(&table->all, &fd, compare_to_descriptor) : NULL;
}

/* What statx() does not have in memory it would ask the server for, unless told not to. */
static bool stat_cached(const struct fd_reader *reader, struct stat *status)
{
#ifdef STATX_SIZE
	const unsigned wanted = STATX_TYPE | STATX_NLINK | STATX_INO | STATX_SIZE | STATX_BLOCKS;
	struct statx cached = { 0 };

	/* On an old kernel, glibc's statx() would fall back on a stat() that can hang. */
	if (syscall(SYS_statx, reader->links_fd, reader->link, AT_STATX_DONT_SYNC, wanted,
		    &cached) < 0 ||
	    !(cached.stx_mask & STATX_TYPE) || !(cached.stx_mask & STATX_SIZE))
		return false;
	*status = (struct stat){ .st_mode = cached.stx_mode,
				 .st_dev = makedev(cached.stx_dev_major, cached.stx_dev_minor),
				 .st_nlink = cached.stx_nlink,
				 .st_ino = cached.stx_ino,
				 .st_size = (off_t)cached.stx_size,
				 .st_blocks = (blkcnt_t)cached.stx_blocks };
	return true;
#else
	(void)reader;
	(void)status;
	return false;
#endif
}

static enum fd_kind kind_of_mode(mode_t mode)
{
	return S_ISREG(mode)			? FD_KIND_REGULAR
	       : S_ISDIR(mode)			? FD_KIND_DIRECTORY
	       : S_ISFIFO(mode)			? FD_KIND_PIPE
	       : S_ISCHR(mode) || S_ISBLK(mode) ? FD_KIND_DEVICE
						: FD_KIND_OTHER;
}

static void read_status(const struct fd_reader *reader, int mount_id, struct descriptor *file)
{
	const struct known_mount mount =
		mount_cache_get(reader->mounts, reader->process_fd, mount_id);
	struct span name = span_of(file->name->chars);
	const bool is_memfd = !mount.device && span_strip_prefix(&name, "/memfd:");
	struct stat status;
	const enum stat_safety safety = is_memfd ? STAT_LOCAL : mount.safety;

	file->id.device = file->id.device ? file->id.device : mount.device;
	/* statx() first, as the id of a local mount may just have passed to a remote one. */
	if (safety == STAT_UNSAFE ||
	    (!stat_cached(reader, &status) &&
	     (safety != STAT_LOCAL || fstatat(reader->links_fd, reader->link, &status, 0) < 0)))
		return;
	file->kind = is_memfd ? FD_KIND_MEMFD : kind_of_mode(status.st_mode);
	file->stat_device = status.st_dev;
	file->id.inode = file->id.inode ? file->id.inode : status.st_ino;
	/* The name also ends in "(deleted)" where another link keeps the file. */
	file->is_deleted &= !is_memfd && status.st_nlink == 0;
	file->has_offset &= S_ISREG(status.st_mode) || S_ISBLK(status.st_mode);
	file->has_size = S_ISREG(status.st_mode);
	file->size = (uint64_t)status.st_size;
	file->space = (uint64_t)status.st_blocks * BLOCK_BYTES;
}

static int add_locks(struct fd_reader *reader, struct descriptor *file)
{
	struct held_lock held = { .fd = file->fd };

	for (struct span rest = buffer_span(&reader->info); rest.length;) {
		struct span line = span_cut(&rest, '\n');

		if (!span_strip_prefix(&line, "lock:") || !lock_line_parse(line, &held.lock))
			continue;
		file->id = held.lock.file;
		if (!ARRAY_PUSH(&reader->table->locks, held))
			return -ENOMEM;
	}
	return 0;
}

static bool info_number(const struct fd_reader *reader, const char *key, uint64_t *number)
{
	struct span value;

	return keyed_find(buffer_span(&reader->info), key, &value) && span_to_u64(value, number);
}

static void store_access(const struct fd_reader *reader, struct descriptor *file)
{
	struct span value;
	char octal[16];

	if (!keyed_find(buffer_span(&reader->info), "flags", &value) ||
	    !span_copy(value, octal, sizeof octal))
		return;

	const unsigned long access = strtoul(octal, NULL, 8) & (O_ACCMODE | O_PATH);
	file->has_access = true;
	file->reads = access == O_RDONLY || access == O_RDWR;
	file->writes = access == O_WRONLY || access == O_RDWR;
}

/* The mean since it began to move, and then a moving one. */
static struct read_pace next_pace(struct read_pace pace, double risen, double elapsed_s)
{
	if (risen < 0)
		return (struct read_pace){ .doubts = RISES_AFTER_A_SEEK };
	pace.still_s = risen > 0 ? 0 : pace.still_s + (float)elapsed_s;
	if (risen > 0 && pace.doubts)
		pace.doubts--;
	if (risen == 0 && (pace.moving_s == 0 || pace.still_s >= PACE_WINDOW_S))
		return (struct read_pace){ .doubts = pace.doubts };
	pace.moving_s = MIN(pace.moving_s + (float)elapsed_s, PACE_WINDOW_S);
	pace.bytes_per_s += (float)((risen / elapsed_s - (double)pace.bytes_per_s) *
				    MIN(elapsed_s / (double)pace.moving_s, 1));
	return pace;
}

static void follow_offset(const struct fd_reader *reader, struct descriptor *file)
{
	const struct descriptor *earlier = fd_table_find(reader->earlier, file->fd);

	if (earlier && earlier->has_offset && file->has_offset && earlier->name == file->name &&
	    earlier->id.inode == file->id.inode &&
	    reader->table->read_ns > reader->earlier->read_ns)
		file->pace =
			next_pace(earlier->pace, (double)file->offset - (double)earlier->offset,
				  seconds(reader->table->read_ns - reader->earlier->read_ns));
}

static int read_details(struct fd_reader *reader, struct descriptor *file)
{
	char path[32];
	struct span name = span_of(file->name->chars);
	uint64_t number;
	const int result = file_read_record(
		reader->process_fd, string_printf(path, sizeof path, "fdinfo/%s", reader->link),
		INFO_LIMIT, &reader->info);

	if (result < 0 && result != -EFBIG)
		return error_is_shortage(result) ? result : 0;
	store_access(reader, file);
	file->has_offset = info_number(reader, "pos", &file->offset);
	file->is_deleted = span_strip_suffix(&name, " (deleted)");
	info_number(reader, "ino", &file->id.inode);
	if (add_locks(reader, file) < 0)
		return -ENOMEM;
	if (info_number(reader, "mnt_id", &number) && number <= INT_MAX)
		read_status(reader, (int)number, file);
	follow_offset(reader, file);
	return 0;
}

/* The link's own mode has it too, and an epoll's fdinfo can be huge. */
static void read_access(const struct fd_reader *reader, struct descriptor *descriptor)
{
	struct stat link;

	if (fstatat(reader->links_fd, reader->link, &link, AT_SYMLINK_NOFOLLOW) < 0)
		return;
	descriptor->has_access = true;
	descriptor->reads = link.st_mode & S_IRUSR;
	descriptor->writes = link.st_mode & S_IWUSR;
}

static bool is_inode_link(struct span target, const char *prefix, uint64_t *inode)
{
	return span_strip_prefix(&target, prefix) && span_strip_suffix(&target, "]") &&
	       span_to_u64(target, inode);
}

static int describe(struct fd_reader *reader, struct span target, struct descriptor *descriptor)
{
	if (is_inode_link(target, "socket:[", &descriptor->id.inode)) {
		descriptor->kind = FD_KIND_SOCKET;
		descriptor->id.device = SOCKET_DEVICE;
		descriptor->has_access = descriptor->reads = descriptor->writes = true;
		return 0;
	}
	if (is_inode_link(target, "pipe:[", &descriptor->id.inode)) {
		descriptor->kind = FD_KIND_PIPE;
		descriptor->id.device = PIPE_DEVICE;
		read_access(reader, descriptor);
		return 0;
	}

	const struct descriptor *earlier = fd_table_find(reader->earlier, descriptor->fd);
	descriptor->kind = target.at[0] == '/' ? FD_KIND_PATH : FD_KIND_OTHER;
	descriptor->name = earlier ? text_hold(earlier->name) : NULL;
	if (text_update(&descriptor->name, target) < 0)
		return -ENOMEM;
	if (reader->table->has_details && descriptor->kind == FD_KIND_PATH)
		return read_details(reader, descriptor);
	if (reader->table->has_details)
		read_access(reader, descriptor);
	return 0;
}

/* There is room for it. */
static int add_descriptor(struct fd_reader *reader, int fd)
{
	char target[PATH_MAX];
	const ssize_t length = readlinkat(
		reader->links_fd, string_printf(reader->link, sizeof reader->link, "%d", fd),
		target, sizeof target);

	if (length <= 0 && errno != ENAMETOOLONG) /* unless it is denied, it was closed meanwhile */
		return error_is_denial(-errno) ? -errno : 0;

	struct descriptor *descriptor = &reader->table->all.items[reader->table->all.count++];
	*descriptor = (struct descriptor){ .fd = fd };
	return describe(reader,
			length > 0 ? (struct span){ target, (size_t)length }
				   : span_of("/... (path too long)"),
			descriptor);
}

int fd_table_read(struct fd_table *table, int process_fd, const struct fd_table *earlier,
		  struct mount_cache *mounts)
{
	struct fd_reader reader = { table, earlier, mounts, process_fd,
				    .links_fd = file_open_dir(process_fd, "fd") };
	int_array fds = { 0 };
	int result = reader.links_fd < 0 ? reader.links_fd
					 : dir_list_numbers(reader.links_fd, ".", &fds);
	const size_t count = MIN(fds.count, DESCRIPTOR_LIMIT);

	if (result == 0 && !ARRAY_RESERVE(&table->all, count))
		result = -ENOMEM;
	for (size_t i = 0; i < count && result == 0; i++)
		result = add_descriptor(&reader, fds.items[i]);
	if (result == 0 && count < fds.count)
		result = -E2BIG;
	file_close(reader.links_fd);
	buffer_free(&reader.info);
	free(fds.items);
	return result;
}
