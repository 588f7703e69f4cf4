#include "proctop/base/text.h"

#include "support/test.h"

static void test_a_text_is_clean_and_lives_while_held(void **state)
{
	struct text *text = text_new((struct span){ "a\0b\n", 4 });

	(void)state;
	assert_ptr_equal(text_hold(text), text);
	assert_false(refcount_is_sole(&text->refs));
	text_drop(text);
	assert_true(refcount_is_sole(&text->refs));
	assert_string_equal(text_chars(text), "a\uFFFDb\uFFFD");
	text_drop(text);
}

static void test_null_is_an_empty_text(void **state)
{
	(void)state;
	assert_null(text_hold(NULL));
	assert_string_equal(text_chars(NULL), "");
	text_drop(NULL);
}

static void test_an_update_replaces_only_what_differs(void **state)
{
	static const char *const raws[] = { "", "bash", "bas", "ba\tsh" };
	struct text *slot = NULL;

	(void)state;
	for (size_t i = 0; i < sizeof raws / sizeof raws[0]; i++) {
		struct text *before = text_hold(slot);

		assert_int_equal(text_update(&slot, span_of(raws[i])), 0);
		assert_ptr_not_equal(slot, before);
		text_drop(before);

		before = text_hold(slot);
		assert_int_equal(text_update(&slot, span_of(raws[i])), 0);
		assert_ptr_equal(slot, before);
		text_drop(before);
	}
	assert_string_equal(text_chars(slot), "ba\uFFFDsh");
	text_drop(slot);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_text_is_clean_and_lives_while_held),
		cmocka_unit_test(test_null_is_an_empty_text),
		cmocka_unit_test(test_an_update_replaces_only_what_differs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
