#include "recording_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/format/seeking.h"
#include "proctop/base/array.h"

#define NOT_A_FILE "it is not a plain file; for a pipe or device use --record -"

#define SEARCHED_BYTES (UINT64_C(4) << 20)
#define SCAN_STEP ((size_t)256 << 10)

static int check(int fd, struct error *error)
{
	char start[FRAME_HEADER_SIZE];
	struct frame_header header;
	struct stat file;

	if (fstat(fd, &file) || !S_ISREG(file.st_mode))
		return error_set(error, NOT_A_FILE);
	/* Its owner could read our command lines, whatever its mode is now. */
	if (file.st_uid != geteuid())
		return error_set(error, "it is another user's; choose another name");

	/* Less than a header is what a full disk left of the first frame. */
	const ssize_t length = pread(fd, start, sizeof start, 0);
	const int result =
		length < 0 ? -EBADMSG
			   : frame_header_parse((struct span){ start, (size_t)length }, &header);
	if (result == -EPROTONOSUPPORT)
		return error_set(error, "a newer proctop wrote it; choose another name");
	if (result == -EBADMSG || (!length && file.st_nlink > 1))
		return error_set(error, "it exists and is not a recording; choose another name");
	return 0;
}

/* Of the first byte that is not zero; the size if there is none, or a negative errno. */
static int64_t first_nonzero(struct file_reader *reader)
{
	for (uint64_t offset = 0;; offset += SCAN_STEP) {
		struct span bytes;

		offset = file_reader_skip_hole(reader, offset);

		const int result = file_reader_read(reader, offset, SCAN_STEP, &bytes);
		size_t zeros = 0;
		if (result < 0)
			return result;
		while (zeros < bytes.length && !bytes.at[zeros])
			zeros++;
		if (zeros < SCAN_STEP)
			return (int64_t)(offset + zeros);
	}
}

/* Whether its last frame is the end of the file. An archive that holds a recording goes on. */
static bool ends_in_frame(struct file_reader *reader, uint64_t size)
{
	struct frame_position place = { .offset = size - MIN(size, SEARCHED_BYTES) };
	uint64_t end = 0;

	for (; seek_header(reader, size, &place) > 0; place.offset += FRAME_HEADER_SIZE)
		end = place.offset + frame_size(&place.header);
	return end && end + FRAME_HEADER_SIZE > size;
}

/* A crash leaves zeros where the size of a file had reached the disk, and its data had not. */
static bool is_damaged_recording(struct file_reader *reader)
{
	const int64_t size = file_reader_size(reader);
	const int64_t start = first_nonzero(reader);
	struct frame_position place = { .offset = (uint64_t)start };

	if (size <= 0 || start < 0)
		return false;
	return start == size || ends_in_frame(reader, (uint64_t)size) ||
	       (start > 0 && seek_header(reader, place.offset + SEARCHED_BYTES, &place) > 0);
}

bool recording_is_ours(int fd)
{
	struct file_reader reader;
	struct error ignored;
	struct stat file;

	if (check(fd, &ignored) == 0)
		return true;
	if (fstat(fd, &file) || file.st_uid != geteuid() ||
	    file_reader_adopt(&reader, fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
		return false;

	const bool is_ours = is_damaged_recording(&reader);
	file_reader_close(&reader);
	return is_ours;
}

/* Some network file systems have no locks, which is no reason not to record. */
bool recording_lock(int fd)
{
	return flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void recording_unlock(int fd)
{
	flock(fd, LOCK_UN);
}

static int explain(int failure, struct error *error)
{
	if (failure == ELOOP)
		return error_set(error, "it is a symbolic link; name the file itself");
	if (failure == ENXIO)
		return error_set(error, NOT_A_FILE);
	return error_from(error, failure);
}

int recording_open(int dir_fd, const char *path, struct error *error)
{
	const int flags = O_RDWR | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK;
	int fd = openat(dir_fd, path, flags | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
	const bool exists = fd < 0 && errno == EEXIST;
	struct stat file;

	/* Merely to open a device can have an effect. */
	if (exists && fstatat(dir_fd, path, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
	    !S_ISREG(file.st_mode))
		return explain(S_ISLNK(file.st_mode) ? ELOOP : ENXIO, error);
	if (exists)
		fd = openat(dir_fd, path, flags);
	if (fd < 0)
		return explain(errno, error);

	int result = exists ? check(fd, error) : 0;
	if (result == 0 && !recording_lock(fd)) {
		error_set(error,
			  "another proctop is recording there; stop it, or choose another name");
		result = -EBUSY;
	}
	if (result < 0)
		close(fd);
	return result < 0 ? result : fd;
}
