/* The measure that a slurm.conf enforces. */
#include "app/setup/slurm_conf.h"
#include "proctop/base/buffer.h"
#include "support/test.h"
#include "support/tree.h"

static struct site_rules rules_of(const struct tree *tree, const char *text)
{
	char path[PATH_MAX + 16];

	tree_write(tree, text, "slurm.conf");
	return slurm_conf_read_rules(string_printf(path, sizeof path, "%s/slurm.conf", tree->root));
}

static void the_measure_follows_the_parameters(void **state)
{
	static const struct {
		const char *text;
		enum memory_measure measure;
	} cases[] = {
		{ "TaskPlugin=task/cgroup\n", MEASURE_CHARGE },
		{ "JobAcctGatherParams=NoShared\n", MEASURE_CHARGE },
		{ "#JobAcctGatherParams=OverMemoryKill\n", MEASURE_CHARGE },
		{ "JobAcctGatherParams=UsePSS,OverMemoryKill\n", MEASURE_CHARGE },
		{ "MemLimitEnforce=yes\nJobAcctGatherParams=NoOverMemoryKill\n", MEASURE_CHARGE },
		{ "JobAcctGatherType=jobacct_gather/cgroup JobAcctGatherParams=OverMemoryKill",
		  MEASURE_CHARGE },
		{ "JobAcctGatherParams=OverMemoryKill # not UsePss\n", MEASURE_RSS },
		{ "  jobacctgatherparams = overmemorykill\r\n", MEASURE_RSS },
		{ "MemLimitEnforce=yes\n", MEASURE_RSS },
		{ "JobAcctGatherParams=\"OverMemoryKill, NoShared\"\n", MEASURE_NOSHARE },
		{ "JobAcctGatherParams=NoShared,\\\n\tOverMemoryKill\n", MEASURE_NOSHARE },
		{ "ClusterName=blue\ninclude conf.d/%c.conf\n", MEASURE_RSS },
		{ "Include missing.conf\n", MEASURE_UNKNOWN },
		{ "Include slurm.conf\n", MEASURE_UNKNOWN },
	};

	tree_write(*state, "JobAcctGatherParams=OverMemoryKill\n", "conf.d/blue.conf");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (rules_of(*state, cases[i].text).measure != cases[i].measure)
			fail_msg("misread: %s", cases[i].text);
	assert_int_equal(slurm_conf_read_rules("/nonexistent").measure, MEASURE_UNKNOWN);
}

static void a_limit_on_the_address_space_raises_the_advice(void **state)
{
	const struct need need = { .memory = { .charged = 1e8, .vsize = 4e9 } };

	assert_true(need_memory_limit(&need, rules_of(*state, "VSizeFactor=0\n")) < 2e8);
	assert_true(need_memory_limit(&need, rules_of(*state, "VSizeFactor=200\n")) > 2e9);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_measure_follows_the_parameters),
		cmocka_unit_test(a_limit_on_the_address_space_raises_the_advice),
	};

	return cmocka_run_group_tests(tests, tree_setup, tree_teardown);
}
