#include "proctop/base/window.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proctop/base/array.h"
#include "proctop/base/file.h"

enum {
	/* Small reads are served from one copy, and so cost no system call each. */
	READ_AHEAD = 16 * 1024
};

/*
 * Touching a mapped page that the file has lost raises SIGBUS. A signal handler has no argument,
 * so what it needs has to be here.
 */
static _Thread_local sigjmp_buf *volatile way_out;
static struct sigaction earlier_action;
static pthread_mutex_t action_lock = PTHREAD_MUTEX_INITIALIZER;

void window_catch_fault(void)
{
	if (way_out)
		siglongjmp(*way_out, 1);
}

static void on_bus_error(int number)
{
	window_catch_fault();
	sigaction(number, &earlier_action, NULL);
	(void)raise(number);
}

static void expect_faults(void)
{
	const struct sigaction ours = { .sa_handler = on_bus_error };
	struct sigaction found;

	pthread_mutex_lock(&action_lock);
	if (!sigaction(SIGBUS, &ours, &found) && found.sa_handler != on_bus_error)
		earlier_action = found;
	pthread_mutex_unlock(&action_lock);
}

static bool copy_mapped(char *out, const char *mapped, size_t length)
{
	sigjmp_buf landing;

	if (sigsetjmp(landing, 1)) {
		way_out = NULL;
		return false;
	}
	way_out = &landing;
	atomic_signal_fence(memory_order_seq_cst);
	memcpy(out, mapped, length);
	atomic_signal_fence(memory_order_seq_cst);
	way_out = NULL;
	return true;
}

int window_adopt(struct window *window, int fd)
{
	struct stat about = { 0 };

	*window = (struct window){ .fd = -1 };
	if (fd < 0)
		return fd;

	const int result = fstat(fd, &about) ? -errno : S_ISDIR(about.st_mode) ? -EISDIR : 0;
	if (result < 0) {
		close(fd);
		return result;
	}
	window->fd = fd;
	window->is_stream = !S_ISREG(about.st_mode);
	if (!window->is_stream)
		expect_faults();
	return 0;
}

int window_open(struct window *window, int dir_fd, const char *path)
{
	if (!path_is_stream(path))
		return window_adopt(window, file_open(dir_fd, path));

	const int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return window_adopt(window, fd < 0 ? -errno : fd);
}

static void unmap(struct window *window)
{
	if (window->mapped)
		munmap(window->mapped, WINDOW_BYTES);
	window->mapped = NULL;
}

void window_release(struct window *window)
{
	if (window->is_stream)
		return;
	unmap(window);
	buffer_free(&window->held);
}

void window_close(struct window *window)
{
	unmap(window);
	buffer_free(&window->held);
	file_close(window->fd);
	window->fd = -1;
}

int64_t window_size(const struct window *window)
{
	struct stat about;

	if (window->is_stream)
		return -ESPIPE;
	return fstat(window->fd, &about) ? -errno : about.st_size;
}

static bool slide_to(struct window *window, uint64_t offset)
{
	const uint64_t start = offset - offset % WINDOW_BYTES;

	if (window->mapped && window->mapped_offset == start)
		return true;
	unmap(window);

	char *mapped = mmap(NULL, WINDOW_BYTES, PROT_READ, MAP_PRIVATE, window->fd, (off_t)start);
	if (mapped == MAP_FAILED)
		return false;
	window->mapped = mapped;
	window->mapped_offset = start;
	return true;
}

/* Adds up to `length` bytes to the copy, from within one mapping. Returns how many. */
static ssize_t hold_piece(struct window *window, size_t length)
{
	const uint64_t offset = window->held_offset + window->held.length;
	const size_t within = (size_t)(offset % WINDOW_BYTES);
	char *out = window->held.bytes + window->held.length;

	length = MIN(length, WINDOW_BYTES - within);
	if (slide_to(window, offset) && copy_mapped(out, window->mapped + within, length))
		return (ssize_t)length;

	/* A plain read tells a lost page from a bad disk, and serves where mmap does not. */
	const ssize_t got = TEMP_FAILURE_RETRY(pread(window->fd, out, length, (off_t)offset));
	return got < 0 ? -errno : got;
}

/* How many of `length` bytes from the start of the copy the file has now. */
static int64_t present_bytes(const struct window *window, size_t length)
{
	const int64_t size = window_size(window);

	if (size < 0)
		return size;
	if ((uint64_t)size <= window->held_offset)
		return 0;
	return (int64_t)MIN((uint64_t)size - window->held_offset, length);
}

static int hold_from_file(struct window *window, uint64_t offset, size_t length)
{
	struct buffer *held = &window->held;

	buffer_clear(held);
	window->held_offset = offset;

	int64_t present = present_bytes(window, MAX(length, READ_AHEAD));
	if (present <= 0)
		return (int)present;
	if (!buffer_reserve(held, (size_t)present))
		return -ENOMEM;
	while (held->length < (size_t)present) {
		const ssize_t got = hold_piece(window, (size_t)present - held->length);

		if (got < 0)
			return (int)got;
		if (!got)
			break;
		held->length += (size_t)got;
	}
	/* Where the file was cut within a page, the rest of that page has read as zeros. */
	present = present_bytes(window, held->length);
	held->length = (size_t)MAX(present, 0);
	return (int)MIN(present, 0);
}

static void forget_before(struct window *window, uint64_t offset)
{
	struct buffer *held = &window->held;
	const size_t gone = (size_t)MIN(offset - window->held_offset, held->length);

	buffer_shift(held, gone);
	window->held_offset += gone;
}

static int hold_from_stream(struct window *window, uint64_t offset, size_t length)
{
	struct buffer *held = &window->held;

	if (offset < window->held_offset)
		return -ESPIPE;
	forget_before(window, offset);
	while (window->held_offset < offset || held->length < length) {
		held->failed = false;
		if (!buffer_reserve(held, READ_AHEAD))
			return -ENOMEM;

		const ssize_t got = read(window->fd, held->bytes + held->length, READ_AHEAD);
		if (got > 0) {
			held->length += (size_t)got;
			forget_before(window, offset);
		} else if (!got) {
			break;
		} else if (errno == EAGAIN) {
			file_await(window->fd, -1);
		} else if (errno != EINTR) {
			return -errno;
		}
	}
	return 0;
}

static struct span held_from(const struct window *window, uint64_t offset)
{
	const struct buffer *held = &window->held;

	if (offset < window->held_offset || offset - window->held_offset >= held->length)
		return span_of("");

	return span_after(buffer_span(held), (size_t)(offset - window->held_offset));
}

int window_read(struct window *window, uint64_t offset, size_t length, struct span *bytes)
{
	int result = 0;

	if (held_from(window, offset).length < length)
		result = window->is_stream ? hold_from_stream(window, offset, length)
					   : hold_from_file(window, offset, length);
	*bytes = held_from(window, offset);
	bytes->length = result < 0 ? 0 : MIN(bytes->length, length);
	return result;
}

uint64_t window_skip_hole(const struct window *window, uint64_t offset)
{
	int64_t data = lseek(window->fd, (off_t)offset, SEEK_DATA);

	if (data < 0 && errno == ENXIO)
		data = window_size(window);
	return MAX((uint64_t)MAX(data, 0), offset);
}

bool window_await(const struct window *window, uint64_t offset, int timeout_ms)
{
	return !window->is_stream || held_from(window, offset).length ||
	       file_await(window->fd, timeout_ms);
}
