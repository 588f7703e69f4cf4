/* Which processes a job's id takes in, and which share a row. */
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/model/job.h"
#include "proctop/query/jobs.h"

enum {
	LEAST_PREFIX = 6,
	LONG_ID = 32,
	SHORT_ID = 12,
};

static bool is_id(struct span id)
{
	for (size_t i = 0; i < id.length; i++)
		if (id.at[i] <= ' ' || id.at[i] > '~')
			return false;
	return id.length && !strchr("-._+", id.at[0]) && !strchr("._+", id.at[id.length - 1]);
}

int job_list_check(const char *list, struct error *error)
{
	struct span rest = span_of(list);
	bool is_well = rest.length && rest.at[rest.length - 1] != ',';

	while (is_well && rest.length)
		is_well = is_id(span_cut(&rest, ','));
	return is_well ? 0
		       : error_set(error, "'%.80s' is not a list of jobs, such as 4711,1_7,42.0",
				   list);
}

/* Slurm numbers the components of a heterogeneous job, "42+1", one after the other. */
static bool is_component(struct span id, const struct task *process)
{
	uint64_t leader;
	uint64_t offset;
	uint64_t own;

	return span_to_u64(span_cut(&id, '+'), &leader) && span_to_u64(id, &offset) &&
	       span_to_u64(span_of(text_chars(process->texts[TEXT_JOB_ID])), &own) &&
	       own >= leader && own - leader == offset;
}

/* An array's id takes in its elements, and a container answers to the start of its id. */
static bool names_job(struct span id, const struct task *process)
{
	const char *name = process->texts[TEXT_JOB]->chars;

	span_strip_suffix(&id, "[]");
	if (span_is(id, text_chars(process->texts[TEXT_JOB_ID])) || is_component(id, process))
		return true;
	if (strncmp(name, id.at, id.length) != 0)
		return false;
	if (!job_kind_is_batch(task_job_kind(process)))
		return id.length >= LEAST_PREFIX;
	return !name[id.length] || name[id.length] == '[' ||
	       (name[id.length] == '_' && task_job_kind(process) == JOB_SLURM);
}

static bool job_id_takes(struct span id, const struct task *process)
{
	const enum job_kind kind = task_job_kind(process);
	const char *step = text_chars(process->texts[TEXT_STEP]);
	const bool has_suffix = span_has(id, '.');

	if (!process->texts[TEXT_JOB])
		return kind == JOB_STRAY && span_is(id, job_kind_name(JOB_STRAY));

	const struct span job = span_cut(&id, '.');
	if (kind == JOB_KUBERNETES && !has_suffix && job.length >= LEAST_PREFIX &&
	    strncmp(step, job.at, job.length) == 0)
		return true;
	/* PBS and Torque print their server's name there. */
	return names_job(job, process) &&
	       (!has_suffix || span_is(id, step) || kind == JOB_PBS || kind == JOB_TORQUE);
}

bool job_list_takes(const char *list, const struct task *process)
{
	if (task_job_kind(process) == JOB_NONE)
		return false;
	for (struct span rest = span_of(list); rest.length;)
		if (job_id_takes(span_cut(&rest, ','), process))
			return true;
	return false;
}

/* Having no strays is nothing to remark on. */
static bool is_absent(const struct query *query, struct span id)
{
	if (span_is(id, job_kind_name(JOB_STRAY)))
		return false;
	for (size_t i = 0; i < query->processes.count; i++)
		if (job_id_takes(id, query->processes.items[i].task))
			return false;
	return true;
}

bool jobs_are_all_absent(const struct query *query)
{
	for (struct span rest = span_of(query->spec->selection.jobs); rest.length;)
		if (!is_absent(query, span_cut(&rest, ',')))
			return false;
	return query->spec->selection.jobs[0];
}

static const char *remedy(const struct query *query, const char *absent)
{
	if (query->frame.is_past || query->now->hosts)
		return "";
	if (query->now->limits.hides_others)
		return "; /proc hides other users' processes";
	if (strchr(absent, '_'))
		return "; for another user's array element, give the number of squeue -o %A";
	return ": it has ended, has not started, or runs elsewhere (try -A)";
}

bool jobs_describe_absent(const struct query *query, char *out, size_t size)
{
	char absent[64] = "";
	size_t count = 0;

	if (!query->frame.before && !query->now->hosts) /* the search may still be under way */
		return false;
	for (struct span rest = span_of(query->spec->selection.jobs); rest.length;) {
		const struct span id = span_cut(&rest, ',');

		if (is_absent(query, id))
			string_append(absent, sizeof absent, "%s%.*s", count++ ? "," : "",
				      SPAN_ARG(id));
	}
	string_printf(out, size, "%s %s %s no process on %s%s", count > 1 ? "jobs" : "job", absent,
		      count > 1 ? "have" : "has", query->now->hosts ? "these nodes" : "this node",
		      remedy(query, absent));
	return count > 0;
}

uint64_t job_hash(const struct task *process)
{
	const enum job_kind kind = task_job_kind(process);

	if (kind == JOB_STRAY)
		return row_hash(job_kind_name(kind), (uint64_t)process->fields[FIELD_UID]);
	return kind == JOB_NONE ? 0 : row_hash(text_chars(process->texts[TEXT_JOB]), 0) * 31 + kind;
}

uint64_t step_hash(const struct task *process)
{
	if (!process->texts[TEXT_STEP])
		return job_hash(process);
	return job_hash(process) ^ row_hash(process->texts[TEXT_STEP]->chars, 0) << 1;
}

bool row_is_of_job(const struct row *row)
{
	return row->kind == ROW_GROUP && row->label_column->flags & COLUMN_NAMES_JOB &&
	       row->member_count && task_job_kind(row->members[0].process) != JOB_NONE;
}

struct scope job_row_scope(const struct row *row)
{
	const bool is_job = row->label_column->part.argument == TEXT_JOB;

	for (size_t i = 0; is_job && i < row->member_count; i++)
		if (row->members[i].process->texts[TEXT_STEP])
			return (struct scope){ SCOPE_JOB, row_id_of(row) };
	return (struct scope){ SCOPE_STEP, row_id_of(row) };
}

struct label job_short_id(const char *id)
{
	struct label label;

	string_printf(label.text, sizeof label.text, "%.*s",
		      strlen(id) >= LONG_ID ? SHORT_ID : LONG_ID - 1, id);
	return label;
}
