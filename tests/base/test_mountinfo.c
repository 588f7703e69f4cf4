#include "proctop/base/mountinfo.h"
#include "support/test.h"

static const char *locate(const char *line, const char *inside, char out[PATH_MAX])
{
	struct mount mount;

	assert_true(mountinfo_line_parse(span_of(line), &mount));
	return mount_locate(&mount, span_of(inside), out) ? out : "nowhere";
}

static void test_a_whole_mount_shows_every_path_that_does_not_climb(void **state)
{
	const char *line = "30 20 0:26 / /my\\040groups rw shared:9 - cgroup2 none rw";
	char out[PATH_MAX];

	(void)state;
	assert_string_equal(locate(line, "/a/b", out), "/my groups/a/b");
	assert_string_equal(locate(line, "", out), "/my groups");
	assert_string_equal(locate(line, "/../b", out), "nowhere");
}

/* systemd writes a dash in a unit's name as \x2d, and mountinfo escapes that backslash. */
static void test_a_subtree_shows_only_what_is_below_it(void **state)
{
	const char *line = "30 20 0:26 /a\\134x2db.scope /groups rw - cgroup2 none rw";
	char out[PATH_MAX];

	(void)state;
	assert_string_equal(locate(line, "/a\\x2db.scope", out), "/groups");
	assert_string_equal(locate(line, "/a\\x2db.scope/job", out), "/groups/job");
	assert_string_equal(locate(line, "/a\\x2db.scope2", out), "nowhere");
	assert_string_equal(locate(line, "/a", out), "nowhere");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_whole_mount_shows_every_path_that_does_not_climb),
		cmocka_unit_test(test_a_subtree_shows_only_what_is_below_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
