#include "proctop/base/file_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proctop/base/array.h"
#include "proctop/base/file.h"

/* Small reads are served from one buffer, and so cost no system call each. */
#define READ_AHEAD ((size_t)16 << 10)
/* The buffer grows by no more than this beyond what the file has really given. */
#define LONGEST_READ ((size_t)256 << 10)

int file_reader_adopt(struct file_reader *reader, int fd)
{
	struct stat about = { 0 };

	*reader = (struct file_reader){ .fd = -1 };
	if (fd < 0)
		return fd;

	const int result = fstat(fd, &about) ? -errno : S_ISDIR(about.st_mode) ? -EISDIR : 0;
	if (result < 0)
		close(fd);
	else
		*reader = (struct file_reader){ fd, .is_stream = !S_ISREG(about.st_mode) };
	return result;
}

int file_reader_open(struct file_reader *reader, int dir_fd, const char *path)
{
	if (!path_is_stream(path))
		return file_reader_adopt(reader, file_open(dir_fd, path));

	const int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return file_reader_adopt(reader, fd < 0 ? -errno : fd);
}

void file_reader_close(struct file_reader *reader)
{
	buffer_free(&reader->held);
	file_close(reader->fd);
	reader->fd = -1;
}

int64_t file_reader_size(const struct file_reader *reader)
{
	struct stat about;

	if (reader->is_stream)
		return -ESPIPE;
	return fstat(reader->fd, &about) ? -errno : about.st_size;
}

/* Adds to the buffer. Returns how many bytes, which is 0 at the end, or a negative errno. */
static ssize_t read_more(struct file_reader *reader, size_t missing)
{
	struct buffer *held = &reader->held;
	const size_t step = CLAMP(reader->is_stream ? 0 : missing, READ_AHEAD, LONGEST_READ);
	const off_t end = (off_t)(reader->held_offset + held->length);

	held->failed = false;
	if (!buffer_reserve(held, step))
		return -ENOMEM;

	char *out = held->bytes + held->length;
	const ssize_t got =
		TEMP_FAILURE_RETRY(reader->is_stream ? read(reader->fd, out, step)
						     : pread(reader->fd, out, step, end));
	held->length += (size_t)MAX(got, 0);
	return got < 0 ? -errno : got;
}

static int fill(struct file_reader *reader, uint64_t offset, size_t length)
{
	struct buffer *held = &reader->held;

	if (reader->is_stream && offset < reader->held_offset)
		return -ESPIPE;
	if (!reader->is_stream) { /* what is held may have been cut off and written anew */
		held->length = 0;
		reader->held_offset = offset;
		if (offset > INT64_MAX / 2)
			return 0;
	}
	for (;;) {
		const size_t passed = (size_t)MIN(offset - reader->held_offset, held->length);

		buffer_shift(held, passed);
		reader->held_offset += passed;
		if (held->length >= length)
			return 0;

		const ssize_t got = read_more(reader, length - held->length);
		if (got == -EAGAIN && reader->is_stream)
			file_await(reader->fd, -1);
		else if (got <= 0)
			return (int)got;
	}
}

struct span file_reader_held(const struct file_reader *reader, uint64_t offset)
{
	if (offset < reader->held_offset || offset - reader->held_offset >= reader->held.length)
		return span_of("");
	return span_after(buffer_span(&reader->held), (size_t)(offset - reader->held_offset));
}

int file_reader_read(struct file_reader *reader, uint64_t offset, size_t length, struct span *bytes)
{
	const int result =
		file_reader_held(reader, offset).length < length ? fill(reader, offset, length) : 0;

	*bytes = file_reader_held(reader, offset);
	bytes->length = result < 0 ? 0 : MIN(bytes->length, length);
	return result;
}

uint64_t file_reader_skip_hole(const struct file_reader *reader, uint64_t offset)
{
	int64_t data = lseek(reader->fd, (off_t)offset, SEEK_DATA);

	if (data < 0 && errno == ENXIO)
		data = file_reader_size(reader);
	return MAX((uint64_t)MAX(data, 0), offset);
}
