#include "proctop/base/array.h"

#include <limits.h>
#include <stdlib.h>

#include "proctop/base/dir.h"
#include "support/test.h"

static void test_growing_keeps_the_entities(void **state)
{
	int_array array = { 0 };

	(void)state;
	for (int i = 0; i < 5000; i++)
		assert_true(ARRAY_PUSH(&array, i));
	assert_int_equal(array.count, 5000);
	for (int i = 0; i < 5000; i++)
		assert_int_equal(array.items[i], i);
	free(array.items);
}

static void test_a_size_that_overflows_changes_nothing(void **state)
{
	int_array array = { 0 };

	(void)state;
	assert_true(ARRAY_PUSH(&array, 7));

	const size_t capacity = array.capacity;
	assert_false(ARRAY_RESERVE(&array, SIZE_MAX / sizeof(int) + 2));
	assert_int_equal(array.capacity, capacity);
	assert_int_equal(array.items[0], 7);
	free(array.items);
}

static void test_sorting_handles_the_extremes_and_disorder_at_the_end(void **state)
{
	int numbers[] = { -1, 0, INT_MAX, INT_MIN };
	const int sorted[] = { INT_MIN, -1, 0, INT_MAX };
	const int_array array = { numbers, 4, 4 };

	(void)state;
	ARRAY_SORT(&array, array_compare_ints);
	assert_memory_equal(numbers, sorted, sizeof sorted);
	assert_ptr_equal(ARRAY_FIND(&array, &(int){ 0 }, array_compare_ints), &numbers[2]);
	assert_null(ARRAY_FIND(&array, &(int){ 1 }, array_compare_ints));
}

static void test_an_array_of_zeros_can_be_sorted_and_searched(void **state)
{
	const int_array array = { 0 };

	(void)state;
	ARRAY_SORT(&array, array_compare_ints);
	assert_null(ARRAY_FIND(&array, &(int){ 0 }, array_compare_ints));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_growing_keeps_the_entities),
		cmocka_unit_test(test_a_size_that_overflows_changes_nothing),
		cmocka_unit_test(test_sorting_handles_the_extremes_and_disorder_at_the_end),
		cmocka_unit_test(test_an_array_of_zeros_can_be_sorted_and_searched),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
