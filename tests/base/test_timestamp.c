#include "proctop/base/timestamp.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/array.h"
#include "proctop/base/clock.h"
#include "support/random.h"
#include "support/test.h"

/* Central Europe, as a rule that needs no zone file. */
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"

static int64_t utc(const char *text)
{
	struct tm fields = { 0 };

	assert_non_null(strptime(text, "%F %T", &fields));
	return timegm(&fields) * NS_PER_S;
}

static struct timestamp_context recording(const char *first, const char *last)
{
	return (struct timestamp_context){ utc("2026-12-25 09:00:00"), utc(first), utc(last),
					   utc(last) };
}

static struct when parsed(const char *text, struct timestamp_context context)
{
	struct error error;
	struct when when;

	if (timestamp_parse_with_zone(span_of(text), &context, &when, &error) < 0)
		fail_msg("%s", error.text);
	return when;
}

static void check(const char *text, struct timestamp_context context, const char *expected)
{
	const int64_t off_ns = parsed(text, context).first_ns - utc(expected);

	if (off_ns)
		fail_msg("'%s' is %g s after %s UTC", text, seconds(off_ns), expected);
}

static void test_what_people_type(void **state)
{
	static const char *const cases[][2] = {
		{ "03:00", "2026-12-20 02:00:00" },
		{ " 3:00:07 ", "2026-12-20 02:00:07" },
		{ "3am", "2026-12-20 02:00:00" },
		{ "12:30 AM", "2026-12-19 23:30:00" },
		{ "3:15pm", "2026-12-20 14:15:00" },
		{ "03:00Z", "2026-12-20 03:00:00" },
		{ "yesterday 3:00", "2026-12-24 02:00:00" },
		{ "Yesterday", "2026-12-23 23:00:00" },
		{ "today 24:00", "2026-12-25 23:00:00" },
		{ "friday 8", "2026-12-25 07:00:00" },
		{ "sat 3:00", "2026-12-19 02:00:00" },
		{ "2026-12-24 03:00", "2026-12-24 02:00:00" },
		{ "2026-07-01 03:00", "2026-07-01 01:00:00" },
		{ "2026-12-24", "2026-12-23 23:00:00" },
		{ "2026-12-24T03:00:05", "2026-12-24 02:00:05" },
		{ "2026-12-24T03:00:05Z", "2026-12-24 03:00:05" },
		{ "2026-12-24T03:00+05:30", "2026-12-23 21:30:00" },
		{ "2026-12-24 03:00 -0800", "2026-12-24 11:00:00" },
		{ "20261224T030005Z", "2026-12-24 03:00:05" },
		{ "2028-02-29 00:00 UTC", "2028-02-29 00:00:00" },
		{ "@1798081200", "2026-12-24 03:00:00" },
		{ "now", "2026-12-25 09:00:00" },
		{ "10m ago", "2026-12-25 08:50:00" },
		{ "1h30m ago", "2026-12-25 07:30:00" },
		{ "2 days ago", "2026-12-23 09:00:00" },
		{ "1.5 hours ago", "2026-12-25 07:30:00" },
		{ "-90s", "2026-12-20 21:58:30" },
		{ "+1 min", "2026-12-20 22:01:00" },
		{ "+01:00:00", "2026-12-20 23:00:00" },
		{ "now-1hour", "2026-12-25 08:00:00" },
		{ "NOW - 3600", "2026-12-25 08:00:00" },
		{ "yesterday noon", "2026-12-24 11:00:00" },
		{ "3am yesterday", "2026-12-24 02:00:00" },
		{ "yesterday at 3\u202FPM", "2026-12-24 14:00:00" },
		{ "midnight", "2026-12-19 23:00:00" },
		{ "03:00 -0400", "2026-12-20 07:00:00" },
		{ "03:00 PST", "2026-12-20 11:00:00" },
		{ "03:00 UTC+3", "2026-12-20 00:00:00" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check(cases[i][0], recording("2026-12-19 23:00:00", "2026-12-20 22:00:00"),
		      cases[i][1]);
}

static void test_what_programs_print(void **state)
{
	static const char *const printed[] = {
		"Dec  4 15:00:05",		    /* syslog */
		"Dec 04 15:00:05",		    /* journalctl */
		"Fri 2026-12-04 15:00:05 CET",	    /* systemctl */
		"[Fri Dec  4 15:00:05 2026]",	    /* dmesg -T */
		"2026-12-04T14:00:05,000000+00:00", /* dmesg --time-format iso */
		"Fri Dec  4 14:00:05 UTC 2026",	    /* date */
		"Fri Dec  4 11:00:05 -03 2026",	    /* in a zone that has no abbreviation */
		"Fri 04 Dec 2026 03:00:05 PM CET",  /* in English */
		"Fri, 04 Dec 2026 09:00:05 -0500",  /* date -R */
		"2026-12-04 09:00:05-05:00",	    /* date --rfc-3339 */
		"[2026-12-04T15:00:05.000]",	    /* slurmd */
		"2026-12-04 15:00:05,000",	    /* Python */
		"2026-12-04 15:00:05 +0100 CET",    /* Go */
		"2026/12/04 15:00:05",		    /* nginx */
		"[04/Dec/2026:15:00:05 +0100]",	    /* Apache */
		"Friday, December 4, 2026 3:00:05 PM",
		"2026年 12月  4日 15:00:05 CET",
		"4.12.2026 15:00:05",
	};
	const struct timestamp_context month =
		recording("2026-12-01 00:00:00", "2026-12-25 00:00:00");

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(printed); i++)
		check(printed[i], month, "2026-12-04 14:00:05");
	check("12/24/2026 03:00", month, "2026-12-24 02:00:00");
	check("24/12/2026 03:00", month, "2026-12-24 02:00:00");
	check("2026-12-24T03:00-04:00", month, "2026-12-24 07:00:00");
}

static void test_the_year_is_that_of_the_recording(void **state)
{
	const struct timestamp_context new_year =
		recording("2024-12-28 00:00:00", "2025-01-03 00:00:00");
	struct timestamp_context stream = new_year;

	(void)state;
	check("Dec 29 03:00", new_year, "2024-12-29 02:00:00");
	check("Sun Dec 29 03:00", new_year, "2024-12-29 02:00:00");
	check("Jan 2 03:00", new_year, "2025-01-02 02:00:00");
	check("Jan 9", new_year, "2025-01-08 23:00:00");
	check("Feb 29", new_year, "2024-02-28 23:00:00");
	check("Mar 1", recording("2026-02-01 00:00:00", "2026-12-01 00:00:00"),
	      "2026-02-28 23:00:00");
	stream.near_ns = stream.first_ns;
	stream.last_ns = INT64_MAX;
	check("Dec 27 03:00", stream, "2024-12-27 02:00:00");
}

static void test_a_zone_by_name_holds_for_that_time_only(void **state)
{
	const struct timestamp_context any =
		recording("2026-12-19 23:00:00", "2026-12-20 22:00:00");

	(void)state;
	if (access("/usr/share/zoneinfo/America/New_York", R_OK))
		skip();
	check("2026-07-01 03:00 America/New_York", any, "2026-07-01 07:00:00");
	check("03:00 America/New_York", any, "2026-12-20 08:00:00");
	check("03:00", any, "2026-12-20 02:00:00");
}

static void test_a_bare_time_belongs_to_the_recording(void **state)
{
	struct timestamp_context days = recording("2026-11-01 12:00:00", "2026-11-05 01:00:00");

	(void)state;
	check("03:00", days, "2026-11-04 02:00:00");
	days.near_ns = utc("2026-11-02 20:00:00");
	check("03:00", days, "2026-11-03 02:00:00");
	days.near_ns = days.first_ns;
	check("12:00", days, "2026-11-02 11:00:00");
	check("03:00", recording("2026-11-01 02:00:20", "2026-11-01 21:00:00"),
	      "2026-11-01 02:00:00");
	check("00:10", recording("2026-11-01 20:00:00", "2026-11-01 22:59:00"),
	      "2026-11-01 23:10:00");
}

static void test_changes_of_summer_time(void **state)
{
	const struct timestamp_context both =
		recording("2026-10-24 12:00:00", "2026-10-25 12:00:00");
	const struct timestamp_context second =
		recording("2026-10-25 01:10:00", "2026-10-25 12:00:00");

	(void)state;
	check("02:30", both, "2026-10-25 00:30:00");
	check("02:30", second, "2026-10-25 01:30:00");
	check("02:30+01", both, "2026-10-25 01:30:00");
	check("02:30 CEST", second, "2026-10-25 00:30:00");
	check("02:30 CET", both, "2026-10-25 01:30:00");
	check("03:00", both, "2026-10-25 02:00:00");
	check("2026-03-29 01:59", both, "2026-03-29 00:59:00");
	check("2026-03-29 02:30", both, "2026-03-29 01:30:00");
	check("2026-03-29 03:00", both, "2026-03-29 01:00:00");
}

static void test_a_time_lasts_as_long_as_its_last_digit(void **state)
{
	const struct timestamp_context any = { 0 };
	const int64_t base_ns = utc("2026-12-24 03:00:05");

	(void)state;
	assert_int_equal(parsed("2026-12-24T03:00:05Z", any).last_ns, base_ns + NS_PER_S - 1);
	assert_int_equal(parsed("2026-12-24T03:00:05.004Z", any).first_ns, base_ns + 4 * NS_PER_MS);
	assert_int_equal(parsed("2026-12-24T03:00:05.004Z", any).last_ns,
			 base_ns + 5 * NS_PER_MS - 1);
}

static void test_a_label_reads_back(void **state)
{
	uint64_t seed = 6;

	(void)state;
	for (int i = 0; i < 5000; i++) {
		const int64_t wall_ns = utc("2026-01-01 00:00:00") +
					random_below(&seed, 365 * 48) * 1800 * NS_PER_S;
		const struct timestamp_context then = { 0, wall_ns, wall_ns, wall_ns };

		assert_int_equal(
			parsed(timestamp_label(wall_ns, TIMESTAMP_IN_FULL).text, then).first_ns,
			wall_ns);
		assert_int_equal(
			parsed(timestamp_label(wall_ns, TIMESTAMP_DAY_TIME).text, then).first_ns,
			wall_ns);
		assert_int_equal(
			parsed(timestamp_label(wall_ns, TIMESTAMP_TIME).text, then).first_ns,
			wall_ns);
	}
}

static void test_the_rest_is_refused(void **state)
{
	static const char *const wrong[] = {
		"",
		"10",
		"10m",
		"ago",
		"25:00",
		"3:60",
		"3:5",
		"13pm",
		"0am",
		"2026-02-30",
		"2026-13-01",
		"9999-01-01",
		"1969-12-31",
		"03:00 mars",
		"03:00+25",
		"tomorrow",
		"5 months ago",
		"99999999999999999999s ago",
		"@",
		"@9999999999",
		"03:00.5",
		"2026-12-24T",
		"2026",
		"30",
		"2026-12",
		"29 Dec 10",
		"03:00 IST",
		"03:00 04:00",
		"nowhere",
	};
	const struct timestamp_context any = { 0 };
	struct error error;
	struct when when;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		if (timestamp_parse(span_of(wrong[i]), &any, &when, &error) != -EINVAL)
			fail_msg("'%s' was taken", wrong[i]);
		assert_non_null(strstr(error.text, "10m ago"));
	}
}

static void test_a_refusal_names_the_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "03:00-04:00", "--end" },
		{ "03:00 - 04:00", "--end" },
		{ "3-4pm", "--end" },
		{ "2026-12-24 03:00-04:00", "--end" },
		{ "2026-12-24 0300-0400", "--end" },
		{ "yesterday 03:00:00-04:00", "--end" },
		{ "01/02/2026", "month" },
		{ "Feb 30", "no such day" },
		{ "Mon Dec 24 03:00", "day of the week" },
		{ "Mon Dec 24 2026", "day of the week" },
		{ "03:00 Europe/Atlantis", "no zone" },
		{ "+10", "no unit" },
		{ "1M ago", "ambiguous" },
	};
	const struct timestamp_context any =
		recording("2026-12-19 23:00:00", "2026-12-20 22:00:00");
	struct error error;
	struct when when;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (timestamp_parse_with_zone(span_of(cases[i][0]), &any, &when, &error) != -EINVAL)
			fail_msg("'%s' was taken", cases[i][0]);
		if (!strstr(error.text, cases[i][1]))
			fail_msg("%s", error.text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_what_people_type),
		cmocka_unit_test(test_what_programs_print),
		cmocka_unit_test(test_the_year_is_that_of_the_recording),
		cmocka_unit_test(test_a_zone_by_name_holds_for_that_time_only),
		cmocka_unit_test(test_a_bare_time_belongs_to_the_recording),
		cmocka_unit_test(test_changes_of_summer_time),
		cmocka_unit_test(test_a_time_lasts_as_long_as_its_last_digit),
		cmocka_unit_test(test_a_label_reads_back),
		cmocka_unit_test(test_the_rest_is_refused),
		cmocka_unit_test(test_a_refusal_names_the_cause),
	};

	setenv("TZ", ZONE, 1);
	tzset();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
