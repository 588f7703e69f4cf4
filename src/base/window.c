#include "proctop/base/window.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	/* Shorter runs cost less from the reader, which reads ahead. */
	SHORTEST_RUN = 4096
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

void window_close(struct window *window)
{
	if (window->mapped)
		munmap(window->mapped, WINDOW_BYTES);
	window->mapped = NULL;
}

/* False where the run does not fit in one mapping, or the file cannot be mapped. */
static bool slide_to(struct window *window, int fd, uint64_t offset, size_t length)
{
	const uint64_t start = offset - offset % (uint64_t)getpagesize();

	if (window->mapped && offset >= window->offset &&
	    offset + length <= window->offset + WINDOW_BYTES)
		return true;
	if (offset + length > start + WINDOW_BYTES)
		return false;
	if (!window->mapped)
		expect_faults();
	window_close(window);

	char *mapped = mmap(NULL, WINDOW_BYTES, PROT_READ, MAP_PRIVATE, fd, (off_t)start);
	*window = (struct window){ mapped == MAP_FAILED ? NULL : mapped, start };
	return window->mapped;
}

static bool file_has(const struct file_reader *reader, uint64_t offset, size_t length)
{
	const int64_t size = file_reader_size(reader);

	return size >= 0 && offset <= (uint64_t)size && length <= (uint64_t)size - offset;
}

/* Callers see a copy, which no later change of the file can take away or alter. */
int window_read(struct window *window, struct file_reader *reader, uint64_t offset, size_t length,
		struct span *bytes)
{
	struct buffer *held = &reader->held;

	if (length >= SHORTEST_RUN && file_reader_held(reader, offset).length < length &&
	    file_has(reader, offset, length) && slide_to(window, reader->fd, offset, length)) {
		buffer_clear(held);
		reader->held_offset = offset;
		/* Where the file is cut within a page, the rest of that page reads as zeros. */
		if (buffer_reserve(held, length) &&
		    copy_mapped(held->bytes, window->mapped + (offset - window->offset), length) &&
		    file_has(reader, offset, length))
			held->length = length;
	}
	return file_reader_read(reader, offset, length, bytes);
}
