#include "proctop/base/span.h"

#include <inttypes.h>

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"
#include "support/random.h"
#include "support/test.h"

static void test_trim_removes_blanks_at_the_ends_only(void **state)
{
	(void)state;
	assert_span_equal(span_trim(span_of(" \t\ra b\n")), "a b");
	assert_int_equal(span_trim(span_of(" \n ")).length, 0);
}

static void test_comparison_covers_the_whole_span_and_no_more(void **state)
{
	const struct span ab = { "abc", 2 };

	(void)state;
	assert_true(span_is(ab, "ab"));
	assert_false(span_is(ab, "a"));
	assert_false(span_is(ab, "abc"));
	assert_false(span_is((struct span){ "a\0", 2 }, "a"));
	assert_true(span_is_any_case(ab, "AB"));
	assert_false(span_is_any_case(ab, "ABC"));
	assert_false(span_is_any_case(ab, "A"));
	assert_false(span_is_any_case((struct span){ "a\0", 2 }, "a"));
	assert_string_equal(string_find_any_case("aAaB-z", "AAb"), "AaB-z");
	assert_string_equal(string_find_any_case("ab", ""), "ab");
	assert_null(string_find_any_case("a[b", "a{"));
	assert_null(string_find_any_case("ab", "abc"));
	assert_int_equal(string_compare_any_case("Zip", "zIP"), 0);
	assert_true(string_compare_any_case("a", "B") < 0);
	assert_true(string_compare_any_case("a", "Ab") < 0);
	assert_true(string_compare_any_case("\xC3\xA9", "z") > 0);
	assert_true(span_has(ab, 'b'));
	assert_false(span_has(ab, 'c'));
}

static void test_affixes_go_only_where_they_match(void **state)
{
	struct span span = span_of("cpu12ms");

	(void)state;
	assert_false(span_strip_prefix(&span, "cpx"));
	assert_false(span_strip_prefix(&span, "cpu12ms!"));
	assert_false(span_strip_suffix(&span, "us"));
	assert_false(span_strip_suffix(&span, "!cpu12ms"));
	assert_span_equal(span, "cpu12ms");
	assert_true(span_strip_prefix(&span, "cpu"));
	assert_true(span_strip_suffix(&span, "ms"));
	assert_span_equal(span, "12");
}

static void test_cut_keeps_empty_parts(void **state)
{
	struct span rest = span_of("a::bc");

	(void)state;
	assert_span_equal(span_cut(&rest, ':'), "a");
	assert_span_equal(span_cut(&rest, ':'), "");
	assert_span_equal(span_cut(&rest, ':'), "bc");
	assert_span_equal(span_cut(&rest, ':'), "");
}

static void test_words_skip_runs_of_blanks(void **state)
{
	struct span rest = span_of("  one\t\n two ");

	(void)state;
	assert_span_equal(span_word(&rest), "one");
	assert_span_equal(span_word(&rest), "two");
	assert_span_equal(span_word(&rest), "");
	assert_int_equal(rest.length, 0);
}

static void test_a_span_of_zeros_is_empty(void **state)
{
	struct span none = { 0 };
	char out[4] = "x";

	(void)state;
	assert_true(span_is(none, ""));
	assert_false(span_has(none, '\0'));
	assert_int_equal(span_word(&none).length, 0);
	assert_int_equal(span_cut(&none, ',').length, 0);
	assert_true(span_copy(span_trim(none), out, sizeof out));
	assert_string_equal(out, "");
}

static void test_malformed_integers_leave_the_result_alone(void **state)
{
	static const char *const bad[] = { "",	 "-",	"+1",  " 1",  "1 ",
					   "1a", "0x1", "1.0", "--1", "\xB1" };
	uint64_t plain = 7;
	int64_t with_sign = 7;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_false(span_to_u64(span_of(bad[i]), &plain));
		assert_false(span_to_i64(span_of(bad[i]), &with_sign));
	}
	assert_false(span_to_u64(span_of("-1"), &plain));
	assert_false(span_to_hex(span_of("g"), &plain));
	assert_false(span_to_hex(span_of("@"), &plain));
	assert_int_equal(plain, 7);
	assert_int_equal(with_sign, 7);
}

static void test_integers_stop_at_overflow(void **state)
{
	uint64_t plain;
	int64_t with_sign;

	(void)state;
	assert_true(span_to_u64(span_of("00018446744073709551615"), &plain));
	assert_int_equal(plain, UINT64_MAX);
	assert_false(span_to_u64(span_of("18446744073709551616"), &plain));
	assert_false(span_to_u64(span_of("184467440737095516150"), &plain));
	assert_true(span_to_hex(span_of("FFFFffffFFFFfffe"), &plain));
	assert_int_equal(plain, UINT64_MAX - 1);
	assert_false(span_to_hex(span_of("10000000000000000"), &plain));
	assert_true(span_to_i64(span_of("9223372036854775807"), &with_sign));
	assert_int_equal(with_sign, INT64_MAX);
	assert_false(span_to_i64(span_of("9223372036854775808"), &with_sign));
	assert_false(span_to_i64(span_of("-9223372036854775809"), &with_sign));
}

static void test_integers_read_back_what_printf_wrote(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (unsigned i = 0; i < 10000; i++) {
		const uint64_t number = random_next(&seed) >> i % 64;
		const int64_t negative = -(int64_t)(number / 2);
		char text[96];
		uint64_t plain;
		int64_t with_sign;
		struct span rest =
			span_of(string_printf(text, sizeof text, "%" PRIu64 " %" PRIx64 " %" PRId64,
					      number, number, negative));

		assert_true(span_to_u64(span_word(&rest), &plain));
		assert_int_equal(plain, number);
		assert_true(span_to_hex(span_word(&rest), &plain));
		assert_int_equal(plain, number);
		assert_true(span_to_i64(span_word(&rest), &with_sign));
		assert_int_equal(with_sign, negative);
	}
}

static void test_decimals_take_a_point_or_a_comma(void **state)
{
	static const char *const bad[] = {
		"", ".", ",", "1.2.3", "1,2.3", "-1", "1e3", "nan", "1 "
	};
	double number;

	(void)state;
	assert_true(span_to_decimal(span_of("12.25"), &number) && number == 12.25);
	assert_true(span_to_decimal(span_of("0,5"), &number) && number == 0.5);
	assert_true(span_to_decimal(span_of(".75"), &number) && number == 0.75);
	assert_true(span_to_decimal(span_of("3."), &number) && number == 3);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(span_to_decimal(span_of(bad[i]), &number));
}

static void test_numbers_end_at_the_limit_or_at_a_word(void **state)
{
	struct span rest = span_of("1 2 3 kB 4");
	uint64_t numbers[4];

	(void)state;
	assert_int_equal(span_numbers(&rest, numbers, 2), 2);
	assert_int_equal(numbers[1], 2);
	assert_int_equal(span_numbers(&rest, numbers, 4), 1);
	assert_int_equal(numbers[0], 3);
}

static void test_copy_says_when_it_cuts(void **state)
{
	char out[4];

	(void)state;
	assert_true(span_copy(span_of("abc"), out, sizeof out));
	assert_string_equal(out, "abc");
	assert_false(span_copy(span_of("wxyz"), out, sizeof out));
	assert_string_equal(out, "wxy");
}

static void test_a_range_rises_and_has_both_its_ends(void **state)
{
	static const char *const malformed[] = { "", "-", "2-", "-2", "5-2", "1-2-3", "a" };
	uint64_t first;
	uint64_t last;

	(void)state;
	assert_true(span_to_range(span_of("2-5"), &first, &last) && first == 2 && last == 5);
	assert_true(span_to_range(span_of("7"), &first, &last) && first == 7 && last == 7);
	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_false(span_to_range(span_of(malformed[i]), &first, &last));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_trim_removes_blanks_at_the_ends_only),
		cmocka_unit_test(test_comparison_covers_the_whole_span_and_no_more),
		cmocka_unit_test(test_affixes_go_only_where_they_match),
		cmocka_unit_test(test_cut_keeps_empty_parts),
		cmocka_unit_test(test_words_skip_runs_of_blanks),
		cmocka_unit_test(test_a_span_of_zeros_is_empty),
		cmocka_unit_test(test_malformed_integers_leave_the_result_alone),
		cmocka_unit_test(test_integers_stop_at_overflow),
		cmocka_unit_test(test_integers_read_back_what_printf_wrote),
		cmocka_unit_test(test_decimals_take_a_point_or_a_comma),
		cmocka_unit_test(test_numbers_end_at_the_limit_or_at_a_word),
		cmocka_unit_test(test_copy_says_when_it_cuts),
		cmocka_unit_test(test_a_range_rises_and_has_both_its_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
