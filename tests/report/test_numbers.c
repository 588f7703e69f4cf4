#include "proctop/base/clock.h"
#include "report/writers.h"
#include "support/test.h"

static void numbers_have_no_exponent_and_no_idle_zeros(void **state)
{
	static const struct {
		double number;
		enum unit unit;
		const char *text;
	} cases[] = {
		{ 0, UNIT_PERCENT, "0" },	   { -0.0, UNIT_PERCENT, "0" },
		{ -1e-12, UNIT_GROWTH, "0" },	   { 100, UNIT_PERCENT, "100" },
		{ 99.99996, UNIT_PERCENT, "100" }, { 24.1, UNIT_PERCENT, "24.1" },
		{ -2.5, UNIT_GROWTH, "-2.5" },	   { 0.0000025, UNIT_SECONDS, "0.0000025" },
		{ 1023.7, UNIT_MEMORY, "1024" },   { 1e20, UNIT_RATE, "100000000000000000000" },
	};
	struct buffer out = { 0 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		buffer_clear(&out);
		write_number(&out, cases[i].number, cases[i].unit);
		assert_span_equal(buffer_span(&out), cases[i].text);
	}
	buffer_free(&out);
}

static void times_are_utc_to_the_millisecond(void **state)
{
	struct buffer out = { 0 };

	(void)state;
	write_time(&out, 1798207331 * NS_PER_S + 4999999);
	assert_span_equal(buffer_span(&out), "2026-12-25T14:02:11.004Z");
	buffer_free(&out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_have_no_exponent_and_no_idle_zeros),
		cmocka_unit_test(times_are_utc_to_the_millisecond),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
