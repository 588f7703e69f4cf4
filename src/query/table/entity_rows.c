/* Rows of CPUs, devices, file systems, GPUs and mappings. */
#include <errno.h>

#include "build.h"
#include "proctop/base/number_list.h"
#include "proctop/derive/gpus.h"
#include "proctop/derive/rates.h"

static bool takes_gpu_client(const struct query *query, const struct member *client)
{
	const struct scope *scope = &query->spec->scope;

	if (scope->kind == SCOPE_GPU &&
	    (member_host_id(client) != scope->row.host_id ||
	     row_hash(text_chars(client->entity->name), ENTITY_GPU) != scope->row.hash))
		return false;
	return client->process ? selection_takes_in_any_scope(query, client)
			       : !selection_picks_processes(&query->spec->selection);
}

static bool is_wanted(const struct query *query, const struct member *member)
{
	const struct selection *selection = &query->spec->selection;
	const struct entity *entity = member->entity;

	if (entity->kind == ENTITY_CPU)
		return (!selection->cpus.count ||
			number_list_has(&selection->cpus, entity->number)) &&
		       (query->spec->scope.kind != SCOPE_GROUP ||
			group_hash(query, query->spec->grouping, member) ==
				query->spec->scope.row.hash);
	if (entity->kind == ENTITY_GPU_CLIENT)
		return takes_gpu_client(query, member);
	/* A node has dozens of loop devices and tunnels that have never carried a byte. */
	if (entity->kind == ENTITY_DISK || entity->kind == ENTITY_NET)
		return entity->fields[DEVICE_READ] || entity->fields[DEVICE_WRITE] ||
		       entity->fields[DEVICE_GAP];
	return true;
}

static int add_host_list(const struct query *query, const struct interval *interval,
			 struct table *table, enum list_id id)
{
	const struct entity_list *list = interval->now ? interval->now->lists[id] : NULL;

	for (size_t i = 0; list && i < list->all.count; i++) {
		struct member member = entity_member(interval, id, i);

		if (id == LIST_GPU_CLIENTS)
			member.task = member.process =
				gpu_client_process(interval->now, member.entity);
		if (is_wanted(query, &member) && !ARRAY_PUSH(&table->listed, member))
			return -ENOMEM;
	}
	return 0;
}

/* Of a list that is read only on demand: pending until some node has it. */
static enum status status_of_list(const struct query *query, enum list_id id)
{
	enum status best = STATUS_UNRECORDED;

	for (size_t i = 0; i < query->hosts.count; i++) {
		const struct snapshot *now = query->hosts.items[i].interval.now;

		if (now && now->lists[id])
			best = MIN(best, now->lists[id]->status);
	}
	return best == STATUS_UNRECORDED && !query->interval.is_past ? STATUS_PENDING : best;
}

static int add_list(const struct query *query, struct table *table, enum list_id id)
{
	if (table->view->lists == table->view->wanted_lists)
		table->status = status_of_list(query, id);
	for (size_t i = 0; i < query->hosts.count; i++) {
		const struct interval *interval = &query->hosts.items[i].interval;

		if (selection_takes_host(&query->spec->selection, interval) &&
		    add_host_list(query, interval, table, id) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int add_detail(const struct query *query, struct table *table, enum list_id id)
{
	const struct task *process = query_scoped_process(query);
	const struct interval *interval =
		process ? &query_scoped_host(query)->interval : &query->interval;
	const struct snapshot *now = interval->now;

	if (!process)
		table->status = STATUS_NONE;
	else if (!now->lists[id] || !task_id_equal(now->detail, process->id))
		table->status = query->interval.is_past ? STATUS_UNRECORDED
				: process->is_blocked	? STATUS_BLOCKED
							: STATUS_PENDING;
	else
		table->status = now->lists[id]->status;
	return status_is_known(table->status) ? add_host_list(query, interval, table, id) : 0;
}

static int list_entities(const struct query *query, struct table *table)
{
	const struct view *view = table->view;

	for (enum list_id id = 0; id < LIST_COUNT; id++)
		if (view->lists & 1U << id &&
		    (view->needs_process ? add_detail : add_list)(query, table, id) < 0)
			return -ENOMEM;
	return 0;
}

static int add_rows(struct table *table)
{
	for (size_t i = 0; i < table->listed.count; i++) {
		const struct member *member = &table->listed.items[i];
		const struct entity *entity = member->entity;
		const struct row row = {
			.kind = ROW_ENTITY,
			.members = member,
			.member_count = 1,
			.hash = row_hash(text_chars(entity->name),
					 (uint64_t)entity->number << 8 | entity->kind),
		};

		if (!ARRAY_PUSH(&table->rows, row))
			return -ENOMEM;
	}
	return 0;
}

/* With one socket or node, its total would only repeat that of the whole. */
static int add_cpu_totals(const struct query *query, struct table *table, enum grouping grouping)
{
	const size_t first = table->totals.count;

	if (groups_build(query, grouping, &table->listed, &table->totalled, &table->totals) < 0)
		return -ENOMEM;
	if (table->totals.count - first < 2)
		table->totals.count = first;
	return 0;
}

int entity_rows_build(const struct query *query, struct table *table)
{
	if (list_entities(query, table) < 0 || add_rows(table) < 0)
		return -ENOMEM;
	order_rows(query, table);
	return 0;
}

int cpu_rows_build(const struct query *query, struct table *table)
{
	const enum grouping grouping = spec_grouping(query->spec);

	if (grouping != GROUP_NONE) {
		if (list_entities(query, table) < 0 ||
		    !ARRAY_RESERVE(&table->members, table->listed.count) ||
		    groups_build(query, grouping, &table->listed, &table->members, &table->rows) <
			    0)
			return -ENOMEM;
		order_rows(query, table);
		return 0;
	}
	if (entity_rows_build(query, table) < 0 ||
	    !ARRAY_RESERVE(&table->totalled, 2 * table->listed.count))
		return -ENOMEM;
	if (query_spans_hosts(query))
		return 0;
	return add_cpu_totals(query, table, GROUP_SOCKET) < 0
		       ? -ENOMEM
		       : add_cpu_totals(query, table, GROUP_NUMA_NODE);
}
