#include <string.h>

#include "build.h"
#include "proctop/base/number_list.h"
#include "proctop/base/search.h"
#include "proctop/derive/job_figures.h"
#include "proctop/model/job.h"
#include "proctop/query/job_list.h"

static bool task_mentions(const struct task *task, const char *text)
{
	return search_alternatives(text_chars(task->texts[TEXT_NAME]), text) ||
	       search_alternatives(text_chars(task->texts[TEXT_COMMAND]), text);
}

bool row_mentions(const struct row *row, const char *text)
{
	if (row_task(row))
		return task_mentions(row->members[0].task, text) ||
		       task_mentions(row->members[0].process, text);
	if (row->kind == ROW_ENTITY)
		return search_alternatives(text_chars(row->members[0].entity->name), text);
	return row->label.text && search_alternatives(row->label.text, text);
}

bool cgroup_contains(const char *top, const char *path)
{
	const size_t length = strlen(top);

	return strcmp(top, "/") == 0 ||
	       (strncmp(top, path, length) == 0 && (path[length] == '/' || !path[length]));
}

/* With cgroup v1 a task has a path in each hierarchy, and any of them will do. */
static bool is_in_cgroup(const struct task *process, const char *top)
{
	for (const char *paths = text_chars(process->texts[TEXT_ALL_CGROUPS]); paths;) {
		if (cgroup_contains(top, paths))
			return true;
		paths = strstr(paths, "//");
		paths = paths ? paths + 1 : NULL;
	}
	return false;
}

/* One name can have another number on each node. */
static bool is_listed_user(const struct selection *selection, const struct member *member)
{
	const uid_t uid = (uid_t)member->process->fields[FIELD_UID];
	const struct user *user =
		member->interval ? user_list_find(member->interval->now->users, uid) : NULL;

	for (size_t i = 0; i < selection->user_count; i++) {
		const struct selected_user *chosen = &selection->users[i];
		const struct span name = { selection->user + chosen->name_at, chosen->name_length };

		if (user && user->settled && name.length ? span_is(name, text_chars(user->name))
							 : uid == chosen->uid)
			return true;
	}
	return false;
}

static bool is_of_user(const struct selection *selection, const struct member *member)
{
	return task_status(member->process, FIELD_UID) == STATUS_OK &&
	       is_listed_user(selection, member) != selection->excludes_user;
}

bool selection_takes_host(const struct selection *selection, const struct interval *interval)
{
	return !selection->host_id || !interval || !interval->host ||
	       interval->host_id == selection->host_id;
}

static bool is_in_scope(const struct scope *scope, const struct member *member)
{
	return task_id_equal(member->process->id, scope->row.task) &&
	       member_host_id(member) == scope->row.host_id;
}

enum {
	BRANCH_NONE = 0,
	BRANCH_UNKNOWN = -1,
	BRANCH_IN_WALK = -2, /* PIDs that were reused between two reads can make a circle */
};

/* Of the child's parent; NULL where that is the ancestor, or is not listed. */
static int *branch_above(const struct query *query, const struct member *child)
{
	const struct member *parent =
		child->process->fields[FIELD_PPID] == query->spec->selection.ancestor
			? NULL
			: query_find_parent(query, child);

	return parent ? &query->branches.items[parent - query->processes.items] : NULL;
}

static int branch_of(const struct query *query, const struct member *member)
{
	const int *above = branch_above(query, member);

	if (member->process->fields[FIELD_PPID] == query->spec->selection.ancestor)
		return member->process->id.pid;
	return above ? MAX(*above, BRANCH_NONE) : BRANCH_NONE;
}

/* Each walk up stops at a process that an earlier one has passed, so the cost is linear. */
void selection_trace_descendants(struct query *query)
{
	const size_t count = query->spec->selection.ancestor ? query->processes.count : 0;
	const struct member *processes = query->processes.items;
	int *branches = query->branches.items;

	for (size_t i = 0; i < count; i++)
		branches[i] = BRANCH_UNKNOWN;
	for (size_t i = 0; i < count; i++) {
		const struct member *top = &processes[i];

		for (int *at = &branches[i]; at && *at == BRANCH_UNKNOWN;
		     at = branch_above(query, top)) {
			*at = BRANCH_IN_WALK;
			top = &processes[at - branches];
		}

		const int branch = branch_of(query, top);
		for (int *at = &branches[i]; at && *at == BRANCH_IN_WALK;
		     at = branch_above(query, &processes[at - branches]))
			*at = branch;
	}
}

static bool is_descendant(const struct query *query, const struct member *member)
{
	const int branch = branch_of(query, member);

	return branch && !number_list_has(&query->spec->selection.strangers, branch);
}

/* What holds for all of a process's threads alike. */
static bool takes_owner(const struct query *query, const struct member *member)
{
	const struct selection *selection = &query->spec->selection;
	const struct task *process = member->process;

	return !(selection->hides_kernel_threads && task_is_kernel_thread(process)) &&
	       (!selection->ancestor || task_has_ended(process) || is_descendant(query, member)) &&
	       (!selection->has_user || is_of_user(selection, member)) &&
	       selection_takes_host(selection, member->interval) &&
	       (!selection->job_list || job_list_has(selection->job_list, process)) &&
	       (!selection->cgroup[0] || is_in_cgroup(process, selection->cgroup));
}

static bool is_in_scoped_group(const struct query *query, const struct member *member)
{
	const struct spec *spec = query->spec;
	const struct task *process = member->process;
	const struct member whole = { .task = process,
				      .process = process,
				      .interval = member->interval };

	if (spec->scope.kind == SCOPE_JOB)
		return job_hash(process) == spec->scope.row.hash;
	if (spec->scope.kind == SCOPE_STEP)
		return step_hash(process) == spec->scope.row.hash;
	if (spec_view(spec)->lists_jobs && task_job_kind(process) == JOB_NONE)
		return false;
	return spec->scope.kind != SCOPE_GROUP ||
	       group_hash(query, spec->grouping, &whole) == spec->scope.row.hash;
}

static bool passes_filter(const struct selection *selection, const struct task *task)
{
	if (!selection->filter[0])
		return true;
	if (task->id.pid == selection->own_pid) /* its command line holds the filter */
		return search_alternatives(text_chars(task->texts[TEXT_NAME]), selection->filter);
	return task_mentions(task, selection->filter);
}

static bool is_among_pids(const struct query *query, const struct member *process)
{
	const int_array *pids = &query->spec->selection.pids;

	if (task_has_ended(process->task))
		return ended_is_chosen(query, process);
	return !pids->count || number_list_has(pids, process->task->id.pid);
}

bool selection_takes_in_any_scope(const struct query *query, const struct member *process)
{
	return is_among_pids(query, process) && takes_owner(query, process) &&
	       passes_filter(&query->spec->selection, process->task);
}

bool selection_takes_unfiltered(const struct query *query, const struct member *process)
{
	if (query->spec->scope.kind == SCOPE_PROCESS)
		return is_in_scope(&query->spec->scope, process);
	return is_among_pids(query, process) && takes_owner(query, process) &&
	       is_in_scoped_group(query, process);
}

bool selection_takes_process(const struct query *query, const struct member *process)
{
	return selection_takes_unfiltered(query, process) &&
	       (query->spec->scope.kind == SCOPE_PROCESS ||
		passes_filter(&query->spec->selection, process->task));
}

bool selection_picks_processes(const struct selection *selection)
{
	struct selection of_any_host = *selection;

	of_any_host.host_id = 0;
	return selection_narrows(&of_any_host);
}

bool selection_takes_everyone(const struct query *query)
{
	const struct spec *spec = query->spec;

	return spec->scope.kind == SCOPE_ALL && !spec_view(spec)->lists_jobs &&
	       !selection_narrows(&spec->selection) && !spec->selection.hides_kernel_threads;
}

bool selection_takes_thread(const struct query *query, const struct member *thread)
{
	const struct selection *selection = &query->spec->selection;
	const struct task_id id = thread->task->id;

	if (query->spec->scope.kind == SCOPE_PROCESS)
		return is_in_scope(&query->spec->scope, thread);
	return (!selection->pids.count || number_list_has(&selection->pids, id.pid) ||
		number_list_has(&selection->pids, id.tid)) &&
	       takes_owner(query, thread) && is_in_scoped_group(query, thread) &&
	       (passes_filter(selection, thread->process) ||
		passes_filter(selection, thread->task));
}

static bool member_is_idle(const struct member *member)
{
	const int64_t state = member->task->fields[FIELD_STATE];

	return member->task_before && state != 'R' && state != 'D' &&
	       member->task->fields[FIELD_CPU_TIME] == member->task_before->fields[FIELD_CPU_TIME];
}

bool row_is_idle(const struct interval *interval, const struct row *row)
{
	for (size_t i = 0; i < row->member_count; i++)
		if (!member_is_idle(&row->members[i]))
			return false;
	return interval->before != NULL;
}
