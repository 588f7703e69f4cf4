/* What the environment of a task says of its Slurm job. */
#include "proctop/base/buffer.h"
#include "proctop/procfs/job_rules.h"

/* The steps that Slurm names have the highest numbers. */
static void name_step(uint64_t number, char out[JOB_NAME_SIZE])
{
	static const char *const names[] = { "interactive", "batch", "extern" };
	const uint64_t first_named = UINT32_MAX - 5;

	if (number >= first_named && number - first_named < ARRAY_SIZE(names))
		string_printf(out, JOB_NAME_SIZE, "%s", names[number - first_named]);
	else
		string_printf(out, JOB_NAME_SIZE, "%ju", (uintmax_t)number);
}

/* "4", or "4(x2)" for two nodes with four each. */
static struct span without_repeat(struct span value)
{
	return span_has(value, ',') ? value : span_cut(&value, '(');
}

struct slurm_variables slurm_variables_parse(struct span environment)
{
	static const char *const names[SLURM_VARIABLE_COUNT] = {
		[SLURM_JOB_ID] = "JOB_ID",
		[SLURM_STEP_ID] = "STEP_ID",
		[SLURM_ARRAY_JOB_ID] = "ARRAY_JOB_ID",
		[SLURM_ARRAY_TASK_ID] = "ARRAY_TASK_ID",
		[SLURM_CPUS_ON_NODE] = "CPUS_ON_NODE",
		[SLURM_JOB_CPUS_PER_NODE] = "JOB_CPUS_PER_NODE",
		[SLURM_MEM_PER_NODE] = "MEM_PER_NODE",
		[SLURM_MEM_PER_CPU] = "MEM_PER_CPU",
	};
	struct slurm_variables found;

	for (size_t i = 0; i < SLURM_VARIABLE_COUNT; i++)
		found.of[i] = -1;
	while (environment.length) {
		struct span value = span_cut(&environment, '\0');
		uint64_t number;

		if (!span_strip_prefix(&value, "SLURM_"))
			continue;

		const struct span name = span_cut(&value, '=');
		for (size_t i = 0; i < SLURM_VARIABLE_COUNT; i++)
			if (span_is(name, names[i]) &&
			    span_to_u64(without_repeat(value), &number) && number <= UINT32_MAX)
				found.of[i] = (int64_t)number;
	}
	return found;
}

struct job_match job_match_variables(const struct slurm_variables *variables)
{
	struct job_match match = { .kind = JOB_NONE };

	if (variables->of[SLURM_JOB_ID] < 0)
		return match;
	match.kind = JOB_SLURM;
	string_printf(match.job, sizeof match.job, "%jd", (intmax_t)variables->of[SLURM_JOB_ID]);
	if (variables->of[SLURM_STEP_ID] >= 0)
		name_step((uint64_t)variables->of[SLURM_STEP_ID], match.step);
	return match;
}
