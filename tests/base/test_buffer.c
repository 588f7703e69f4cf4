#include "proctop/base/buffer.h"

#include <string.h>

#include "support/test.h"

static void test_pieces_follow_each_other(void **state)
{
	struct buffer buffer = { 0 };

	(void)state;
	assert_string_equal(buffer_string(&buffer), "");
	assert_span_equal(buffer_span(&buffer), "");
	buffer_add(&buffer, "a");
	buffer_add_span(&buffer, (struct span){ "bcd", 2 });
	buffer_add_span(&buffer, (struct span){ 0 });
	buffer_repeat(&buffer, '-', 3);
	buffer_printf(&buffer, "%d", 42);
	assert_string_equal(buffer_string(&buffer), "abc---42");
	buffer_free(&buffer);
}

static void test_printf_writes_every_length_whole(void **state)
{
	(void)state;
	for (int width = 1; width < 300; width++) {
		struct buffer buffer = { 0 };

		buffer_printf(&buffer, "%*s", width, "x");
		assert_int_equal(strlen(buffer_string(&buffer)), width);
		assert_int_equal(buffer.bytes[width - 1], 'x');
		buffer_free(&buffer);
	}
}

/* Such a size is what a negative padding turns into. */
static void test_a_size_that_overflows_fails_until_cleared(void **state)
{
	struct buffer buffer = { 0 };

	(void)state;
	buffer_add(&buffer, "kept");
	assert_false(buffer_reserve(&buffer, SIZE_MAX - 2));
	buffer_add(&buffer, "lost");
	assert_true(buffer.failed);
	assert_string_equal(buffer_string(&buffer), "kept");
	buffer_clear(&buffer);
	buffer_add(&buffer, "new");
	assert_false(buffer.failed);
	assert_string_equal(buffer_string(&buffer), "new");
	buffer_free(&buffer);
}

static void test_fixed_strings_are_cut_to_fit(void **state)
{
	char out[6];

	(void)state;
	assert_string_equal(string_printf(out, sizeof out, "%d", 1234567), "12345");
	assert_string_equal(string_printf(out, sizeof out, "ab"), "ab");
	assert_string_equal(string_append(out, sizeof out, "%s", "cdefg"), "abcde");
	assert_string_equal(string_append(out, sizeof out, "h"), "abcde");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_pieces_follow_each_other),
		cmocka_unit_test(test_printf_writes_every_length_whole),
		cmocka_unit_test(test_a_size_that_overflows_fails_until_cleared),
		cmocka_unit_test(test_fixed_strings_are_cut_to_fit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
