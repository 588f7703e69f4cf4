#include "proctop/procfs/rank.h"

#include "proctop/base/array.h"
#include "proctop/procfs/task_files.h"

static bool find_number(struct span environment, const char *start, int64_t *number)
{
	return span_to_i64(environ_find(environment, start), number) && *number >= 0 &&
	       *number <= INT32_MAX;
}

bool rank_parse(struct span environment, int64_t *rank)
{
	/* mpirun starts its daemons as a Slurm step, so its own variables come first. */
	static const char *const variables[] = { "OMPI_COMM_WORLD_RANK=", "PMI_RANK=", "PMIX_RANK=",
						 "MV2_COMM_WORLD_RANK=", "PALS_RANKID=" };
	int64_t tasks;

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		if (find_number(environment, variables[i], rank))
			return true;
	/* A batch script and an interactive shell are task 0 too, but of no step with several. */
	return find_number(environment, "SLURM_STEP_NUM_TASKS=", &tasks) && tasks > 1 &&
	       find_number(environment, "SLURM_PROCID=", rank);
}

bool rank_is_launcher(const char *name)
{
	/* As the kernel cuts them, at 15 bytes. */
	return span_lists(span_of("hydra_pmi_proxy,hydra_bstrap_pr,pmi_proxy,orted,prted"), name);
}
