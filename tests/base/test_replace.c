#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proctop/base/file.h"
#include "proctop/base/replace.h"
#include "support/test.h"
#include "support/tree.h"

static int replace(const struct tree *tree, const char *name, const char *text)
{
	char path[2 * PATH_MAX];
	struct error error;

	return file_replace(string_printf(path, sizeof path, "%s/%s", tree->root, name),
			    span_of(text), &error);
}

static void check_text(const struct tree *tree, const char *name, const char *expected)
{
	char text[64];

	assert_int_equal(file_read_value(tree->fd, name, text, sizeof text), 0);
	assert_string_equal(text, expected);
}

static struct stat status_of(const struct tree *tree, const char *name)
{
	struct stat status;

	assert_int_equal(fstatat(tree->fd, name, &status, AT_SYMLINK_NOFOLLOW), 0);
	return status;
}

static void missing_folders_are_made(void **state)
{
	assert_int_equal(replace(*state, "a/b/file", "new"), 0);
	check_text(*state, "a/b/file", "new");
}

static void owner_and_mode_are_kept(void **state)
{
	const struct tree *tree = *state;
	const uid_t owner = geteuid() ? geteuid() : 4242;
	char path[2 * PATH_MAX];
	struct error error;

	tree_write(tree, "something longer", "file");
	assert_int_equal(fchownat(tree->fd, "file", owner, (gid_t)-1, 0), 0);
	assert_int_equal(fchmodat(tree->fd, "file", 0664, 0), 0);
	string_printf(path, sizeof path, "%s/file", tree->root);
	assert_int_equal(file_publish(path, span_of("new"), &error), 0);
	check_text(tree, "file", "new");
	assert_int_equal(status_of(tree, "file").st_uid, owner);
	assert_int_equal(status_of(tree, "file").st_mode & 0777, 0664);
}

static void a_link_stays_a_link(void **state)
{
	tree_write(*state, "old", "dotfiles/config");
	tree_symlink(*state, "dotfiles/config", "link");
	assert_int_equal(replace(*state, "link", "new"), 0);
	assert_true(S_ISLNK(status_of(*state, "link").st_mode));
	check_text(*state, "dotfiles/config", "new");
}

static void check_refused(const struct tree *tree, const char *name, const char *cause)
{
	char path[2 * PATH_MAX];
	struct error error;

	string_printf(path, sizeof path, "%s/%s", tree->root, name);
	assert_int_equal(file_replace(path, span_of("new"), &error), -EACCES);
	assert_non_null(strstr(error.text, cause));
	check_text(tree, name, "old");
}

static void a_guarded_file_is_left_alone(void **state)
{
	const struct tree *tree = *state;

	tree_write(tree, "old", "file");
	tree_symlink(tree, "file", "link");
	assert_int_equal(fchmodat(tree->fd, "file", 0444, 0), 0);
	check_refused(tree, "file", "read-only");
	check_refused(tree, "link", "read-only");

	assert_int_equal(fchmodat(tree->fd, "file", 0644, 0), 0);
	assert_int_equal(linkat(tree->fd, "file", tree->fd, "twin", 0), 0);
	check_refused(tree, "file", "hard link");
}

static void a_user_replaces_only_what_is_theirs(void **state)
{
	const struct tree *tree = *state;

	if (geteuid())
		skip();
	tree_write(tree, "old", "roots");
	tree_write(tree, "old", "locked/file");
	assert_int_equal(fchmod(tree->fd, 0777), 0);
	assert_int_equal(fchownat(tree->fd, "locked/file", 4242, 4242, 0), 0);

	assert_int_equal(setresuid(4242, 4242, 0), 0);
	check_refused(tree, "roots", "another user");
	check_refused(tree, "locked/file", "folder is read-only");
	assert_int_equal(setresuid(0, 0, 0), 0);
}

static void only_regular_files_are_replaced(void **state)
{
	tree_fifo(*state, "fifo");
	assert_int_equal(replace(*state, "fifo", "new"), -EINVAL);
	assert_true(S_ISFIFO(status_of(*state, "fifo").st_mode));
	assert_int_equal(replace(*state, "fifo/below", "new"), -ENOTDIR);
}

static void a_failed_write_leaves_the_old_file_and_no_draft(void **state)
{
	const struct tree *tree = *state;
	struct rlimit usual;

	tree_write(tree, "old", "folder/file");
	assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
	(void)signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4, usual.rlim_max });
	const int result = replace(tree, "folder/file", "too long");
	setrlimit(RLIMIT_FSIZE, &usual);

	assert_int_equal(result, -EFBIG);
	check_text(tree, "folder/file", "old");
	tree_remove(tree, "folder/file");
	assert_int_equal(unlinkat(tree->fd, "folder", AT_REMOVEDIR), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(missing_folders_are_made, tree_setup,
						tree_teardown),
		cmocka_unit_test_setup_teardown(owner_and_mode_are_kept, tree_setup, tree_teardown),
		cmocka_unit_test_setup_teardown(a_link_stays_a_link, tree_setup, tree_teardown),
		cmocka_unit_test_setup_teardown(a_guarded_file_is_left_alone, tree_setup,
						tree_teardown),
		cmocka_unit_test_setup_teardown(a_user_replaces_only_what_is_theirs, tree_setup,
						tree_teardown),
		cmocka_unit_test_setup_teardown(only_regular_files_are_replaced, tree_setup,
						tree_teardown),
		cmocka_unit_test_setup_teardown(a_failed_write_leaves_the_old_file_and_no_draft,
						tree_setup, tree_teardown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
