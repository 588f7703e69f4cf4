/* Ranks by their variables, and samples by the library that they fall in. */
#include <stdio.h>
#include <stdlib.h>

#include "proctop/procfs/rank.h"
#include "proctop/profile/mpi_code.h"
#include "support/test.h"

/* -1 for none. */
#define RANK_IN(bytes) rank_in((struct span){ bytes, sizeof(bytes) - 1 })

static int64_t rank_in(struct span environment)
{
	int64_t rank;

	return rank_parse(environment, &rank) ? rank : -1;
}

static void each_launchers_variable_gives_the_rank(void **state)
{
	(void)state;
	assert_int_equal(RANK_IN("A=1\0PMI_RANK=3\0"), 3);
	assert_int_equal(RANK_IN("PMIX_RANK=0\0"), 0);
	assert_int_equal(RANK_IN("SLURM_PROCID=5\0SLURM_STEP_NUM_TASKS=8\0"), 5);
	assert_int_equal(RANK_IN("SLURM_PROCID=1\0SLURM_STEP_NUM_TASKS=2\0OMPI_COMM_WORLD_RANK=70"),
			 70);
}

static void scripts_shells_and_nonsense_have_no_rank(void **state)
{
	(void)state;
	assert_int_equal(RANK_IN("SLURM_PROCID=0\0SLURM_NTASKS=8\0"), -1);
	assert_int_equal(RANK_IN("SLURM_PROCID=0\0SLURM_STEP_NUM_TASKS=1\0"), -1);
	assert_int_equal(RANK_IN("MY_PMI_RANK=1\0PMI_RANK=-2\0PMIX_RANK=x\0"), -1);
	assert_true(rank_is_launcher("orted") && !rank_is_launcher("sorted"));
}

static enum code_kind kind_of(const char *path)
{
	struct mpi_code code = { 0 };
	char line[200];

	(void)snprintf(line, sizeof line, "1000-2000 r-xp 0 08:01 7   %s", path);
	assert_true(mpi_code_add(&code, span_of(line)));

	const enum code_kind kind =
		mpi_code_kind(&code, &(struct thread_sample){ .address = 0x1000 });
	assert_int_equal(code.has_mpi, kind == CODE_MPI);
	free(code.ranges.items);
	return kind;
}

static void libraries_are_known_by_their_names_alone(void **state)
{
	(void)state;
	assert_int_equal(kind_of("/opt/ompi/lib/libmpi.so.40.30.4"), CODE_MPI);
	assert_int_equal(kind_of("/usr/lib/libmpich.so.12 (deleted)"), CODE_MPI);
	assert_int_equal(kind_of("/usr/lib/ucx/libuct_ib.so.0"), CODE_MPI);
	assert_int_equal(kind_of("/usr/lib/openmpi/mca_btl_vader.so"), CODE_MPI);
	assert_int_equal(kind_of("/opt/libmpi.d/libmpfr.so.6"), CODE_PROGRAM);
	assert_int_equal(kind_of("/usr/lib/libcrypto.so.3"), CODE_PROGRAM);
	assert_int_equal(kind_of(""), CODE_PROGRAM);
	assert_int_equal(kind_of("/lib64/libc-2.17.so"), CODE_SYSTEM);
}

static void a_sample_in_the_c_library_counts_for_its_caller(void **state)
{
	static const uint64_t from_mpi[] = { 7, 0x3008, 0x2008, 0x1008 };
	static const uint64_t from_program[] = { 0x1008, 0x2008 };
	struct mpi_code code = { 0 };
	struct thread_sample sample = { .address = 0x3000 };

	(void)state;
	assert_true(mpi_code_add(&code, span_of("1000-2000 r-xp 0 08:01 7 /solver")) &&
		    mpi_code_add(&code, span_of("2000-3000 r-xp 0 08:01 8 /libmpi.so")) &&
		    mpi_code_add(&code, span_of("3000-4000 r-xp 0 08:01 9 /libc.so.6")));
	assert_int_equal(mpi_code_kind(&code, &sample), CODE_SYSTEM);
	sample.stack = (struct span){ (const char *)from_mpi, sizeof from_mpi };
	assert_int_equal(mpi_code_kind(&code, &sample), CODE_MPI);
	sample.stack = (struct span){ (const char *)from_program, sizeof from_program };
	assert_int_equal(mpi_code_kind(&code, &sample), CODE_PROGRAM);
	sample.address = 0x4000;
	assert_int_equal(mpi_code_kind(&code, &sample), CODE_UNMAPPED);
	free(code.ranges.items);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_launchers_variable_gives_the_rank),
		cmocka_unit_test(scripts_shells_and_nonsense_have_no_rank),
		cmocka_unit_test(libraries_are_known_by_their_names_alone),
		cmocka_unit_test(a_sample_in_the_c_library_counts_for_its_caller),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
