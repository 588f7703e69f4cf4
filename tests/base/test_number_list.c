#include "proctop/base/number_list.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "proctop/base/buffer.h"
#include "support/random.h"
#include "support/test.h"

static void test_lists_add_up_sorted_and_without_repeats(void **state)
{
	const int expected[] = { 0, 2, 3, 4, 5, 7, 9 };
	int_array numbers = { 0 };

	(void)state;
	assert_int_equal(number_list_parse(span_of("9, 2-4 3-5,\n"), 9, &numbers), 0);
	assert_int_equal(number_list_parse(span_of("7-7,0,9"), 9, &numbers), 0);
	assert_int_equal(numbers.count, ARRAY_SIZE(expected));
	assert_memory_equal(numbers.items, expected, sizeof expected);
	free(numbers.items);
}

static void test_malformed_lists_are_refused(void **state)
{
	static const char *const bad[] = { "",
					   " , ",
					   "-",
					   "-1",
					   "1-",
					   "3-2",
					   "1-2-3",
					   "1,x",
					   "1.5",
					   "10",
					   "0-10",
					   "4294967297",
					   "99999999999999999999" };
	int_array numbers = { 0 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(number_list_parse(span_of(bad[i]), 9, &numbers), -EINVAL);
	free(numbers.items);
}

static void test_a_range_may_end_at_the_greatest_int(void **state)
{
	int_array numbers = { 0 };

	(void)state;
	assert_false(number_list_has(&numbers, INT_MAX));
	assert_int_equal(number_list_parse(span_of("2147483646-2147483647"), INT_MAX, &numbers), 0);
	assert_int_equal(numbers.count, 2);
	assert_true(number_list_has(&numbers, INT_MAX));
	free(numbers.items);
}

static void test_random_ranges_agree_with_a_bit_set(void **state)
{
	uint64_t seed = 3;

	(void)state;
	for (int round = 0; round < 500; round++) {
		int_array numbers = { 0 };
		uint64_t bits = 0;
		char list[64] = "";

		for (int i = 0; i < 6; i++) {
			const unsigned first = random_below(&seed, 50);
			const unsigned more = random_below(&seed, 10);

			string_append(list, sizeof list, "%u-%u,", first, first + more);
			bits |= ((UINT64_C(2) << more) - 1) << first;
		}
		assert_int_equal(number_list_parse(span_of(list), 63, &numbers), 0);
		assert_int_equal(numbers.count, __builtin_popcountll(bits));
		for (int number = 0; number < 64; number++)
			assert_int_equal(number_list_has(&numbers, number), bits >> number & 1);
		free(numbers.items);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_lists_add_up_sorted_and_without_repeats),
		cmocka_unit_test(test_malformed_lists_are_refused),
		cmocka_unit_test(test_a_range_may_end_at_the_greatest_int),
		cmocka_unit_test(test_random_ranges_agree_with_a_bit_set),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
