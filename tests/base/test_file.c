#include "proctop/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/array.h"
#include "support/random.h"
#include "support/test.h"
#include "support/tree.h"

enum {
	LINE_LIMIT = sizeof((struct line_reader *)NULL)->bytes,
	MORE_THAN_A_PIPE_HOLDS = 1 << 20,
};

static void write_filled(const struct tree *tree, size_t size)
{
	struct buffer content = { 0 };

	buffer_repeat(&content, 'x', size);
	tree_write_span(tree, buffer_span(&content), "file");
	buffer_free(&content);
}

static void test_descriptors_close_on_exec(void **state)
{
	const struct tree *tree = *state;
	tree_write(tree, "", "file");

	const int fds[] = { file_open(tree->fd, "file"), file_open_dir(tree->fd, ".") };
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		assert_int_equal(fcntl(fds[i], F_GETFD), FD_CLOEXEC);
		file_close(fds[i]);
	}
	assert_int_equal(file_open_dir(tree->fd, "file"), -ENOTDIR);
}

static void test_a_file_may_reach_the_limit_but_not_pass_it(void **state)
{
	const struct tree *tree = *state;
	static const size_t sizes[] = { 1, 4095, 4096, 4097, 100000 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct buffer into = { 0 };

		write_filled(tree, sizes[i]);
		assert_int_equal(file_read_record(tree->fd, "file", sizes[i], &into), 0);
		assert_int_equal(into.length, sizes[i]);
		assert_int_equal(file_read(tree->fd, "file", sizes[i], &into), 0);
		assert_int_equal(into.length, sizes[i]);
		assert_int_equal(file_read(tree->fd, "file", sizes[i] - 1, &into), -EFBIG);
		assert_int_equal(into.length, sizes[i] - 1);
		buffer_free(&into);
	}
}

static void test_the_greatest_limit_is_no_limit(void **state)
{
	const struct tree *tree = *state;
	struct buffer into = { 0 };

	write_filled(tree, 10000);
	assert_int_equal(file_read(tree->fd, "file", SIZE_MAX, &into), 0);
	assert_int_equal(into.length, 10000);
	buffer_free(&into);
}

static void test_a_failed_read_leaves_nothing_old(void **state)
{
	const struct tree *tree = *state;
	struct buffer into = { 0 };

	buffer_add(&into, "old");
	assert_int_equal(file_read(tree->fd, "absent", 10, &into), -ENOENT);
	assert_int_equal(into.length, 0);
	assert_int_equal(file_read(tree->fd, ".", 10, &into), -EISDIR);
	buffer_free(&into);
}

static void test_values_are_trimmed_and_bounded(void **state)
{
	const struct tree *tree = *state;
	char out[4];

	tree_write(tree, " 0-3\n", "fits");
	tree_write(tree, "0-31\n", "long");
	tree_symlink(tree, "nowhere", "dangling");
	assert_int_equal(file_read_value(tree->fd, "fits", out, sizeof out), 0);
	assert_string_equal(out, "0-3");
	assert_int_equal(file_read_value(tree->fd, "long", out, sizeof out), -EFBIG);
	assert_int_equal(file_read_value(tree->fd, "dangling", out, sizeof out), -ENOENT);
	assert_string_equal(out, "");
}

static void test_numbers_may_be_negative_but_not_words(void **state)
{
	const struct tree *tree = *state;
	int64_t number;

	tree_write(tree, "-1\n", "number");
	tree_write(tree, "max\n", "word");
	assert_int_equal(file_read_number(tree->fd, "number", &number), 0);
	assert_int_equal(number, -1);
	assert_int_equal(file_read_number(tree->fd, "word", &number), -EINVAL);
	assert_int_equal(file_read_number(tree->fd, "absent", &number), -ENOENT);
}

struct drain {
	int fd;
	size_t total;
};

static void *run_drain(void *argument)
{
	struct drain *drain = argument;
	char bytes[1000];

	for (ssize_t length; (length = read(drain->fd, bytes, sizeof bytes)) > 0;)
		drain->total += (size_t)length;
	return NULL;
}

static void test_a_write_waits_for_a_full_non_blocking_pipe(void **state)
{
	static char bytes[MORE_THAN_A_PIPE_HOLDS];
	pthread_t thread;
	int ends[2];

	(void)state;
	assert_int_equal(pipe(ends), 0);
	assert_int_equal(fcntl(ends[1], F_SETFL, O_NONBLOCK), 0);

	struct drain drain = { .fd = ends[0] };
	assert_int_equal(pthread_create(&thread, NULL, run_drain, &drain), 0);
	assert_int_equal(file_write(ends[1], (struct span){ bytes, sizeof bytes }), 0);
	close(ends[1]);
	pthread_join(thread, NULL);
	close(ends[0]);
	assert_int_equal(drain.total, sizeof bytes);
}

static void test_a_failed_write_says_why(void **state)
{
	const int fd = open("/dev/full", O_WRONLY);

	(void)state;
	assert_int_equal(file_write(fd, span_of("x")), -ENOSPC);
	close(fd);
}

/* Line n is one letter repeated, so that bytes from a neighbour would show. */
static void check_lines(const struct tree *tree, const size_t *lengths, size_t count, bool closed)
{
	struct buffer content = { 0 };
	struct line_reader reader;
	struct span line;

	for (size_t n = 0; n < count; n++) {
		buffer_repeat(&content, (char)('a' + n % 26), lengths[n]);
		buffer_add(&content, closed || n + 1 < count ? "\n" : "");
	}
	tree_write_span(tree, buffer_span(&content), "lines");
	assert_int_equal(line_reader_open(&reader, tree->fd, "lines"), 0);
	for (size_t n = 0, start = 0; n < count; start += lengths[n++] + 1) {
		assert_int_equal(line_reader_next(&reader, &line), 1);
		assert_int_equal(line.length, MIN(lengths[n], LINE_LIMIT));
		assert_memory_equal(line.at, content.bytes + start, line.length);
	}
	assert_int_equal(line_reader_next(&reader, &line), 0);
	line_reader_close(&reader);
	buffer_free(&content);
}

static void test_empty_lines_count_and_the_last_needs_no_newline(void **state)
{
	const struct tree *tree = *state;
	check_lines(tree, NULL, 0, true);
	check_lines(tree, (size_t[]){ 0, 3, 0, 0 }, 4, true);
	check_lines(tree, (size_t[]){ 3, 0, 2 }, 3, false);
}

static void test_an_overlong_line_is_cut_and_stays_one_line(void **state)
{
	const struct tree *tree = *state;
	for (size_t buffers = 1; buffers <= 3; buffers++) {
		for (size_t over = 0; over <= 4; over++) {
			const size_t length = buffers * LINE_LIMIT - 2 + over;
			const size_t lengths[] = { length, 0, 5, length, length };

			check_lines(tree, lengths, ARRAY_SIZE(lengths), true);
			check_lines(tree, lengths, ARRAY_SIZE(lengths), false);
		}
	}
}

static void test_lines_of_any_length_come_back(void **state)
{
	const struct tree *tree = *state;
	uint64_t seed = 2;
	size_t lengths[2000];

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		lengths[i] = random_below(&seed, i % 50 ? 200 : 3 * LINE_LIMIT);
	check_lines(tree, lengths, ARRAY_SIZE(lengths), true);
}

static void test_a_line_reader_reports_failures(void **state)
{
	const struct tree *tree = *state;
	struct line_reader reader;
	struct span line;

	assert_int_equal(line_reader_open(&reader, tree->fd, "absent"), -ENOENT);
	line_reader_close(&reader);
	assert_int_equal(line_reader_open(&reader, tree->fd, "."), 0);
	assert_int_equal(line_reader_next(&reader, &line), -EISDIR);
	line_reader_close(&reader);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_descriptors_close_on_exec, tree_setup,
						tree_teardown),
		cmocka_unit_test_setup_teardown(test_a_file_may_reach_the_limit_but_not_pass_it,
						tree_setup, tree_teardown),
		cmocka_unit_test_setup_teardown(test_the_greatest_limit_is_no_limit, tree_setup,
						tree_teardown),
		cmocka_unit_test_setup_teardown(test_a_failed_read_leaves_nothing_old, tree_setup,
						tree_teardown),
		cmocka_unit_test_setup_teardown(test_values_are_trimmed_and_bounded, tree_setup,
						tree_teardown),
		cmocka_unit_test_setup_teardown(test_numbers_may_be_negative_but_not_words,
						tree_setup, tree_teardown),
		cmocka_unit_test(test_a_write_waits_for_a_full_non_blocking_pipe),
		cmocka_unit_test(test_a_failed_write_says_why),
		cmocka_unit_test_setup_teardown(
			test_empty_lines_count_and_the_last_needs_no_newline, tree_setup,
			tree_teardown),
		cmocka_unit_test_setup_teardown(test_an_overlong_line_is_cut_and_stays_one_line,
						tree_setup, tree_teardown),
		cmocka_unit_test_setup_teardown(test_lines_of_any_length_come_back, tree_setup,
						tree_teardown),
		cmocka_unit_test_setup_teardown(test_a_line_reader_reports_failures, tree_setup,
						tree_teardown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
