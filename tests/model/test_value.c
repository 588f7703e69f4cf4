#include "proctop/model/value.h"

#include <errno.h>

#include "support/test.h"

static void test_zero_is_a_number_and_a_reason_is_not(void **state)
{
	(void)state;
	assert_true(value_is_known(value_of(0)));
	assert_true(status_is_known(STATUS_PARTIAL));
	assert_false(value_is_known(value_missing(STATUS_PENDING)));
	assert_int_equal(status_worse(STATUS_PARTIAL, STATUS_STALE), STATUS_PARTIAL);
	assert_int_equal(status_worse(STATUS_OK, STATUS_DENIED), STATUS_DENIED);
}

static void test_every_status_but_ok_has_a_word(void **state)
{
	(void)state;
	assert_string_equal(status_name(STATUS_OK), "");
	for (enum status status = STATUS_OK + 1; status <= STATUS_NONE; status++)
		assert_string_not_equal(status_name(status), "");
	assert_string_equal(status_name(STATUS_BLOCKED), "pending");
}

static void test_passing_failures_are_pending_and_lasting_ones_are_not(void **state)
{
	(void)state;
	assert_int_equal(status_of_errno(0), STATUS_OK);
	assert_int_equal(status_of_errno(-EACCES), STATUS_DENIED);
	assert_int_equal(status_of_errno(-EPERM), STATUS_DENIED);
	assert_int_equal(status_of_errno(-EWOULDBLOCK), STATUS_BLOCKED);
	assert_int_equal(status_of_errno(-ESRCH), STATUS_PENDING);
	assert_int_equal(status_of_errno(-EMFILE), STATUS_PENDING);
	assert_int_equal(status_of_errno(-ENOENT), STATUS_UNSUPPORTED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_zero_is_a_number_and_a_reason_is_not),
		cmocka_unit_test(test_every_status_but_ok_has_a_word),
		cmocka_unit_test(test_passing_failures_are_pending_and_lasting_ones_are_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
