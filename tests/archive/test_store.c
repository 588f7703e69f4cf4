/* A folder of recordings over many made-up days. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/format/framing.h"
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

static void lay_damaged(const struct tree *tree, const char *name, const char *parts)
{
	struct buffer file = { 0 };
	char bytes[FRAME_SIZE] = { 0 };

	frame_header_store(&(struct frame_header){ .version = FRAME_VERSION,
						   .body_size = FRAME_SIZE - FRAME_HEADER_SIZE },
			   bytes);
	for (; *parts; parts++) {
		if (*parts == 'F')
			buffer_add_span(&file, (struct span){ bytes, sizeof bytes });
		else
			buffer_repeat(&file, (char)(*parts - '0'), 4096);
	}
	tree_write_span(tree, buffer_span(&file), "%s", name);
	set_age(tree, name, 50);
	buffer_free(&file);
}

static void test_a_recording_with_a_damaged_head_is_pruned_and_nothing_else_is(void **state)
{
	/* F is a frame, 0 a block of zeros, and x a block of something else. */
	static const struct {
		const char *parts;
		bool is_ours;
	} files[] = { { "0FF", true }, { "0xF0", true }, { "xFF", true },  { "00", true },
		      { "x", false },  { "0x", false },	 { "xFF0", false } };
	const struct tree *tree = *state;

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		lay_damaged(tree, "n1-2026-01-01.proctop", files[i].parts);
		close_store(open_at(tree, START_NS, 7, 0));
		if ((size_of(tree, "n1-2026-01-01.proctop") < 0) != files[i].is_ours)
			fail_msg("wrong for %s", files[i].parts);
	}
}

static struct store *open_named(const struct tree *tree, const char *name)
{
	char path[PATH_MAX + 16];
	struct store *store = NULL;
	struct error error;

	string_printf(path, sizeof path, "%s/%s", tree->root, name);
	assert_int_equal(
		store_open(&(struct store_options){ path, "n1", 0, 0 }, START_NS, &store, &error),
		0);
	write_at(store, START_NS);
	return store;
}

static void assert_prepared(struct store *store, int expected, const char *warning)
{
	struct error words = { "" };

	assert_int_equal(store_prepare(store, START_NS, &words), expected);
	assert_non_null(strstr(words.text, warning));
	assert_true(warning[0] || !words.text[0]);
}

static void move(const struct tree *tree, const char *from, const char *to)
{
	assert_int_equal(renameat(tree->fd, from, tree->fd, to), 0);
}

static void test_the_recording_follows_its_name(void **state)
{
	const struct tree *tree = *state;
	struct store *store = open_named(tree, "r");

	tree_remove(tree, "r");
	assert_prepared(store, 1, "was deleted");
	write_at(store, START_NS);
	/* As logrotate does with `create`, and with `copytruncate`. */
	move(tree, "r", "r.1");
	tree_write(tree, "", "r");
	assert_prepared(store, 1, "was moved");
	write_at(store, START_NS);
	close(openat(tree->fd, "r", O_WRONLY | O_TRUNC | O_CLOEXEC));
	assert_prepared(store, 1, "was cut");
	write_at(store, START_NS);
	assert_prepared(store, 0, "");
	close_store(store);
	assert_int_equal(size_of(tree, "r"), FRAME_SIZE);
	assert_int_equal(size_of(tree, "r.1"), FRAME_SIZE);
}

static void test_another_file_that_takes_the_name_is_left_alone(void **state)
{
	const struct tree *tree = *state;
	struct store *store = open_named(tree, "r");

	move(tree, "r", "kept");
	tree_write(tree, "notes", "r");
	assert_prepared(store, 0, "in the old file");
	assert_prepared(store, 0, "");
	write_at(store, START_NS);
	assert_int_equal(size_of(tree, "kept"), 2 * FRAME_SIZE);
	tree_remove(tree, "kept");
	assert_prepared(store, -EINVAL, "deleted, and cannot be created again");
	close_store(store);
	assert_int_equal(size_of(tree, "r"), 5);
}

static void test_a_folder_that_is_removed_or_moved_is_made_again(void **state)
{
	const struct tree *tree = *state;
	struct store *store = open_named(tree, "d/");

	tree_remove(tree, "d/n1-2026-03-01.proctop");
	assert_int_equal(unlinkat(tree->fd, "d", AT_REMOVEDIR), 0);
	assert_int_equal(write_at(store, START_NS), 1);
	move(tree, "d", "old");
	assert_int_equal(write_at(store, START_NS), 1);
	close_store(store);
	assert_int_equal(size_of(tree, "old/n1-2026-03-01.proctop"), FRAME_SIZE);
	assert_int_equal(size_of(tree, "d/n1-2026-03-01.proctop"), FRAME_SIZE);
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
		IN_A_TREE(test_a_recording_with_a_damaged_head_is_pruned_and_nothing_else_is),
		IN_A_TREE(test_the_recording_follows_its_name),
		IN_A_TREE(test_another_file_that_takes_the_name_is_left_alone),
		IN_A_TREE(test_a_folder_that_is_removed_or_moved_is_made_again),
	};

	setenv("TZ", "EST5", 1);
	tzset();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
