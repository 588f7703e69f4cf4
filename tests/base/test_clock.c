#include "proctop/base/clock.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>

#include "support/test.h"

static void test_an_unknown_clock_is_an_error(void **state)
{
	(void)state;
	assert_int_equal(clock_read_ns(1000), -EINVAL);
}

static void test_timespec_splits_the_seconds_off(void **state)
{
	const struct timespec time = clock_timespec(3 * NS_PER_S - 1);

	(void)state;
	assert_int_equal(time.tv_sec, 2);
	assert_int_equal(time.tv_nsec, 999999999);
}

static void test_a_wait_never_ends_early(void **state)
{
	const int64_t deadline_ns = clock_now_ns() + 2900 * NS_PER_US;

	(void)state;
	poll(NULL, 0, clock_ms_until(deadline_ns));
	assert_true(clock_now_ns() >= deadline_ns);
}

static void test_waits_stay_in_the_range_of_poll(void **state)
{
	(void)state;
	assert_int_equal(clock_ms_until(0), 0);
	assert_int_equal(clock_ms_until(INT64_MAX), INT_MAX);
}

static void test_beats_do_not_drift_or_catch_up(void **state)
{
	(void)state;
	assert_int_equal(clock_next_beat(1000, 100, 1003), 1100);
	assert_int_equal(clock_next_beat(1000, 100, 1050), 1100);
	assert_int_equal(clock_next_beat(1000, 100, 1051), 1151);
	assert_int_equal(clock_next_beat(1000, 100, 9000), 9100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_an_unknown_clock_is_an_error),
		cmocka_unit_test(test_timespec_splits_the_seconds_off),
		cmocka_unit_test(test_a_wait_never_ends_early),
		cmocka_unit_test(test_waits_stay_in_the_range_of_poll),
		cmocka_unit_test(test_beats_do_not_drift_or_catch_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
