/* A folder of recordings over many made-up days. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/framing.h"
#include "proctop/archive/store.h"
#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/base/dir.h"
#include "support/test.h"
#include "support/tree.h"

/* Noon on 2026-03-01, where the clock is five hours behind UTC. */
#define START_NS (INT64_C(1772384400) * NS_PER_S)
#define HOUR_NS (3600 * NS_PER_S)

enum {
	FRAME_SIZE = 1000
};

static struct span frame(char bytes[FRAME_SIZE])
{
	frame_header_store(&(struct frame_header){ .version = FRAME_VERSION }, bytes);
	return (struct span){ bytes, FRAME_SIZE };
}

static struct store *open_at(const struct tree *tree, int64_t wall_ns, int days, uint64_t size)
{
	const struct store_options options = { tree->root, "n1", days * NS_PER_DAY, size };
	struct store *store = NULL;
	struct error error;

	assert_int_equal(store_open(&options, wall_ns, &store, &error), 0);
	return store;
}

/* Returns whether the frame began a file. */
static int write_at(struct store *store, int64_t wall_ns)
{
	char bytes[FRAME_SIZE] = { 0 };
	struct error error;
	const int is_first = store_prepare(store, wall_ns, &error);

	assert_int_equal(store_write(store, frame(bytes), &error), 0);
	return is_first;
}

static void close_store(struct store *store)
{
	struct error error;

	assert_int_equal(store_close(store, &error), 0);
}

/* -1 if it is not there. */
static off_t size_of(const struct tree *tree, const char *name)
{
	struct stat file;

	return fstatat(tree->fd, name, &file, AT_SYMLINK_NOFOLLOW) ? -1 : file.st_size;
}

static off_t total_size(const struct tree *tree)
{
	const char *name;
	struct dir dir;
	off_t total = 0;

	assert_int_equal(dir_open(&dir, tree->fd, "."), 0);
	while (dir_next(&dir, &name) > 0)
		total += name[0] == '.' ? 0 : size_of(tree, name);
	dir_close(&dir);
	return total;
}

static void set_age(const struct tree *tree, const char *name, int days)
{
	const struct timespec then = clock_timespec(START_NS - days * NS_PER_DAY);

	assert_int_equal(
		utimensat(tree->fd, name, (struct timespec[]){ then, then }, AT_SYMLINK_NOFOLLOW),
		0);
}

static void lay_recording(const struct tree *tree, const char *name, int days_old)
{
	char bytes[FRAME_SIZE] = { 0 };

	tree_write_span(tree, frame(bytes), "%s", name);
	set_age(tree, name, days_old);
}

static void test_a_new_file_begins_at_local_midnight(void **state)
{
	const struct tree *tree = *state;
	struct store *store = open_at(tree, START_NS, 0, 0);

	assert_int_equal(write_at(store, START_NS), 0);
	assert_int_equal(write_at(store, START_NS + 12 * HOUR_NS - 1), 0);
	assert_int_equal(write_at(store, START_NS + 12 * HOUR_NS), 1);
	/* The clock is set back. */
	assert_int_equal(write_at(store, START_NS), 1);
	close_store(store);
	assert_int_equal(size_of(tree, "n1-2026-03-01.proctop"), 3 * FRAME_SIZE);
	assert_int_equal(size_of(tree, "n1-2026-03-02.proctop"), FRAME_SIZE);
}

static void test_the_age_limit_deletes_only_our_own_recordings(void **state)
{
	static const char *const foreign[] = {
		"n2-2026-01-01.proctop",      "n1-x-2026-01-01.proctop",
		"n1-2026-01-01.proctop.keep", "n1-2026-01-01.02.proctop",
		"n1-2026-01-01.1.proctop",    "n1-2026-1-1.proctop",
		"n1-my-backups.proctop",      "sub/n1-2026-01-01.proctop",
	};
	const struct tree *tree = *state;

	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++)
		lay_recording(tree, foreign[i], 50);
	lay_recording(tree, "n1-2026-02-20.proctop", 8);
	lay_recording(tree, "n1-2026-02-20.2.proctop", 8);
	lay_recording(tree, "n1-2026-02-23.proctop", 6);
	lay_recording(tree, "n1-2026-01-02.proctop", 50);
	tree_write(tree, "my notes", "n1-2026-01-03.proctop");
	set_age(tree, "n1-2026-01-03.proctop", 50);
	tree_symlink(tree, foreign[0], "n1-2026-01-04.proctop");
	set_age(tree, "n1-2026-01-04.proctop", 50);

	const int busy = openat(tree->fd, "n1-2026-01-02.proctop", O_RDONLY | O_CLOEXEC);
	assert_int_equal(flock(busy, LOCK_EX), 0);

	struct store *store = open_at(tree, START_NS, 7, 0);
	assert_int_equal(size_of(tree, "n1-2026-02-20.proctop"), -1);
	assert_int_equal(size_of(tree, "n1-2026-02-20.2.proctop"), -1);
	assert_int_equal(size_of(tree, "n1-2026-02-23.proctop"), FRAME_SIZE);
	write_at(store, START_NS + 2 * NS_PER_DAY);
	assert_int_equal(size_of(tree, "n1-2026-02-23.proctop"), -1);
	close_store(store);
	close(busy);
	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++)
		assert_int_equal(size_of(tree, foreign[i]), FRAME_SIZE);
	assert_true(size_of(tree, "n1-2026-01-02.proctop") > 0);
	assert_true(size_of(tree, "n1-2026-01-03.proctop") > 0);
	assert_true(size_of(tree, "n1-2026-01-04.proctop") > 0);
}

static void test_the_size_limit_holds_at_every_moment_and_the_oldest_go_first(void **state)
{
	const struct tree *tree = *state;
	struct store *store = open_at(tree, START_NS, 0, UINT64_C(10) * FRAME_SIZE);

	for (int i = 0; i < 30; i++) {
		write_at(store, START_NS + i * NS_PER_DAY / 3);
		assert_in_range(total_size(tree), MIN(i + 1, 8) * FRAME_SIZE, 10 * FRAME_SIZE);
	}
	close_store(store);
	assert_int_equal(size_of(tree, "n1-2026-03-07.proctop"), -1);
	assert_int_equal(size_of(tree, "n1-2026-03-08.proctop"), 3 * FRAME_SIZE);
}

static void test_a_day_beyond_the_limit_is_split_and_its_last_part_is_continued(void **state)
{
	const struct tree *tree = *state;

	for (int i = 0; i < 63; i++) {
		struct store *store = open_at(tree, START_NS, 0, UINT64_C(10) * FRAME_SIZE);

		assert_int_equal(write_at(store, START_NS), i && i % 5 == 0);
		assert_in_range(total_size(tree), MIN(i + 1, 5) * FRAME_SIZE, 10 * FRAME_SIZE);
		close_store(store);
	}
	assert_int_equal(size_of(tree, "n1-2026-03-01.12.proctop"), 5 * FRAME_SIZE);
	assert_int_equal(size_of(tree, "n1-2026-03-01.13.proctop"), 3 * FRAME_SIZE);
}

static void test_rubbish_under_the_days_name_is_left_and_a_second_writer_refused(void **state)
{
	const struct tree *tree = *state;
	struct store *second = NULL;
	struct error error;

	tree_write(tree, "rubbish", "n1-2026-03-01.proctop");

	struct store *store = open_at(tree, START_NS, 0, 0);
	write_at(store, START_NS);
	assert_int_equal(store_open(&(struct store_options){ tree->root, "n1", 0, 0 }, START_NS,
				    &second, &error),
			 -EBUSY);
	close_store(store);
	assert_int_equal(size_of(tree, "n1-2026-03-01.proctop"), 7);
	assert_int_equal(size_of(tree, "n1-2026-03-01.2.proctop"), FRAME_SIZE);
}

static void test_a_file_that_is_deleted_or_emptied_is_begun_again(void **state)
{
	const struct tree *tree = *state;
	struct store *store = open_at(tree, START_NS, 0, 0);

	write_at(store, START_NS);
	tree_remove(tree, "n1-2026-03-01.proctop");
	assert_int_equal(write_at(store, START_NS), 1);
	close(openat(tree->fd, "n1-2026-03-01.proctop", O_WRONLY | O_TRUNC | O_CLOEXEC));
	assert_int_equal(write_at(store, START_NS), 1);
	assert_int_equal(write_at(store, START_NS), 0);
	close_store(store);
	assert_int_equal(size_of(tree, "n1-2026-03-01.proctop"), 2 * FRAME_SIZE);
}

#define IN_A_TREE(test) cmocka_unit_test_setup_teardown(test, tree_setup, tree_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_A_TREE(test_a_new_file_begins_at_local_midnight),
		IN_A_TREE(test_the_age_limit_deletes_only_our_own_recordings),
		IN_A_TREE(test_the_size_limit_holds_at_every_moment_and_the_oldest_go_first),
		IN_A_TREE(test_a_day_beyond_the_limit_is_split_and_its_last_part_is_continued),
		IN_A_TREE(test_rubbish_under_the_days_name_is_left_and_a_second_writer_refused),
		IN_A_TREE(test_a_file_that_is_deleted_or_emptied_is_begun_again),
	};

	setenv("TZ", "EST5", 1);
	tzset();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
