#include "proctop/model/entity.h"

#include "support/test.h"

static void test_a_zero_that_was_set_is_known(void **state)
{
	struct entity entity = { 0 };

	(void)state;
	entity_set(&entity, ENTITY_FIELD_COUNT - 1, 0);
	for (unsigned field = 0; field < ENTITY_FIELD_COUNT; field++)
		assert_int_equal(entity_has(&entity, field), field == ENTITY_FIELD_COUNT - 1);
}

static void test_kind_number_and_name_find_an_entity_from_any_hint(void **state)
{
	struct entity_list *list = entity_list_new();
	const struct entity absent = { .kind = ENTITY_CPU, .number = 9 };

	(void)state;
	assert_null(entity_list_find(NULL, &absent, 0));
	assert_null(entity_list_find(list, &absent, 0));
	assert_non_null(entity_list_add(list, ENTITY_DISK, 0, span_of("a")));
	assert_non_null(entity_list_add(list, ENTITY_NET, 0, span_of("a")));
	assert_non_null(entity_list_add(list, ENTITY_NET, 1, span_of("a")));
	assert_non_null(entity_list_add(list, ENTITY_NET, 1, span_of("")));
	for (size_t hint = 0; hint < 6; hint++) {
		for (size_t i = 0; i < list->all.count; i++)
			assert_ptr_equal(entity_list_find(list, &list->all.items[i], hint),
					 &list->all.items[i]);
		assert_null(entity_list_find(list, &absent, hint));
	}
	entity_list_drop(list);
}

static void test_a_list_cleans_names_and_owns_notes(void **state)
{
	struct entity_list *list = entity_list_new();
	struct entity *entity = entity_list_add(list, ENTITY_FILE, 3, span_of("a\nb"));
	struct text *note = text_new(span_of("N0"));

	(void)state;
	assert_string_equal(text_chars(entity->name), "a\uFFFDb");
	entity->note = text_hold(note);
	entity_list_drop(list);
	assert_true(refcount_is_sole(&note->refs));
	text_drop(note);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_zero_that_was_set_is_known),
		cmocka_unit_test(test_kind_number_and_name_find_an_entity_from_any_hint),
		cmocka_unit_test(test_a_list_cleans_names_and_owns_notes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
