/* Which rank the others wait for, on a made-up node. */
#include "fake_host.h"
#include "support/test.h"

enum {
	FIRST_RANK_PID = 100
};

/* Ranks under one launcher, with these shares of their time inside MPI. */
static void add_ranks(struct fake_host *fake, pid_t launcher, size_t count, const double *mpi_waits)
{
	for (size_t i = 0; i < count; i++)
		fake_host_add(fake, (struct fake_proc){ .pid = FIRST_RANK_PID +
							       (pid_t)fake->fake_procs.count,
							.parent = launcher,
							.cpu = 100,
							.is_rank = true,
							.rank = (int)i,
							.mpi_wait = mpi_waits[i] });
}

static void the_rank_that_the_others_wait_for_is_named(void **state)
{
	struct fake_host *fake = *state;

	add_ranks(fake, 1, 4, (double[]){ 60, 58, 3, 65 });
	fake_host_run(fake, 3);
	assert_string_equal(fake_host_findings(fake), "");
	fake_host_run(fake, 4);
	assert_string_equal(fake_host_findings(fake), "p (102, rank 2): 3 other ranks wait for it, "
						      "60% of the time in MPI against its 3%");
	assert_int_equal(fake_host_number(fake, NUMBER_RANK), 2);
	fake->fake_procs.items[2].mpi_wait = 55;
	fake_host_run(fake, 12);
	assert_string_equal(fake_host_findings(fake), "");
}

static void two_slow_ranks_of_many_are_both_named(void **state)
{
	struct fake_host *fake = *state;

	add_ranks(fake, 1, 6, (double[]){ 2, 50, 50, 50, 6, 50 });
	fake_host_run(fake, 8);
	assert_int_equal(fake->query.findings.count, 2);
	assert_non_null(strstr(fake_host_findings(fake), "rank 0): 4 other"));
	assert_non_null(strstr(fake_host_findings(fake), "rank 4): 4 other"));
}

static void balance_a_waiting_master_and_other_programs_raise_nothing(void **state)
{
	struct fake_host *fake = *state;

	add_ranks(fake, 1, 3, (double[]){ 70, 62, 80 });
	add_ranks(fake, 2, 4, (double[]){ 99, 4, 6, 5 });
	add_ranks(fake, 3, 1, (double[]){ 0 });
	fake_host_run(fake, 20);
	assert_string_equal(fake_host_findings(fake), "");
}

static void ranks_that_are_slow_in_turn_raise_nothing(void **state)
{
	struct fake_host *fake = *state;

	add_ranks(fake, 1, 4, (double[4]){ 0 });
	for (size_t turn = 0; turn < 20; turn++) {
		for (size_t i = 0; i < 4; i++)
			fake->fake_procs.items[i].mpi_wait = i == turn % 4 ? 5 : 60;
		fake_host_run(fake, 0);
		assert_string_equal(fake_host_findings(fake), "");
	}
}

static void a_script_around_each_rank_does_not_part_them(void **state)
{
	struct fake_host *fake = *state;

	for (int rank = 0; rank < 2; rank++)
		fake_host_add(fake, (struct fake_proc){ .pid = 10 + rank,
							.parent = 1,
							.is_rank = true,
							.rank = rank });
	add_ranks(fake, 10, 2, (double[]){ 70, 1 });
	fake->fake_procs.items[3].parent = 11;
	fake_host_run(fake, 9);
	assert_non_null(strstr(fake_host_findings(fake), "rank 1): 1 other rank waits"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_HOST(the_rank_that_the_others_wait_for_is_named),
		ON_FAKE_HOST(two_slow_ranks_of_many_are_both_named),
		ON_FAKE_HOST(balance_a_waiting_master_and_other_programs_raise_nothing),
		ON_FAKE_HOST(ranks_that_are_slow_in_turn_raise_nothing),
		ON_FAKE_HOST(a_script_around_each_rank_does_not_part_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
