#include "proctop/base/utf8.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wctype.h>

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"
#include "support/random.h"
#include "support/test.h"

#define BAD "\uFFFD"
#define ACUTE "\u0301"

static int use_utf8(void **state)
{
	(void)state;
	return setlocale(LC_CTYPE, "C.UTF-8") || setlocale(LC_CTYPE, "en_US.UTF-8") ? 0 : -1;
}

static void check_clean(const char *raw, const char *expected)
{
	char out[64];

	assert_int_equal(utf8_clean(span_of(raw), out, sizeof out), strlen(expected));
	assert_string_equal(out, expected);
}

static void test_good_text_is_kept(void **state)
{
	(void)state;
	check_clean("", "");
	check_clean(" ~\u00A0é日😀\U0010FFFF", " ~\u00A0é日😀\U0010FFFF");
}

static void test_controls_are_replaced(void **state)
{
	(void)state;
	check_clean("\033[2J", BAD "[2J");
	check_clean("\t\r\n\x1F\x7F", BAD BAD BAD BAD BAD);
	check_clean("\xC2\x9B\xC2\x85", BAD BAD);
}

static void test_invisible_and_reordering_characters_are_replaced(void **state)
{
	static const wchar_t codes[] = { 0x061C, 0x200B, 0x200F, 0x2028, 0x202E,
					 0x2066, 0xFEFF, 0xFFF9, 0xE0041 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		char raw[16] = "";

		assert_true(wctomb(raw, codes[i]) > 1);
		check_clean(raw, BAD);
	}
}

static void test_each_broken_byte_is_replaced(void **state)
{
	(void)state;
	check_clean("\x80z\xFF", BAD "z" BAD);
	check_clean("\xE6\x97z\xE6\x97", BAD BAD "z" BAD BAD); /* cut short */
	check_clean("\xC0\xAF", BAD BAD);		       /* overlong */
	check_clean("\xE0\x9F\xBF", BAD BAD BAD);	       /* overlong */
	check_clean("\xF0\x8F\xBF\xBF", BAD BAD BAD BAD);      /* overlong */
	check_clean("\xED\xA0\x80", BAD BAD BAD);	       /* a surrogate */
	check_clean("\xF4\x90\x80\x80", BAD BAD BAD BAD);      /* beyond Unicode */
}

static void test_a_short_buffer_gets_whole_characters(void **state)
{
	static const char *const by_size[] = { NULL, "", "a", "a", "a", "a日", "a日b" };
	char out[8];

	(void)state;
	assert_int_equal(utf8_clean(span_of("a日b"), NULL, 0), 5);
	for (size_t size = 1; size < ARRAY_SIZE(by_size); size++) {
		assert_int_equal(utf8_clean(span_of("a日b"), out, size), 5);
		assert_string_equal(out, by_size[size]);
	}
}

static void test_any_bytes_come_out_valid_harmless_and_stable(void **state)
{
	uint64_t seed = 6;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		char raw[12];
		char clean[3 * sizeof raw + 1];
		wchar_t wide[sizeof raw + 1];

		for (size_t i = 0; i < sizeof raw; i++)
			raw[i] = (char)random_below(&seed, 256);
		utf8_clean((struct span){ raw, sizeof raw }, clean, sizeof clean);

		const size_t count = mbstowcs(wide, clean, ARRAY_SIZE(wide));
		assert_in_range(count, sizeof raw / 4, sizeof raw);
		for (size_t i = 0; i < count; i++)
			assert_false(iswcntrl((wint_t)wide[i]));
		check_clean(clean, clean);
	}
}

static void test_cells_follow_the_width_of_characters(void **state)
{
	(void)state;
	assert_int_equal(utf8_cells(span_of("abc"), CHARSET_UNICODE), 3);
	assert_int_equal(utf8_cells(span_of("日本😀"), CHARSET_UNICODE), 6);
	assert_int_equal(utf8_cells(span_of("e" ACUTE), CHARSET_UNICODE), 1);
	assert_int_equal(utf8_cells(span_of("\n\xFF"), CHARSET_UNICODE), 2);
	assert_int_equal(utf8_cells(span_of("日本a"), CHARSET_ASCII), 3);
}

static void test_what_cannot_be_shown_is_a_question_mark(void **state)
{
	struct span rest = span_of("é\né\U0010FFFF");

	(void)state;
	assert_span_equal(utf8_next(&rest, CHARSET_ASCII).bytes, "?");
	assert_span_equal(utf8_next(&rest, CHARSET_ASCII).bytes, "?");
	assert_int_equal(utf8_next(&rest, CHARSET_UNICODE).code, 0xE9);
	assert_int_equal(utf8_next(&rest, CHARSET_UNICODE).code, '?');
	assert_int_equal(rest.length, 0);
}

static void test_fitting_splits_no_character(void **state)
{
	(void)state;
	assert_span_equal(utf8_fit(span_of("a日b"), -1, CHARSET_UNICODE), "");
	assert_span_equal(utf8_fit(span_of("a日b"), 2, CHARSET_UNICODE), "a");
	assert_span_equal(utf8_fit(span_of("a日b"), 3, CHARSET_UNICODE), "a日");
	assert_span_equal(utf8_fit(span_of("a日b"), 9, CHARSET_UNICODE), "a日b");
	assert_span_equal(utf8_fit(span_of("a日b"), 2, CHARSET_ASCII), "a日");
	assert_span_equal(utf8_fit(span_of("e" ACUTE "x"), 1, CHARSET_UNICODE), "e" ACUTE);
}

static void check_wrap(const char *text, int cells, const char *expected)
{
	char lines[64] = "";

	for (struct span rest = span_of(text); rest.length;) {
		const struct span line = utf8_wrap(&rest, cells, CHARSET_UNICODE);

		assert_true(line.length > 0);
		string_append(lines, sizeof lines, "%.*s|", SPAN_ARG(line));
	}
	assert_string_equal(lines, expected);
}

static void test_wrapping_prefers_spaces(void **state)
{
	(void)state;
	check_wrap("one two three", 13, "one two three|");
	check_wrap("one two three", 7, "one two|three|");
	check_wrap("one two three", 6, "one|two|three|");
	check_wrap("abcdefgh i", 3, "abc|def|gh|i|");
	check_wrap(" abcd", 3, " ab|cd|");
}

static void test_wrapping_goes_on_however_narrow(void **state)
{
	(void)state;
	check_wrap("日本語", 3, "日|本|語|");
	check_wrap("日本", 0, "日|本|");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_good_text_is_kept),
		cmocka_unit_test(test_controls_are_replaced),
		cmocka_unit_test(test_invisible_and_reordering_characters_are_replaced),
		cmocka_unit_test(test_each_broken_byte_is_replaced),
		cmocka_unit_test(test_a_short_buffer_gets_whole_characters),
		cmocka_unit_test(test_any_bytes_come_out_valid_harmless_and_stable),
		cmocka_unit_test(test_cells_follow_the_width_of_characters),
		cmocka_unit_test(test_what_cannot_be_shown_is_a_question_mark),
		cmocka_unit_test(test_fitting_splits_no_character),
		cmocka_unit_test(test_wrapping_prefers_spaces),
		cmocka_unit_test(test_wrapping_goes_on_however_narrow),
	};

	return cmocka_run_group_tests(tests, use_utf8, NULL);
}
