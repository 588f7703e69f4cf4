/* Which nodes a Slurm job runs on. */
#include <errno.h>

#include "answer.h"
#include "proctop/base/clock.h"
#include "proctop/base/units.h"
#include "proctop/remote/targets.h"

static int ask(const struct job_query *query, struct answer *answer, struct error *error)
{
	const char *const argv[] = {
		"squeue", "--noheader", "--all", "--array", "--format=%A %i %T %N",
		"--jobs", query->ids,	NULL
	};
	const int result = answer_get(argv, query->timeout_ns, answer);

	if (result == -ETIMEDOUT)
		return error_set(error, "squeue did not answer in %s; try again, or use --hosts",
				 units_duration(seconds(query->timeout_ns)).text);
	if (result < 0)
		return error_set(error, "cannot run squeue: %s", error_name(result));
	if (answer->wait_status)
		return error_set(error, "%s; -A takes a running Slurm job, and --hosts any nodes",
				 answer->complaint.length ? answer->complaint.text
							  : "squeue failed");
	return 0;
}

/* `name` is the job's id as squeue shows it, such as "42+1". */
static int add_nodes(target_array *targets, struct span nodes, uint64_t job, struct span name,
		     struct error *error)
{
	const size_t first = targets->count;
	uint64_t leader;
	uint64_t group;

	if (targets_add_list(targets, nodes, job, error) < 0)
		return error_prefix(error, "squeue");
	if (!span_to_u64(span_cut(&name, '+'), &leader) || !span_to_u64(name, &group))
		return 0;
	for (size_t i = first; i < targets->count; i++) {
		targets->items[i].leader = leader;
		targets->items[i].het_group = (unsigned)group;
	}
	return 0;
}

static bool is_meant(const struct job_query *query, struct span name, struct span id)
{
	char name_text[64];
	char id_text[24];

	span_copy(name, name_text, sizeof name_text);
	span_copy(id, id_text, sizeof id_text);
	return query->is_meant(query->context, name_text, id_text);
}

static int add_running(target_array *targets, struct span lines, const struct job_query *query,
		       struct error *error)
{
	struct span other_state = span_of("over");

	while (lines.length) {
		struct span line = span_cut(&lines, '\n');
		const struct span id = span_word(&line);
		const struct span name = span_word(&line);
		const struct span state = span_word(&line);
		uint64_t job;

		if (!span_to_u64(id, &job) || !is_meant(query, name, id))
			continue;
		if (!span_is(state, "RUNNING"))
			other_state = state;
		else if (add_nodes(targets, line, job, name, error) < 0)
			return -EINVAL;
	}
	if (targets->count)
		return 0;
	return error_set(error, "job %.80s is %.*s; -A needs one that is running", query->ids,
			 SPAN_ARG(other_state));
}

int targets_add_jobs(target_array *targets, const struct job_query *query, struct error *error)
{
	struct answer answer = { 0 };
	int result = ask(query, &answer, error);

	if (result == 0)
		result = add_running(targets, buffer_span(&answer.lines), query, error);
	buffer_free(&answer.lines);
	return result;
}
