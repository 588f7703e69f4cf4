#include "proctop/base/units.h"

#include <math.h>
#include <string.h>

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "support/random.h"
#include "support/test.h"

struct example {
	double number;
	const char *text;
};

static void check_examples(struct label (*format)(double), const struct example *examples,
			   size_t count)
{
	for (size_t i = 0; i < count; i++)
		assert_string_equal(format(examples[i].number).text, examples[i].text);
}

static struct label auto_bytes(double bytes)
{
	return units_bytes(bytes, MEMORY_UNIT_AUTO);
}

static void test_bytes_step_up_before_a_fourth_digit(void **state)
{
	static const struct example examples[] = {
		{ 0, "0" },	     { 0.4, "0" },	 { 1, "1B" },	    { 999, "999B" },
		{ 1000, "1.0K" },    { 10188, "9.9K" },	 { 10189, "10K" },  { 1023487, "999K" },
		{ 1023488, "1.0M" }, { 0x1p30, "1.0G" }, { 0x1p64, "16E" },
	};

	(void)state;
	check_examples(auto_bytes, examples, ARRAY_SIZE(examples));
}

static void test_a_fixed_unit_never_steps(void **state)
{
	(void)state;
	assert_string_equal(units_bytes(0x1p30, MEMORY_UNIT_KIB).text, "1048576K");
	assert_string_equal(units_bytes(0x1p19, MEMORY_UNIT_MIB).text, "0.5M");
	assert_string_equal(units_bytes(0x1p50, MEMORY_UNIT_PIB).text, "1.0P");
	assert_string_equal(units_bytes(0, MEMORY_UNIT_GIB).text, "0");
}

static void test_counts_go_by_thousands(void **state)
{
	static const struct example examples[] = {
		{ 0, "0" },	  { 0.4, "0.4" },    { 3, "3" },	{ 9.96, "10" },
		{ 999.4, "999" }, { 999.5, "1.0K" }, { 4.1e9, "4.1G" }, { -1500, "-1.5K" },
	};

	(void)state;
	check_examples(units_count, examples, ARRAY_SIZE(examples));
}

static void test_every_quantity_fits_in_four_cells(void **state)
{
	uint64_t seed = 4;

	(void)state;
	for (int i = 0; i < 20000; i++) {
		const double number = ldexp((double)random_next(&seed), -(i % 72));

		assert_in_range(strlen(auto_bytes(number).text), 1, 4);
		assert_in_range(strlen(units_count(number).text), 1, 4);
	}
}

static void test_large_percentages_lose_their_fraction(void **state)
{
	static const struct example examples[] = {
		{ 0, "0.0" },
		{ 99.96, "100.0" },
		{ 999.94, "999.9" },
		{ 999.96, "1000" },
	};

	(void)state;
	check_examples(units_percent, examples, ARRAY_SIZE(examples));
}

static void test_durations_at_each_change_of_unit(void **state)
{
	static const struct example examples[] = {
		{ -1, "0s" },	      { 0, "0s" },
		{ 0.00085, "850us" }, { 0.0009996, "1.0ms" },
		{ 0.00996, "10ms" },  { 0.999, "999ms" },
		{ 0.9996, "1s" },     { 59.9, "59s" },
		{ 60, "1m00s" },      { 3599, "59m59s" },
		{ 3600, "1h00m" },    { 86399, "23h59m" },
		{ 86400, "1d00h" },   { 8639999, "99d23h" },
		{ 8640000, "100d" },  { 1e300, "11574074074d" },
	};

	(void)state;
	check_examples(units_duration, examples, ARRAY_SIZE(examples));
}

static void test_cpu_time_shows_every_tick_of_the_first_hour(void **state)
{
	char expected[16];

	(void)state;
	for (int ticks = 0; ticks < 360000; ticks += 7) {
		string_printf(expected, sizeof expected, "%d:%02d.%02d", ticks / 6000,
			      ticks / 100 % 60, ticks % 100);
		assert_string_equal(units_cpu_time(seconds(ticks * (10 * NS_PER_MS))).text,
				    expected);
	}
	assert_string_equal(units_cpu_time(3599.999999999).text, "59:59.99");
	assert_string_equal(units_cpu_time(3600).text, "1h00m");
}

static void test_digits_are_those_of_printf(void **state)
{
	uint64_t seed = 1;
	char expected[32];

	(void)state;
	for (int round = 0; round < 20000; round++) {
		const double number = ((double)random_below(&seed, 19000) - 100) / 20;
		const double large = ldexp(number, (int)random_below(&seed, 40));

		assert_string_equal(units_percent(number).text,
				    string_printf(expected, sizeof expected, "%.1f", number));
		assert_string_equal(units_fixed(large, false, "").text,
				    string_printf(expected, sizeof expected, "%.0f", large));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_bytes_step_up_before_a_fourth_digit),
		cmocka_unit_test(test_a_fixed_unit_never_steps),
		cmocka_unit_test(test_counts_go_by_thousands),
		cmocka_unit_test(test_every_quantity_fits_in_four_cells),
		cmocka_unit_test(test_large_percentages_lose_their_fraction),
		cmocka_unit_test(test_durations_at_each_change_of_unit),
		cmocka_unit_test(test_cpu_time_shows_every_tick_of_the_first_hour),
		cmocka_unit_test(test_digits_are_those_of_printf),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
