/* The target that takes a slurm.conf. */
#include "app/setup/slurm_conf.h"
#include "fuzz.h"

static bool seed(size_t index, struct buffer *out)
{
	static const char *const seeds[] = {
		"ClusterName=a # b\nJobAcctGatherParams = \"NoShared, \\\nOverMemoryKill\" "
		"VSizeFactor=110\n",
		"ClusterName=slurm\nInclude %c.conf\nMemLimitEnforce=yes\r\n",
		NULL,
	};

	return fuzz_seed_from(seeds, index, out);
}

static void take(const struct fuzz_bench *bench, struct span input)
{
	char path[PATH_MAX + 16];

	if (span_has(input, '/')) /* an Include must not leave the tree */
		return;
	tree_write_span(bench->tree, input, "conf/slurm.conf");
	string_printf(path, sizeof path, "%s/conf/slurm.conf", bench->tree->root);
	assert_true(slurm_conf_read_rules(path).vsize_factor >= 0);
}

const struct fuzz_target fuzz_slurm_conf = { "slurm_conf", seed, take };
