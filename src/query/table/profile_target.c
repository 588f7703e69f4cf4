/* From the row that was chosen, or from the selection, to what the source is to sample. */
#include <errno.h>

#include "build.h"
#include "proctop/base/number_list.h"
#include "profiling.h"

int source_table_build(struct source_table *source_table, const struct query *query)
{
	const struct profile_target *target = &source_table->spec.profile.target;

	source_table->spec = *query->spec;
	if (query->spec->profile.target.has_row &&
	    query->spec->profile.target.row.kind == ROW_HOST) {
		source_table->spec.selection.host_id = query->spec->profile.target.row.hash;
		source_table->spec.profile.target = (struct profile_target){ 0 };
	}
	source_table->spec.view = target->has_row ? target->view : VIEW_PROCESSES;
	source_table->spec.scope = target->scope;
	source_table->spec.grouping = target->grouping;
	source_table->spec.selection.hides_idle = false;
	spec_set_where(&source_table->spec, "");
	if (target->has_row)
		source_table->spec.shows_threads = target->row.kind == ROW_THREAD;
	source_table->query = *query;
	source_table->query.spec = &source_table->spec;
	source_table->query.table = (struct table){ 0 };
	return query_table_build(&source_table->query, source_table->spec.view,
				 &source_table->query.table);
}

void source_table_free(struct source_table *source_table)
{
	query_table_free(&source_table->query.table);
}

/* Without a task, it only makes the member's node take part. */
static bool add_task(struct profile_demand *demand, const struct member *member,
		     const struct task *task)
{
	const struct profile_remote_task remote = { task ? task->id : (struct task_id){ 0 },
						    member_host_index(member) };

	if (member->interval && member->interval->host)
		return ARRAY_PUSH(&demand->remote_tasks, remote);
	return !task || ARRAY_PUSH(&demand->tasks, task->id);
}

static bool add_nodes(struct profile_demand *demand, const member_array *members)
{
	for (size_t i = 0; i < members->count; i++)
		if ((!i || members->items[i].interval != members->items[i - 1].interval) &&
		    !add_task(demand, &members->items[i], NULL))
			return false;
	return true;
}

static bool add_members(struct profile_demand *demand, const struct member *members, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct member *member = &members[i];

		if (!add_task(demand, member, member->task))
			return false;
		if (member->entity && member->entity->kind == ENTITY_CPU) {
			demand->takes_all_tasks = true;
			if (!number_list_has(&demand->cpus, member->entity->number) &&
			    !ARRAY_PUSH(&demand->cpus, member->entity->number))
				return false;
			ARRAY_SORT(&demand->cpus, array_compare_ints);
		}
	}
	return true;
}

/* Children are of their parent's user, cgroup and job, but have names of their own. */
static bool takes_children(const struct spec *spec, const struct row *row)
{
	if (row->kind == ROW_PROCESS)
		return row->is_folded || spec_grouping(spec) == GROUP_SUBTREE;
	return row->kind == ROW_GROUP && spec_grouping(spec) != GROUP_NAME &&
	       !spec->selection.pids.count && !spec->selection.filter[0];
}

static bool aim_at_row(const struct source_table *source_table, struct profile_demand *demand)
{
	const row_array *rows = &source_table->query.table.rows;

	for (size_t i = 0; i < rows->count; i++) {
		const struct row *row = &rows->items[i];

		if (!row_id_equal(row_id_of(row), source_table->spec.profile.target.row))
			continue;
		demand->cgroup = text_hold(row->counted_cgroup);
		demand->takes_children = takes_children(&source_table->spec, row);
		return add_members(demand, row->members, row->member_count);
	}
	return true;
}

static bool aim_at_selection(const struct source_table *source_table, struct profile_demand *demand)
{
	const struct selection *selection = &source_table->spec.selection;
	const struct table *table = &source_table->query.table;
	const struct query_host *only = query_scoped_host(&source_table->query);
	const member_array *all = only ? &only->processes : &source_table->query.processes;

	demand->takes_children = !selection->pids.count && !selection->filter[0];
	if (!selection_narrows_cgroups(selection) && selection->cgroup[0])
		demand->cgroup = text_hold(source_table->query.selected_cgroup);
	else if (!selection_narrows_cgroups(selection) && table->listed.count == all->count)
		demand->takes_all_tasks = true;
	/* A user's own tasks on some CPUs must not pass for those CPUs. */
	if (demand->takes_all_tasks && selection->cpus.count)
		return add_nodes(demand, all);
	if (spec_lists_threads(&source_table->spec) && !demand->takes_children)
		return add_members(demand, table->members.items, table->members.count);
	return add_members(demand, table->listed.items, table->listed.count);
}

static int compare_remote_tasks(const void *left, const void *right)
{
	const struct profile_remote_task *a = left;
	const struct profile_remote_task *b = right;

	if (a->host != b->host)
		return COMPARE(a->host, b->host);
	return a->id.pid != b->id.pid ? COMPARE(a->id.pid, b->id.pid)
				      : COMPARE(a->id.tid, b->id.tid);
}

int source_table_demand(const struct source_table *source_table, struct profile_demand *demand)
{
	const struct spec *spec = &source_table->spec;
	const bool is_on_screen = source_table->query.audience == AUDIENCE_SCREEN;
	bool is_well = spec->profile.target.has_row ? aim_at_row(source_table, demand)
						    : aim_at_selection(source_table, demand);

	ARRAY_SORT(&demand->remote_tasks, compare_remote_tasks);
	if (source_table->query.now->hosts) /* other nodes are given tasks, and never a path */
		text_assign(&demand->cgroup, NULL);
	demand->run = spec->profile.restarts + 1;
	demand->is_cumulative = is_on_screen || spec->profile.is_cumulative;
	demand->insists_on_python = profile_spec_is_python(&spec->profile);
	demand->wants_python = demand->insists_on_python ||
			       (is_on_screen && spec->profile.frames != FRAMES_NATIVE);
	if (is_well && !demand->cpus.count)
		is_well = int_array_copy(&demand->cpus, &spec->selection.cpus);
	return is_well ? 0 : -ENOMEM;
}
