#include "proctop/base/quantity.h"

#include <string.h>

#include "proctop/base/array.h"
#include "proctop/base/clock.h"
#include "support/random.h"
#include "support/test.h"

static int64_t parsed_ns(const char *text)
{
	struct error error;
	int64_t ns = 0;

	if (quantity_parse_duration(span_of(text), &ns, &error) < 0)
		fail_msg("%s", error.text);
	return ns;
}

static void check_cause(int result, const struct error *error, const char *const refused[2])
{
	if (result == 0)
		fail_msg("'%s' was taken", refused[0]);
	if (!strstr(error->text, refused[0]) || !strstr(error->text, refused[1]))
		fail_msg("%s", error->text);
}

static void test_durations(void **state)
{
	static const struct {
		const char *text;
		int64_t ms;
	} cases[] = {
		{ "0", 0 },
		{ "0,5", 500 },
		{ "0,125", 125 },
		{ "1.125", 1125 },
		{ "500ms", 500 },
		{ " 2 s ", 2000 },
		{ "5sec", 5000 },
		{ "1min", 60000 },
		{ "1.5m", 90000 },
		{ "1h30m", 5400000 },
		{ "1H30M", 5400000 },
		{ "1 hour 30 minutes", 5400000 },
		{ "7D", 604800000 },
		{ "7\u00A0days", 604800000 },
		{ "2w", 1209600000 },
		{ "36:00:00", 129600000 },
		{ "1-12:00:01", 129601000 },
		{ "1-12:30", 131400000 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(parsed_ns(cases[i].text), cases[i].ms * NS_PER_MS);
}

static void test_a_refused_duration_names_the_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "", "not a duration" },	 { "s", "not a duration" },
		{ "-1", "not a duration" },	 { "inf", "not a duration" },
		{ "1:60:00", "not a duration" }, { "1:00:00:00", "not a duration" },
		{ "1:00:", "not a duration" },	 { "-1:00:00", "not a duration" },
		{ "1ss", "unit is unknown" },	 { "4G", "unit is unknown" },
		{ "1h30", "needs a unit" },	 { "1 000h", "needs a unit" },
		{ "7-14", "needs a unit" },	 { "9999999h", "too large" },
		{ "3 months", "90d" },		 { "1y", "90d" },
		{ "120M", "ambiguous" },	 { "5:00", "ambiguous" },
		{ "1,500", "write 1500" },	 { "1.000h", "write 1000" },
	};
	struct error error;
	int64_t ns;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check_cause(quantity_parse_duration(span_of(cases[i][0]), &ns, &error), &error,
			    cases[i]);
}

static void test_sizes_are_in_powers_of_1024(void **state)
{
	static const struct {
		const char *text;
		uint64_t kib;
	} cases[] = {
		{ "4096", 4 },	       { "2048 bytes", 2 },	  { "500mb", 500 << 10 },
		{ "4gb", 4 << 20 },    { "8 GiB", 8 << 20 },	  { "2Gi", 2 << 20 },
		{ "1,5G", 3 << 19 },   { "0.125M", 128 },	  { "1.1250M", 1152 },
		{ "1000,500K", 1000 }, { "1 Terabyte", 1 << 30 },
	};
	struct error error;
	uint64_t bytes = 0;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(quantity_parse_size(span_of(cases[i].text), &bytes, &error), 0);
		assert_int_equal(bytes >> 10, cases[i].kib);
	}
	assert_int_equal(quantity_parse_size(span_of("0.5"), &bytes, &error), 0);
	assert_int_equal(bytes, 1);
}

static void test_a_refused_size_names_the_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "", "not a size" },	      { "G", "not a size" },
		{ "-1", "not a size" },	      { "1 000M", "not a size" },
		{ "1'000M", "not a size" },   { "1G500M", "not a size" },
		{ "10%", "not a size" },      { "1GG", "unit is unknown" },
		{ "9999P", "too large" },     { "1,000M", "write 1000" },
		{ "2.500 GB", "write 2500" }, { "1,000,000K", "thousands" },
	};
	struct error error;
	uint64_t bytes;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check_cause(quantity_parse_size(span_of(cases[i][0]), &bytes, &error), &error,
			    cases[i]);
}

/* W saves the delay in this form. */
static void test_a_delay_reads_back(void **state)
{
	uint64_t seed = 5;

	(void)state;
	assert_string_equal(units_delay(500 * NS_PER_MS).text, "0.5s");
	for (int i = 0; i < 5000; i++) {
		const int64_t delay_ns = random_below(&seed, 86400000U >> i % 24) * NS_PER_MS;

		assert_int_equal(parsed_ns(units_delay(delay_ns).text), delay_ns);
	}
}

static void test_memory_units(void **state)
{
	enum memory_unit unit;

	(void)state;
	for (enum memory_unit each = MEMORY_UNIT_AUTO; each <= MEMORY_UNIT_PIB; each++) {
		assert_true(
			quantity_parse_memory_unit(span_of(units_memory_unit_name(each)), &unit));
		assert_int_equal(unit, each);
	}
	assert_true(quantity_parse_memory_unit(span_of("GiB"), &unit) && unit == MEMORY_UNIT_GIB);
	assert_true(quantity_parse_memory_unit(span_of("MB"), &unit) && unit == MEMORY_UNIT_MIB);
	assert_false(quantity_parse_memory_unit(span_of(""), &unit));
	assert_false(quantity_parse_memory_unit(span_of("b"), &unit));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_durations),
		cmocka_unit_test(test_a_refused_duration_names_the_cause),
		cmocka_unit_test(test_sizes_are_in_powers_of_1024),
		cmocka_unit_test(test_a_refused_size_names_the_cause),
		cmocka_unit_test(test_a_delay_reads_back),
		cmocka_unit_test(test_memory_units),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
