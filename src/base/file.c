#include "proctop/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/array.h"

enum {
	READ_STEP = 4096
};

bool path_is_stream(const char *path)
{
	return strcmp(path, "-") == 0;
}

bool path_names_file(const char *path)
{
	return path[0] && !path_is_stream(path);
}

int file_open(int dir_fd, const char *path)
{
	const int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? -errno : fd;
}

int file_open_dir(int dir_fd, const char *path)
{
	const int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_DIRECTORY);

	return fd < 0 ? -errno : fd;
}

void file_close(int fd)
{
	if (fd >= 0)
		close(fd);
}

static ssize_t read_some(int fd, char *out, size_t size)
{
	const ssize_t length = TEMP_FAILURE_RETRY(read(fd, out, size));

	return length < 0 ? -errno : length;
}

enum file_kind {
	FILE_STREAM = 0,
	FILE_RECORD = 1 << 0, /* a short read is its end */
	FILE_AGAIN = 1 << 1,  /* from its start, wherever the offset is */
};

static ssize_t read_on(int fd, enum file_kind kind, size_t room, const struct buffer *into)
{
	if (!(kind & FILE_AGAIN))
		return read_some(fd, into->bytes + into->length, room);

	const ssize_t length = TEMP_FAILURE_RETRY(
		pread(fd, into->bytes + into->length, room, (off_t)into->length));
	return length < 0 ? -errno : length;
}

static int read_to_end(int fd, size_t limit, enum file_kind kind, struct buffer *into)
{
	buffer_clear(into);
	while (into->length <= limit) {
		if (!buffer_reserve(into, READ_STEP))
			return -ENOMEM;

		/* One byte beyond the limit tells a full file from a cut one. */
		const size_t room = MIN(into->capacity - 2, limit) + 1 - into->length;
		const ssize_t length = read_on(fd, kind, room, into);

		if (length <= 0)
			return (int)length;
		into->length += (size_t)length;
		if (kind & FILE_RECORD && (size_t)length < room)
			return 0;
	}
	into->length = limit;
	return -EFBIG;
}

static int read_path(int dir_fd, const char *path, size_t limit, enum file_kind kind,
		     struct buffer *into)
{
	const int fd = file_open(dir_fd, path);

	buffer_clear(into);
	if (fd < 0)
		return fd;
	const int result = read_to_end(fd, limit, kind, into);
	close(fd);
	return result;
}

int file_read(int dir_fd, const char *path, size_t limit, struct buffer *into)
{
	return read_path(dir_fd, path, limit, FILE_STREAM, into);
}

int file_read_open(int fd, size_t limit, struct buffer *into)
{
	return read_to_end(fd, limit, FILE_STREAM, into);
}

int file_read_record(int dir_fd, const char *path, size_t limit, struct buffer *into)
{
	return read_path(dir_fd, path, limit, FILE_RECORD, into);
}

static int read_kept(int *fd, int dir_fd, const char *path, size_t limit, enum file_kind kind,
		     struct buffer *into)
{
	const int result = *fd < 0 ? -EBADF : read_to_end(*fd, limit, kind | FILE_AGAIN, into);

	if (result == 0 || result == -EFBIG)
		return result;
	file_close(*fd);
	buffer_clear(into);
	*fd = file_open(dir_fd, path);
	return *fd < 0 ? *fd : read_to_end(*fd, limit, kind, into);
}

int file_read_kept(int *fd, int dir_fd, const char *path, size_t limit, struct buffer *into)
{
	return read_kept(fd, dir_fd, path, limit, FILE_STREAM, into);
}

int file_read_kept_record(int *fd, int dir_fd, const char *path, size_t limit, struct buffer *into)
{
	return read_kept(fd, dir_fd, path, limit, FILE_RECORD, into);
}

int file_read_value(int dir_fd, const char *path, char *out, size_t size)
{
	char raw[4096];
	const int fd = file_open(dir_fd, path);

	out[0] = '\0';
	if (fd < 0)
		return fd;
	const ssize_t length = read_some(fd, raw, sizeof raw);
	close(fd);
	if (length < 0)
		return (int)length;
	return span_copy(span_trim((struct span){ raw, (size_t)length }), out, size) ? 0 : -EFBIG;
}

int file_read_number(int dir_fd, const char *path, int64_t *number)
{
	char digits[32];
	const int result = file_read_value(dir_fd, path, digits, sizeof digits);

	if (result < 0)
		return result;
	return span_to_i64(span_of(digits), number) ? 0 : -EINVAL;
}

int file_write(int fd, struct span bytes)
{
	while (bytes.length) {
		const ssize_t length = write(fd, bytes.at, bytes.length);

		if (length >= 0) {
			bytes.at += length;
			bytes.length -= (size_t)length;
		} else if (errno == EAGAIN) { /* we may have inherited a non-blocking pipe */
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return -errno;
		}
	}
	return 0;
}

bool file_await(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) > 0;
}

void line_reader_start(struct line_reader *reader, int fd)
{
	reader->fd = fd;
	reader->unread = (struct span){ reader->bytes, 0 };
	reader->in_long_line = false;
}

int line_reader_open(struct line_reader *reader, int dir_fd, const char *path)
{
	line_reader_start(reader, file_open(dir_fd, path));
	return MIN(reader->fd, 0);
}

/* Reads until `unread` holds a newline, fills the buffer, or has the last of the file. */
static int fill_line(struct line_reader *reader)
{
	struct span *unread = &reader->unread;

	while (!span_has(*unread, '\n') && unread->length < sizeof reader->bytes) {
		memmove(reader->bytes, unread->at, unread->length);
		unread->at = reader->bytes;

		const ssize_t length = read_some(reader->fd, reader->bytes + unread->length,
						 sizeof reader->bytes - unread->length);
		if (length <= 0)
			return (int)length;
		unread->length += (size_t)length;
	}
	return 0;
}

int line_reader_next(struct line_reader *reader, struct span *line)
{
	bool is_remainder;

	do {
		const int result = fill_line(reader);

		if (result < 0 || !reader->unread.length)
			return result;
		is_remainder = reader->in_long_line;
		*line = span_cut(&reader->unread, '\n');
		reader->in_long_line = line->length == sizeof reader->bytes;
	} while (is_remainder);
	return 1;
}

void line_reader_close(struct line_reader *reader)
{
	file_close(reader->fd);
	reader->fd = -1;
}
