/* From the row that was chosen, or from the selection, to what the source is to sample. */
#include <errno.h>

#include "build.h"
#include "profiling.h"

int origin_table_build(struct origin_table *origin, const struct query *query)
{
	const struct profile_target *target = &query->spec->profile.target;

	origin->spec = *query->spec;
	origin->spec.view = target->has_row ? target->view : VIEW_PROCESSES;
	origin->spec.scope = target->scope;
	origin->spec.grouping = target->grouping;
	origin->spec.selection.hides_idle = false;
	if (target->has_row)
		origin->spec.shows_threads = target->row.kind == ROW_THREAD;
	origin->query = *query;
	origin->query.spec = &origin->spec;
	origin->query.table = (struct table){ 0 };
	return query_table_build(&origin->query, origin->spec.view, &origin->query.table);
}

void origin_table_free(struct origin_table *origin)
{
	query_table_free(&origin->query.table);
}

static bool add_members(struct profile_demand *demand, const struct member *members, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct member *member = &members[i];

		if (member->task && !ARRAY_PUSH(&demand->tasks, member->task->id))
			return false;
		if (member->item && member->item->kind == ITEM_CPU) {
			demand->takes_all_tasks = true;
			if (!ARRAY_PUSH(&demand->cpus, member->item->number))
				return false;
		}
	}
	ARRAY_SORT(&demand->cpus, array_compare_ints);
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

static bool aim_at_row(const struct origin_table *origin, struct profile_demand *demand)
{
	const row_array *rows = &origin->query.table.rows;

	for (size_t i = 0; i < rows->count; i++) {
		const struct row *row = &rows->items[i];

		if (!row_id_equal(row_id_of(row), origin->spec.profile.target.row))
			continue;
		demand->cgroup = text_hold(row->counted_cgroup);
		demand->takes_children = takes_children(&origin->spec, row);
		return add_members(demand, row->members, row->member_count);
	}
	return true;
}

static bool aim_at_selection(const struct origin_table *origin, struct profile_demand *demand)
{
	const struct selection *selection = &origin->spec.selection;
	const struct table *table = &origin->query.table;

	demand->takes_children = !selection->pids.count && !selection->filter[0];
	if (!selection_narrows_cgroups(selection) && selection->cgroup[0])
		demand->cgroup = text_hold(origin->query.selected_cgroup);
	else if (!selection_narrows_cgroups(selection) &&
		 table->listed.count == origin->query.processes.count)
		demand->takes_all_tasks = true;
	/* A user's own tasks on some CPUs must not pass for those CPUs. */
	if (demand->takes_all_tasks && selection->cpus.count)
		return true;
	if (spec_lists_threads(&origin->spec) && !demand->takes_children)
		return add_members(demand, table->members.items, table->members.count);
	return add_members(demand, table->listed.items, table->listed.count);
}

int origin_table_demand(const struct origin_table *origin, struct profile_demand *demand)
{
	const struct spec *spec = &origin->spec;
	bool is_well = spec->profile.target.has_row ? aim_at_row(origin, demand)
						    : aim_at_selection(origin, demand);

	demand->run = spec->profile.restarts + 1;
	demand->is_cumulative = origin->query.audience == AUDIENCE_SCREEN;
	if (is_well && !demand->cpus.count)
		is_well = int_array_copy(&demand->cpus, &spec->selection.cpus);
	return is_well ? 0 : -ENOMEM;
}
