#include "proctop/base/search.h"

#include <stdlib.h>

#include "proctop/base/array.h"
#include "proctop/base/locale.h"
#include "support/test.h"

static void test_spellings_of_one_text_find_each_other(void **state)
{
	static const char *const pairs[][2] = {
		{ "Train.py", "tRAIN.PY" },
		{ "Задача", "зАДАЧА" },
		{ "Übung", "üBUNG" },
		{ "ΟΔΟΣ", "οδος" },
		{ "İzmir", "IZMIR" },
		{ "ışık", "IŞIK" },
		{ "Caf\u00E9 2", "CAFE\u0301 2" },
		{ "Мой", "мои\u0306" },
		{ "my job", "My\u00A0Job" },
		{ "3\u202FPM", "3 pm" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		assert_ptr_equal(search_text(pairs[i][0], pairs[i][1]), pairs[i][0]);
		assert_ptr_equal(search_text(pairs[i][1], pairs[i][0]), pairs[i][1]);
	}
	assert_string_equal(search_text("ааАб-в", "АБ"), "Аб-в");
}

static void test_other_text_is_not_found(void **state)
{
	(void)state;
	assert_null(search_text("Übung", "ubung"));
	assert_null(search_text("u\u0308bung", "úbung"));
	assert_null(search_text("Зада", "задача"));
	assert_null(search_text("", "é"));
	assert_null(search_text("caf\xC3", "é"));
}

static void test_any_alternative_will_do(void **state)
{
	(void)state;
	assert_true(search_alternatives("java -jar", "python|JAVA"));
	assert_true(search_alternatives("python3", "python | java"));
	assert_false(search_alternatives("perl", "python|java"));
	assert_false(search_alternatives("perl", "python|")); /* as while typing */
	assert_false(search_alternatives("perl", "|"));
	assert_true(search_alternatives("sh -c a | b", "|"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_spellings_of_one_text_find_each_other),
		cmocka_unit_test(test_other_text_is_not_found),
		cmocka_unit_test(test_any_alternative_will_do),
	};

	setenv("LC_ALL", "C", 1);
	locale_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
