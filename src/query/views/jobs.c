/* Which of the selected jobs are absent, and what Enter shows of a job. */
#include <stdlib.h>
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/model/job.h"
#include "proctop/query/job_list.h"
#include "proctop/query/jobs.h"

enum {
	ROOM_FOR_IDS = 48,
};

/* The selected ids that take in no process. Having no strays is nothing to remark on. */
struct absence {
	size_t count;
	char ids[2 * ROOM_FOR_IDS];
};

static struct absence find_absent(const struct query *query)
{
	const struct job_list *list = query->spec->selection.job_list;
	bool *is_present = list ? calloc(job_list_count(list), sizeof *is_present) : NULL;
	struct absence absence = { 0 };
	size_t named = 0;

	for (size_t i = 0; is_present && i < query->processes.count; i++)
		job_list_mark(list, query->processes.items[i].task, is_present);
	for (size_t i = 0; is_present && i < job_list_count(list); i++) {
		const char *id = job_list_id(list, i);

		if (is_present[i] || strcmp(id, job_kind_name(JOB_STRAY)) == 0)
			continue;
		absence.count++;
		if (!named || strlen(absence.ids) + strlen(id) < ROOM_FOR_IDS)
			string_append(absence.ids, sizeof absence.ids, "%s%.64s",
				      named++ ? "," : "", id);
	}
	if (named < absence.count)
		string_append(absence.ids, sizeof absence.ids, " and %zu more",
			      absence.count - named);
	free(is_present);
	return absence;
}

bool jobs_are_all_absent(const struct query *query)
{
	const size_t count = job_list_count(query->spec->selection.job_list);

	return count && find_absent(query).count == count;
}

static const char *remedy(const struct query *query, const char *absent)
{
	if (query->interval.is_past || query->now->hosts)
		return "";
	if (query->now->restrictions.hides_others)
		return "; /proc hides other users' processes";
	if (strchr(absent, '_'))
		return "; for another user's array element, use the id that squeue -o %A prints";
	return ": it has ended, has not started, is idle here, or runs elsewhere (try -A)";
}

bool jobs_describe_absent(const struct query *query, char *out, size_t size)
{
	if (!query->interval.before && !query->now->hosts) /* the search may still be under way */
		return false;

	const struct absence absence = find_absent(query);
	if (query->spec->job_report && absence.count) {
		string_printf(out, size, "job %s has ended; its report is %s", absence.ids,
			      query->spec->job_report);
		return true;
	}
	string_printf(out, size, "%s %s %s no process on %s%s", absence.count > 1 ? "jobs" : "job",
		      absence.ids, absence.count > 1 ? "have" : "has",
		      query->now->hosts ? "these nodes" : "this node", remedy(query, absence.ids));
	return absence.count > 0;
}

struct scope job_row_scope(const struct row *row)
{
	const bool is_job = row->label_column->part.argument == TEXT_JOB;

	for (size_t i = 0; is_job && i < row->member_count; i++)
		if (row->members[i].process->texts[TEXT_STEP])
			return (struct scope){ SCOPE_JOB, row_id_of(row) };
	return (struct scope){ SCOPE_STEP, row_id_of(row) };
}
