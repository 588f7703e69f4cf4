/* Processes under their parents. No recursion: a chain of forks can be as deep as it likes. */
#include <errno.h>
#include <stdlib.h>

#include "build.h"
#include "query/columns/sum.h"

enum {
	/* Up to this mean depth, subtrees are as quickly added up one by one. */
	SHALLOW = 16
};

/* Links are indexes plus one, so that 0 is none. Node 0 stands above all roots. */
struct tree_node {
	size_t parent;
	size_t first_child;
	size_t next_sibling;
	size_t size;	/* of its subtree */
	size_t place;	/* in the order of the walk, plus one */
	size_t row;	/* its own, or that of the nearest ancestor that has one */
	bool is_listed; /* it counts towards some row */
	bool is_busy;	/* something in its subtree is not idle */
};

/* A parent is no younger than its child; one that is has only inherited the PID. */
static size_t parent_of(const struct query *query, const struct member *child)
{
	const struct member *parent = query_find_parent(query, child);

	if (!parent || parent->task->id.start_ns > child->task->id.start_ns)
		return 0;
	return (size_t)(parent - query->processes.items) + 1;
}

static void link_child(struct tree_node *nodes, size_t child, size_t parent)
{
	nodes[child].parent = parent;
	nodes[child].next_sibling = nodes[parent].first_child;
	nodes[parent].first_child = child;
}

/* The node after `at`, parents before children; 0 at the end. */
static size_t walk_on(const struct tree_node *nodes, size_t at, bool descends)
{
	if (descends && nodes[at].first_child)
		return nodes[at].first_child;
	while (at && !nodes[at].next_sibling)
		at = nodes[at].parent;
	return nodes[at].next_sibling;
}

/* Processes of one start time can still name each other, if PIDs were reused between two reads. */
static bool closes_cycle(const member_array *processes, const struct tree_node *nodes, size_t child,
			 size_t parent)
{
	const int64_t start_ns = processes->items[child - 1].task->id.start_ns;

	for (; parent && processes->items[parent - 1].task->id.start_ns == start_ns;
	     parent = nodes[parent].parent)
		if (parent == child)
			return true;
	return false;
}

/* Lays the members out so that every subtree is one run. */
static void lay_out(const struct query *query, struct tree_node *nodes, member_array *members)
{
	const member_array *processes = &query->processes;

	for (size_t i = processes->count; i > 0; i--) {
		const size_t parent = parent_of(query, &processes->items[i - 1]);

		link_child(nodes, i, closes_cycle(processes, nodes, i, parent) ? 0 : parent);
	}
	for (size_t at = walk_on(nodes, 0, true); at;) {
		members->items[members->count++] = processes->items[at - 1];
		nodes[at].place = members->count;
		nodes[at].is_busy =
			query->spec->selection.hides_idle &&
			!row_is_idle(&query->interval,
				     &(struct row){ ROW_PROCESS, &processes->items[at - 1],
						    .member_count = 1 });

		const size_t next = walk_on(nodes, at, true);
		for (; at && (!next || at != nodes[next].parent); at = nodes[at].parent) {
			nodes[at].size = members->count - nodes[at].place + 1;
			nodes[nodes[at].parent].is_busy |= nodes[at].is_busy;
		}
		at = next;
	}
}

static int add_process(const struct query *query, struct table *table, struct tree_node *nodes,
		       size_t at)
{
	struct tree_node *node = &nodes[at];
	const struct member *member = &table->members.items[node->place - 1];
	const bool is_selected = selection_takes_process(query, member);
	struct row row = { .kind = ROW_PROCESS,
			   .members = member,
			   .member_count = node->size,
			   .parent = nodes[node->parent].row };

	node->row = row.parent;
	node->is_listed = nodes[node->parent].is_listed;
	/* An idle parent stays, for the sake of its busy children. */
	const bool has_row = is_selected && (node->is_busy || !query->spec->selection.hides_idle);
	row.is_folded = has_row && row_ids_have(&query->spec->folded, row_id_of(&row));
	if (has_row && (row.is_folded || spec_grouping(query->spec) == GROUP_SUBTREE))
		node->is_listed = true;
	else
		row.member_count = 1;
	if (is_selected || node->is_listed)
		table->listed.items[table->listed.count++] = *member;
	if (!has_row)
		return 0;

	row.place = table->rows.count + 1;
	if (!ARRAY_PUSH(&table->rows, row))
		return -ENOMEM;
	node->row = row.place;
	if (!spec_lists_threads(query->spec) || member->task->fields[FIELD_THREADS] < 2)
		return 0;
	return task_rows_add_threads(query, table, member, node->row);
}

/* The rows are in order among their siblings; puts each run of siblings under its parent. */
static int arrange(struct table *table)
{
	const size_t count = table->rows.count;
	struct tree_node *nodes = calloc(count + 1, sizeof *nodes);
	struct row *arranged = calloc(count + 1, sizeof *arranged);
	size_t kept = 0;

	if (!nodes || !arranged) {
		free(nodes);
		free(arranged);
		return -ENOMEM;
	}
	for (size_t i = count; i > 0; i--) {
		const struct row *row = &table->rows.items[i - 1];

		link_child(nodes, row->place, row->parent);
		nodes[row->place].row = i - 1;
	}
	for (size_t at = walk_on(nodes, 0, true); at;) {
		struct row *row = &table->rows.items[nodes[at].row];

		if (nodes[at].parent) {
			const struct row *parent = &table->rows.items[nodes[nodes[at].parent].row];

			row->depth = parent->depth + 1;
			row->rails = parent->rails;
		}
		if (row->depth < 64 && nodes[at].next_sibling)
			row->rails |= UINT64_C(1) << row->depth;
		row->has_children = nodes[at].first_child || row->member_count > 1;
		arranged[kept++] = *row;
		at = walk_on(nodes, at, !row->is_folded);
	}
	free(nodes);
	free(table->rows.items);
	table->rows = (row_array){ arranged, kept, count + 1 };
	return 0;
}

/* A lack of memory here costs only time. */
static void index_deep_tree(struct table *table)
{
	size_t visits = 0;

	for (size_t i = 0; i < table->rows.count; i++)
		visits += table->rows.items[i].member_count;
	if (visits <= SHALLOW * table->members.count)
		return;
	table->run_sums = run_sums_new(table->members.items, table->members.count);
	for (size_t i = 0; i < table->rows.count; i++)
		if (table->rows.items[i].kind == ROW_PROCESS)
			table->rows.items[i].run_sums = table->run_sums;
}

int tree_build(const struct query *query, struct table *table)
{
	struct tree_node *nodes = calloc(query->processes.count + 1, sizeof *nodes);
	int result = 0;

	if (!nodes)
		return -ENOMEM;
	lay_out(query, nodes, &table->members);
	for (size_t at = walk_on(nodes, 0, true); at && result == 0; at = walk_on(nodes, at, true))
		result = add_process(query, table, nodes, at);
	free(nodes);
	if (result < 0)
		return result;
	for (size_t i = 0; i < table->rows.count; i++)
		table->rows.items[i].place = i + 1;
	index_deep_tree(table);
	if (where_drop_rows(query, table) < 0)
		return -ENOMEM;
	order_rows(query, table);
	return arrange(table);
}
