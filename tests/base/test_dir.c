#include "proctop/base/dir.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "support/test.h"
#include "support/tree.h"

static void test_only_dot_and_dot_dot_are_left_out(void **state)
{
	const struct tree *tree = *state;
	struct dir dir;
	const char *name;

	tree_write(tree, "", "...");
	assert_int_equal(dir_open(&dir, tree->fd, "."), 0);
	assert_int_equal(fcntl(dir.fd, F_GETFD), FD_CLOEXEC);
	assert_int_equal(dir_next(&dir, &name), 1);
	assert_string_equal(name, "...");
	assert_int_equal(dir_next(&dir, &name), 0);
	assert_int_equal(dir_next(&dir, &name), 0);
	dir_close(&dir);
}

static void test_the_longest_name_comes_whole(void **state)
{
	const struct tree *tree = *state;
	struct dir dir;
	const char *name;

	tree_write(tree, "", "%0*d", NAME_MAX, 1);
	assert_int_equal(dir_open(&dir, tree->fd, "."), 0);
	assert_int_equal(dir_next(&dir, &name), 1);
	assert_int_equal(strlen(name), NAME_MAX);
	dir_close(&dir);
}

static void test_thousands_of_entries_come_once_each_and_in_order(void **state)
{
	const struct tree *tree = *state;
	int_array numbers = { 0 };

	for (int i = 0; i < 3000; i++)
		tree_write(tree, "", "%d", i * 7 % 3000);
	assert_int_equal(dir_list_numbers(tree->fd, ".", &numbers), 0);
	assert_int_equal(numbers.count, 3000);
	for (int i = 0; i < 3000; i++)
		assert_int_equal(numbers.items[i], i);
	free(numbers.items);
}

static void test_only_names_that_fit_an_int_are_numbers(void **state)
{
	const struct tree *tree = *state;
	static const char *const names[] = { "self", "1a", "-1", "2147483648", "2147483647" };
	int_array numbers = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		tree_mkdir(tree, "proc/%s", names[i]);
	assert_true(ARRAY_PUSH(&numbers, 5));
	assert_int_equal(dir_list_numbers(tree->fd, "proc", &numbers), 0);
	assert_int_equal(numbers.count, 1);
	assert_int_equal(numbers.items[0], INT_MAX);
	free(numbers.items);
}

static void test_failures_do_not_look_like_the_end(void **state)
{
	const struct tree *tree = *state;
	int_array numbers = { 0 };
	struct dir dir;
	const char *name;

	tree_fifo(tree, "fifo");
	assert_int_equal(dir_list_numbers(tree->fd, "absent", &numbers), -ENOENT);
	assert_int_equal(dir_list_numbers(tree->fd, "fifo", &numbers), -ENOTDIR);

	tree_mkdir(tree, "1/task");
	assert_int_equal(dir_open(&dir, tree->fd, "1/task"), 0);
	tree_remove(tree, "1");
	assert_int_equal(dir_next(&dir, &name), -ENOENT);
	dir_close(&dir);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_only_dot_and_dot_dot_are_left_out, tree_setup,
						tree_teardown),
		cmocka_unit_test_setup_teardown(test_the_longest_name_comes_whole, tree_setup,
						tree_teardown),
		cmocka_unit_test_setup_teardown(
			test_thousands_of_entries_come_once_each_and_in_order, tree_setup,
			tree_teardown),
		cmocka_unit_test_setup_teardown(test_only_names_that_fit_an_int_are_numbers,
						tree_setup, tree_teardown),
		cmocka_unit_test_setup_teardown(test_failures_do_not_look_like_the_end, tree_setup,
						tree_teardown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
