#include "proctop/model/item.h"

#include "support/test.h"

static void test_a_zero_that_was_set_is_known(void **state)
{
	struct item item = { 0 };

	(void)state;
	item_set(&item, ITEM_FIELD_COUNT - 1, 0);
	for (unsigned field = 0; field < ITEM_FIELD_COUNT; field++)
		assert_int_equal(item_has(&item, field), field == ITEM_FIELD_COUNT - 1);
}

static void test_kind_number_and_name_find_an_item_from_any_hint(void **state)
{
	struct item_list *list = item_list_new();
	const struct item absent = { .kind = ITEM_CPU, .number = 9 };

	(void)state;
	assert_null(item_list_find(NULL, &absent, 0));
	assert_null(item_list_find(list, &absent, 0));
	assert_non_null(item_list_add(list, ITEM_DISK, 0, span_of("a")));
	assert_non_null(item_list_add(list, ITEM_NET, 0, span_of("a")));
	assert_non_null(item_list_add(list, ITEM_NET, 1, span_of("a")));
	assert_non_null(item_list_add(list, ITEM_NET, 1, span_of("")));
	for (size_t hint = 0; hint < 6; hint++) {
		for (size_t i = 0; i < list->all.count; i++)
			assert_ptr_equal(item_list_find(list, &list->all.items[i], hint),
					 &list->all.items[i]);
		assert_null(item_list_find(list, &absent, hint));
	}
	item_list_drop(list);
}

static void test_a_list_cleans_names_and_owns_notes(void **state)
{
	struct item_list *list = item_list_new();
	struct item *item = item_list_add(list, ITEM_FILE, 3, span_of("a\nb"));
	struct text *note = text_new(span_of("N0"));

	(void)state;
	assert_string_equal(text_chars(item->name), "a\uFFFDb");
	item->note = text_hold(note);
	item_list_drop(list);
	assert_true(refcount_is_sole(&note->refs));
	text_drop(note);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_zero_that_was_set_is_known),
		cmocka_unit_test(test_kind_number_and_name_find_an_item_from_any_hint),
		cmocka_unit_test(test_a_list_cleans_names_and_owns_notes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
