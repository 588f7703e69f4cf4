/* What the environment of a task says of its Slurm job. */
#include <ctype.h>
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/procfs/job_rules.h"
#include "proctop/procfs/task_files.h"

enum {
	MOST_COMPONENTS = 128, /* of a heterogeneous job */
	NO_COMPONENT = -1,
};

static const char *const names[SLURM_VARIABLE_COUNT] = {
	[SLURM_JOB_ID] = "JOB_ID",
	[SLURM_STEP_ID] = "STEP_ID",
	[SLURM_ARRAY_JOB_ID] = "ARRAY_JOB_ID",
	[SLURM_ARRAY_TASK_ID] = "ARRAY_TASK_ID",
	[SLURM_HET_SIZE] = "HET_SIZE",
	[SLURM_GPUS_ON_NODE] = "GPUS_ON_NODE",
	[SLURM_CPUS_ON_NODE] = "CPUS_ON_NODE",
	[SLURM_JOB_CPUS_PER_NODE] = "JOB_CPUS_PER_NODE",
	[SLURM_MEM_PER_NODE] = "MEM_PER_NODE",
	[SLURM_MEM_PER_CPU] = "MEM_PER_CPU",
};

/* SLURM_NAME=VALUE, or SLURM_NAME_HET_GROUP_1=VALUE for one component. */
struct variable {
	struct span name;
	struct span value;
	int component;
};

static bool next_variable(struct span *environment, struct variable *variable)
{
	while (environment->length) {
		uint64_t component;

		variable->value = span_cut(environment, '\0');
		if (!span_strip_prefix(&variable->value, "SLURM_"))
			continue;
		variable->name = span_cut(&variable->value, '=');
		variable->component = NO_COMPONENT;

		const char *last = memrchr(variable->name.at, '_', variable->name.length);
		struct span stem = { variable->name.at,
				     last ? (size_t)(last - variable->name.at) : 0 };
		if (last && span_to_u64(span_after(variable->name, stem.length + 1), &component) &&
		    component < MOST_COMPONENTS &&
		    (span_strip_suffix(&stem, "_HET_GROUP") ||
		     span_strip_suffix(&stem, "_PACK_GROUP"))) {
			variable->name = stem;
			variable->component = (int)component;
		}
		if (span_is(variable->name, "PACK_SIZE")) /* before Slurm 20.02 */
			variable->name = span_of(names[SLURM_HET_SIZE]);
		return true;
	}
	return false;
}

/* "4", or "4(x2)" for two nodes with four each; -1 for anything else. */
static int64_t number_of(struct span value)
{
	const struct span digits = span_has(value, ',') ? value : span_cut(&value, '(');
	uint64_t number;

	return span_to_u64(digits, &number) && number <= UINT32_MAX ? (int64_t)number : -1;
}

static void read_numbers(struct span environment, int component, int64_t *numbers)
{
	for (size_t i = 0; i < SLURM_VARIABLE_COUNT; i++)
		numbers[i] = -1;
	for (struct variable variable; next_variable(&environment, &variable);)
		for (size_t i = 0; variable.component == component && i < SLURM_VARIABLE_COUNT; i++)
			if (span_is(variable.name, names[i]))
				numbers[i] = number_of(variable.value);
}

/* Takes a number of "01-04,7" from the start of `node`. */
static bool take_in_ranges(struct span ranges, struct span *node)
{
	struct span digits = { node->at, 0 };
	uint64_t number;
	uint64_t first;
	uint64_t last;

	while (digits.length < node->length && isdigit((unsigned char)node->at[digits.length]))
		digits.length++;
	*node = span_after(*node, digits.length);
	while (ranges.length && span_to_u64(digits, &number))
		if (span_to_range(span_cut(&ranges, ','), &first, &last) && first <= number &&
		    number <= last)
			return true;
	return false;
}

/* Whether a list such as "n[01-04,7],gpu3" has the node. */
static bool lists_node(struct span list, struct span node)
{
	while (list.length) {
		struct span rest = node;
		bool matches = true;

		while (list.length && !span_strip_prefix(&list, ",")) {
			const char byte[] = { list.at[0], '\0' };

			list = span_after(list, 1);
			matches &= byte[0] == '[' ? take_in_ranges(span_cut(&list, ']'), &rest)
						  : span_strip_prefix(&rest, byte);
		}
		if (matches && !rest.length)
			return true;
	}
	return false;
}

static int component_of_job(struct span environment, int64_t job)
{
	for (struct variable variable; job >= 0 && next_variable(&environment, &variable);)
		if (variable.component != NO_COMPONENT &&
		    span_is(variable.name, names[SLURM_JOB_ID]) && number_of(variable.value) == job)
			return variable.component;
	return NO_COMPONENT;
}

/* A job that a heterogeneous one has submitted inherits its variables, but is none of its parts. */
static int64_t find_leader(struct span environment, int64_t job)
{
	int64_t first[SLURM_VARIABLE_COUNT];

	read_numbers(environment, 0, first);
	if (first[SLURM_JOB_ID] < 0)
		return job;
	return component_of_job(environment, job) == NO_COMPONENT ? -1 : first[SLURM_JOB_ID];
}

/* Nothing names a task's component, but mostly only one of them has its node. */
static int component_of_node(struct span environment)
{
	const struct span node = environ_find(environment, "SLURMD_NODENAME=");
	int found = NO_COMPONENT;

	for (struct variable variable; next_variable(&environment, &variable);) {
		if (variable.component == NO_COMPONENT || variable.component == found ||
		    !span_is(variable.name, "JOB_NODELIST") || !lists_node(variable.value, node))
			continue;
		if (found != NO_COMPONENT)
			return NO_COMPONENT;
		found = variable.component;
	}
	return found;
}

/* The plain variables give the leader's id and memory in every component. */
static void choose_component(struct span environment, int64_t job, struct slurm_variables *found)
{
	const int component =
		job < 0 ? component_of_node(environment) : component_of_job(environment, job);
	int64_t own[SLURM_VARIABLE_COUNT];

	read_numbers(environment, component, own);
	if (component != NO_COMPONENT && own[SLURM_JOB_ID] >= 0) {
		found->component = component;
		found->of[SLURM_JOB_ID] = own[SLURM_JOB_ID];
	}
	for (size_t i = SLURM_JOB_CPUS_PER_NODE; i < SLURM_VARIABLE_COUNT; i++)
		found->of[i] = found->component == NO_COMPONENT ? -1 : own[i];
}

/* The site's prolog and epilog are told the job's id too. */
static bool is_of_daemon(struct span environment)
{
	struct span context = environ_find(environment, "SLURM_SCRIPT_CONTEXT=");

	return span_strip_suffix(&context, "_slurmd") || span_strip_suffix(&context, "_slurmctld");
}

/* Before 21.08 Slurm gives only their ids. */
static int64_t count_gpu_ids(struct span environment)
{
	struct span ids = environ_find(environment, "SLURM_STEP_GPUS=");
	int64_t count = 0;

	if (!ids.length)
		ids = environ_find(environment, "SLURM_JOB_GPUS=");
	for (; ids.length; count++)
		span_cut(&ids, ',');
	return count;
}

struct slurm_variables slurm_variables_parse(struct span environment, int64_t job)
{
	struct slurm_variables found = { .leader = -1, .component = NO_COMPONENT };

	if (is_of_daemon(environment))
		environment.length = 0;
	read_numbers(environment, NO_COMPONENT, found.of);
	if (found.of[SLURM_GPUS_ON_NODE] < 0)
		found.of[SLURM_GPUS_ON_NODE] = count_gpu_ids(environment);
	if (found.of[SLURM_HET_SIZE] > 1)
		found.leader = find_leader(environment, found.of[SLURM_JOB_ID]);
	if (found.leader >= 0)
		choose_component(environment, job, &found);
	if (found.leader < 0 || found.component == 0)
		sluid_parse(environ_find(environment, "SLURM_JOB_SLUID="), found.sluid);
	return found;
}

/* The steps that Slurm names have the highest numbers. */
static void name_step(uint64_t number, char out[JOB_NAME_SIZE])
{
	static const char *const steps[] = { "interactive", "batch", "extern" };
	const uint64_t first_named = UINT32_MAX - 5;

	if (number >= first_named && number - first_named < ARRAY_SIZE(steps))
		string_printf(out, JOB_NAME_SIZE, "%s", steps[number - first_named]);
	else
		string_printf(out, JOB_NAME_SIZE, "%ju", (uintmax_t)number);
}

struct job_match job_match_variables(const struct slurm_variables *variables)
{
	struct job_match match = { .kind = JOB_NONE };

	if (variables->of[SLURM_JOB_ID] < 0)
		return match;
	match.kind = JOB_SLURM;
	match.is_claimed = true;
	string_printf(match.job, sizeof match.job, "%jd", (intmax_t)variables->of[SLURM_JOB_ID]);
	if (variables->of[SLURM_STEP_ID] >= 0)
		name_step((uint64_t)variables->of[SLURM_STEP_ID], match.step);
	return match;
}
