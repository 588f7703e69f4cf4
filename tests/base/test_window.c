#include "proctop/base/window.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proctop/base/array.h"
#include "proctop/base/file.h"
#include "support/random.h"
#include "support/test.h"
#include "support/tree.h"

enum {
	SIZE = 3 * WINDOW_BYTES + 123
};

/* Never 0, which is what a lost page would read as. */
static char byte_at(uint64_t offset)
{
	return (char)(1 + offset % 113);
}

static void write_pattern(int fd, size_t from, size_t to)
{
	struct buffer content = { 0 };

	for (size_t offset = from; offset < to; offset++)
		buffer_repeat(&content, byte_at(offset), 1);
	assert_int_equal(file_write(fd, buffer_span(&content)), 0);
	buffer_free(&content);
}

/* Each test runs twice: through a window, and by the reader alone. */
static bool uses_window;

struct input {
	struct file_reader file;
	struct window window;
};

static int read_input(struct input *input, uint64_t offset, size_t length, struct span *bytes)
{
	return uses_window ? window_read(&input->window, &input->file, offset, length, bytes)
			   : file_reader_read(&input->file, offset, length, bytes);
}

static void close_input(struct input *input)
{
	window_close(&input->window);
	file_reader_close(&input->file);
}

static int open_pattern(const struct tree *tree, struct input *input)
{
	const int fd = openat(tree->fd, "file", O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

	write_pattern(fd, 0, SIZE);
	assert_int_equal(file_reader_open(&input->file, tree->fd, "file"), 0);
	return fd;
}

static size_t read_checked(struct input *input, uint64_t offset, size_t length)
{
	struct span bytes;
	size_t right = 0;

	assert_int_equal(read_input(input, offset, length, &bytes), 0);
	while (right < bytes.length && bytes.at[right] == byte_at(offset + right))
		right++;
	assert_int_equal(right, bytes.length);
	return bytes.length;
}

static void test_any_run_of_a_file_is_read(void **state)
{
	struct input input = { 0 };
	const int fd = open_pattern(*state, &input);
	uint64_t seed = 1;

	for (int i = 0; i < 200; i++) {
		const size_t offset = random_below(&seed, SIZE + 100);
		const size_t length = random_below(&seed, i % 8 ? 100 : SIZE);

		assert_int_equal(read_checked(&input, offset, length),
				 MIN(length, SIZE - MIN(offset, SIZE)));
	}
	assert_int_equal(read_checked(&input, 0, SIZE_MAX), SIZE);
	assert_int_equal(read_checked(&input, UINT64_MAX, 10), 0);
	close_input(&input);
	close(fd);
}

static void test_a_file_may_grow_and_shrink(void **state)
{
	struct input input = { 0 };
	const int fd = open_pattern(*state, &input);

	assert_int_equal(read_checked(&input, SIZE - 10, 50), 10);
	write_pattern(fd, SIZE, SIZE + 9000);
	assert_int_equal(read_checked(&input, SIZE - 10, 9010), 9010);
	assert_int_equal(ftruncate(fd, 100), 0);
	assert_int_equal(read_checked(&input, 50, WINDOW_BYTES), 50);
	assert_int_equal(file_reader_size(&input.file), 100);
	close_input(&input);
	close(fd);
}

struct cutter {
	int fd;
	atomic_bool is_done;
};

static void *cut_again_and_again(void *argument)
{
	struct cutter *cutter = argument;

	for (int i = 0; i < 3000; i++)
		if (ftruncate(cutter->fd, i % 2 ? 0 : SIZE))
			break;
	atomic_store(&cutter->is_done, true);
	return NULL;
}

static void test_a_cut_in_mid_copy_is_survived(void **state)
{
	struct input input = { 0 };
	struct cutter cutter = { .fd = open_pattern(*state, &input) };
	pthread_t thread;
	struct span bytes;

	assert_int_equal(pthread_create(&thread, NULL, cut_again_and_again, &cutter), 0);
	while (!atomic_load(&cutter.is_done)) {
		buffer_clear(&input.file.held);
		assert_int_equal(read_input(&input, 0, WINDOW_BYTES, &bytes), 0);
		assert_int_equal(read_input(&input, 0, SIZE + 1, &bytes), 0);
	}
	pthread_join(thread, NULL);
	assert_int_equal(read_checked(&input, 0, SIZE + 1), 0);
	close_input(&input);
	close(cutter.fd);
}

static long peak_kib(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

static void test_memory_does_not_grow_with_the_file(void **state)
{
	const off_t size = (off_t)64 << 20;
	struct input input = { 0 };
	const int fd = open_pattern(*state, &input);
	const long before_kib = peak_kib();
	struct span bytes;

	assert_int_equal(ftruncate(fd, size), 0);
	for (off_t offset = 0; offset < size; offset += 4096) {
		assert_int_equal(read_input(&input, (uint64_t)offset, 4096, &bytes), 0);
		assert_int_equal(bytes.length, 4096);
	}
	assert_int_equal(input.window.mapped != NULL, uses_window);
	assert_true(peak_kib() - before_kib < 8192);
	close_input(&input);
	close(fd);
}

static void *feed(void *argument)
{
	const int *fd = argument;

	write_pattern(*fd, 0, SIZE);
	close(*fd);
	return NULL;
}

static void test_a_pipe_goes_forward_only(void **state)
{
	struct input input = { 0 };
	struct span bytes;
	pthread_t thread;
	int ends[2];

	(void)state;
	assert_int_equal(pipe2(ends, O_CLOEXEC | O_NONBLOCK), 0);
	assert_int_equal(pthread_create(&thread, NULL, feed, &ends[1]), 0);
	assert_int_equal(file_reader_adopt(&input.file, ends[0]), 0);
	assert_int_equal(read_checked(&input, 0, 4), 4);
	assert_int_equal(read_checked(&input, 0, 70000), 70000);
	assert_int_equal(read_checked(&input, SIZE - 1000, 10), 10);
	assert_true(input.file.held.capacity < WINDOW_BYTES);
	assert_int_equal(read_input(&input, 0, 4, &bytes), -ESPIPE);
	assert_int_equal(read_checked(&input, SIZE - 5, SIZE_MAX), 5);
	assert_int_equal(read_checked(&input, SIZE + 5, 1), 0);
	assert_int_equal(file_reader_size(&input.file), -ESPIPE);
	pthread_join(thread, NULL);
	close_input(&input);
}

static void test_what_cannot_be_read_says_why(void **state)
{
	const struct tree *tree = *state;
	struct input input = { 0 };

	assert_int_equal(file_reader_open(&input.file, tree->fd, "."), -EISDIR);
	assert_int_equal(file_reader_open(&input.file, tree->fd, "missing"), -ENOENT);
	close_input(&input);
}

#define IN_A_TREE(test) cmocka_unit_test_setup_teardown(test, tree_setup, tree_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_A_TREE(test_any_run_of_a_file_is_read),
		IN_A_TREE(test_a_file_may_grow_and_shrink),
		IN_A_TREE(test_a_cut_in_mid_copy_is_survived),
		IN_A_TREE(test_memory_does_not_grow_with_the_file),
		cmocka_unit_test(test_a_pipe_goes_forward_only),
		IN_A_TREE(test_what_cannot_be_read_says_why),
	};

	const int failures = cmocka_run_group_tests_name("pread", tests, NULL, NULL);
	uses_window = true;
	return failures + cmocka_run_group_tests_name("mmap", tests, NULL, NULL);
}
