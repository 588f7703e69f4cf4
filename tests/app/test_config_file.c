/* Saving. How files are read is tested through the program. */
#include <string.h>

#include "app/setup/config_file.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "support/test.h"
#include "support/tree.h"

#define SET(field, string) span_copy(span_of(string), field, sizeof(field))

static struct settings *defaults(void)
{
	struct settings *settings = settings_new(false);

	assert_non_null(settings);
	return settings;
}

/* Frees the settings, and returns those that the next start would have. */
static struct settings *save_and_load(const struct tree *tree, struct settings *saved)
{
	struct settings *loaded = defaults();
	char path[PATH_MAX + 8];
	struct error error;

	string_printf(path, sizeof path, "%s/config", tree->root);
	assert_int_equal(config_save(&saved->spec, path, &error), 0);
	settings_free(saved);
	assert_int_equal(config_load(loaded, path, true, false, &error), 0);
	return loaded;
}

static void settings_come_back(void **state)
{
	struct settings *settings = defaults();
	struct spec *spec = &settings->spec;

	spec->delay_ns = 1250 * NS_PER_MS;
	spec->view = VIEW_IO;
	spec->grouping = GROUP_SUBTREE;
	spec->shows_threads = spec->selection.hides_idle = spec->selection.has_user = true;
	spec->shows_panes = spec->shows_command_line = false;
	SET(spec->selection.user, "!4242,!root");
	SET(spec->events, "cpu/event=0x3c,umask=1/,page-faults");
	SET(spec->layouts[VIEW_MEMORY].columns, "+cgroup,swap");
	SET(spec->layouts[VIEW_CPUS].sort, "-cpu");

	settings = save_and_load(*state, settings);
	spec = &settings->spec;
	assert_int_equal(spec->delay_ns, 1250 * NS_PER_MS);
	assert_true(spec->view == VIEW_IO && spec->grouping == GROUP_SUBTREE);
	assert_true(spec->shows_threads && spec->selection.hides_idle);
	assert_false(spec->shows_panes || spec->shows_command_line);
	assert_true(spec->selection.excludes_user && spec->selection.user_count == 2);
	assert_true(spec->selection.users[0].uid == 4242 && spec->selection.users[1].uid == 0);
	assert_string_equal(spec->events, "cpu/event=0x3c,umask=1/,page-faults");
	assert_string_equal(settings->layouts[VIEW_MEMORY].columns.text, "+cgroup,swap");
	assert_string_equal(settings->layouts[VIEW_CPUS].sort.text, "-cpu");
	settings_free(settings);
}

static void any_filter_comes_back(void **state)
{
	static const char *const filters[] = {
		" padded ", "a # b", "#",  "\"quoted\"",    "'",       "\"a\" # b",
		"a = b",    ";x",    "\"", "\u201Cx\u201D", "\u00A0x", "",
	};

	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		struct settings *settings = defaults();

		SET(settings->spec.selection.filter, filters[i]);
		settings = save_and_load(*state, settings);
		assert_string_equal(settings->spec.selection.filter, filters[i]);
		settings_free(settings);
	}
}

static void other_lines_are_kept_and_nothing_piles_up(void **state)
{
	const struct tree *tree = *state;
	struct buffer first = { 0 };
	struct buffer second = { 0 };

	tree_write(tree,
		   "# view = io\r\nreadonly # here\r\nFilter = old\r\nsort.io = read\r\n\r\nascii",
		   "config");
	struct settings *settings = save_and_load(tree, defaults());
	assert_true(settings->is_readonly && settings->is_ascii);
	assert_string_equal(settings->spec.selection.filter, "");
	assert_string_equal(settings->layouts[VIEW_IO].sort.text, "");
	assert_int_equal(file_read(tree->fd, "config", 9999, &first), 0);
	assert_non_null(strstr(buffer_string(&first), "# view = io\nreadonly # here\n\nascii\n"));

	settings_free(save_and_load(tree, settings));
	assert_int_equal(file_read(tree->fd, "config", 9999, &second), 0);
	assert_string_equal(buffer_string(&second), buffer_string(&first));
	buffer_free(&first);
	buffer_free(&second);
}

static void what_cannot_be_resumed_is_not_saved(void **state)
{
	struct settings *settings = defaults();

	settings->spec.view = VIEW_MAPS;
	settings->spec.grouping = GROUP_SOCKET;
	settings = save_and_load(*state, settings);
	assert_int_equal(settings->spec.view, VIEW_PROCESSES);
	assert_int_equal(settings->spec.grouping, GROUP_NONE);
	settings_free(settings);
}

static void a_failure_names_the_file(void **state)
{
	const struct tree *tree = *state;
	struct settings *settings = defaults();
	struct error error;

	assert_true(config_save(&settings->spec, tree->root, &error) < 0);
	assert_non_null(strstr(error.text, tree->root));
	settings_free(settings);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(settings_come_back, tree_setup, tree_teardown),
		cmocka_unit_test_setup_teardown(any_filter_comes_back, tree_setup, tree_teardown),
		cmocka_unit_test_setup_teardown(other_lines_are_kept_and_nothing_piles_up,
						tree_setup, tree_teardown),
		cmocka_unit_test_setup_teardown(what_cannot_be_resumed_is_not_saved, tree_setup,
						tree_teardown),
		cmocka_unit_test_setup_teardown(a_failure_names_the_file, tree_setup,
						tree_teardown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
