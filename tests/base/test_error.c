#include "proctop/base/error.h"

#include <errno.h>
#include <string.h>

#include "proctop/base/array.h"
#include "support/test.h"

static const char *complaint(const char *typed, struct error *error)
{
	static const char *const names[] = { "pid", "ppid", "rss", "pss", "command", "cpu" };
	struct nearest nearest = { .typed = span_of(typed) };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		nearest_offer(&nearest, names[i]);
	assert_int_equal(nearest_error(&nearest, "column", "see the list", error), -EINVAL);
	return error->text;
}

static void test_quoted_input_cannot_break_the_line(void **state)
{
	struct error error;

	(void)state;
	assert_int_equal(error_set(&error, "bad '%s'", "a\n\033b"), -EINVAL);
	assert_string_equal(error.text, "bad 'a\uFFFD\uFFFDb'");
}

static void test_a_place_goes_before_the_text(void **state)
{
	struct error error;

	(void)state;
	error_set(&error, "100%% wrong");
	assert_int_equal(error_prefix(&error, "config:%d", 3), -EINVAL);
	assert_string_equal(error.text, "config:3: 100% wrong");
}

static void test_a_long_text_is_cut(void **state)
{
	struct error error;

	(void)state;
	error_set(&error, "%2000s", "");
	error_prefix(&error, "here");
	assert_int_equal(strlen(error.text), sizeof error.text - 1);
}

static void test_errno_may_have_either_sign(void **state)
{
	(void)state;
	assert_string_equal(error_name(-ENOENT), "No such file or directory");
	assert_string_equal(error_name(ENOENT), "No such file or directory");
}

static void test_each_kind_of_slip_finds_its_name(void **state)
{
	static const char *const slips[][2] = {
		{ "comand", "mean 'command'?" }, { "commmand", "mean 'command'?" },
		{ "cpy", "mean 'cpu'?" },	 { "cup", "mean 'cpu'?" },
		{ "PSS", "mean 'pss'?" },	 { "pppid", "mean 'ppid'?" },
	};
	struct error error;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(slips); i++)
		assert_non_null(strstr(complaint(slips[i][0], &error), slips[i][1]));
}

static void test_the_first_of_equally_near_names_wins(void **state)
{
	struct error error;

	(void)state;
	assert_string_equal(complaint("xss", &error), "unknown column 'xss'; did you mean 'rss'?");
}

static void test_a_far_name_gets_the_hint(void **state)
{
	struct error error;

	(void)state;
	assert_string_equal(complaint("zebra", &error), "unknown column 'zebra'; see the list");
	assert_string_equal(complaint("", &error), "unknown column ''; see the list");
}

static void test_no_length_of_name_pushes_the_hint_out(void **state)
{
	char typed[1000] = "";
	struct error error;

	(void)state;
	for (size_t length = 0; length < sizeof typed - 1; length++) {
		typed[length] = 'z';
		assert_non_null(strstr(complaint(typed, &error), "'; see the list"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_quoted_input_cannot_break_the_line),
		cmocka_unit_test(test_a_place_goes_before_the_text),
		cmocka_unit_test(test_a_long_text_is_cut),
		cmocka_unit_test(test_errno_may_have_either_sign),
		cmocka_unit_test(test_each_kind_of_slip_finds_its_name),
		cmocka_unit_test(test_the_first_of_equally_near_names_wins),
		cmocka_unit_test(test_a_far_name_gets_the_hint),
		cmocka_unit_test(test_no_length_of_name_pushes_the_hint_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
