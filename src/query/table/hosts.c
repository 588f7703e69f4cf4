#include "nodes.h"

#include <errno.h>
#include <stdlib.h>

#include "proctop/derive/trends.h"
#include "proctop/findings/rule_context.h"

/* Adds the node's processes to those of the query, each with its former self. */
static void pair_processes(struct query *query, struct query_node *node)
{
	const struct interval *interval = &node->interval;
	const struct task_list *now = interval->now->processes;
	const struct task_list *before = interval->before ? interval->before->processes : NULL;
	const size_t before_count = before ? before->count : 0;
	struct member *members = query->processes.items + query->processes.count;
	size_t old = 0;

	for (size_t i = 0; i < now->count; i++) {
		const struct task *task = now->tasks[i];

		while (old < before_count && before->tasks[old] != task &&
		       before->tasks[old]->id.pid < task->id.pid)
			old++;

		const bool was_there =
			old < before_count && (before->tasks[old] == task ||
					       task_id_equal(before->tasks[old]->id, task->id));
		members[i] = (struct member){
			.task = task,
			.task_before = was_there ? before->tasks[old++] : NULL,
			.process = task,
			.interval = interval->host ? interval : NULL,
		};
	}
	node->processes = (member_array){ .items = members, .count = now->count };
	query->processes.count += now->count;
}

static void forget_trends(struct query_node *node)
{
	trends_free(node->trends);
	*node->trends = (struct trends){ 0 };
	rule_context_free(node->context);
}

static void update_node(struct query *query, struct query_node *node)
{
	node->processes = (member_array){ 0 };
	summary_init(&node->summary);
	if (!node->interval.now)
		return;
	pair_processes(query, node);
	if (node->is_new && !node->interval.before)
		forget_trends(node);
	if (node->is_new)
		trends_add(node->trends, node->interval.now, &node->processes);
	job_peaks_update(&node->trends->peaks, node->interval.now);
	summary_update(&node->summary, &node->interval, &node->processes);
	rule_context_update(node->context, &node->interval, &node->processes, node->is_new);
}

/* Never 0, which stands for the only node. */
static uint64_t id_of(const struct host *host)
{
	return row_hash(text_chars(host->name), 0) | UINT64_C(1) << 63;
}

/* A replay's nodes come and go, so a node's past may lie at another place. */
static struct query_node *claim_node(struct query *query, size_t place, uint64_t id)
{
	struct query_node *nodes = query->nodes.items;
	size_t found = place;

	while (found < query->nodes_made && nodes[found].interval.host_id != id)
		found++;
	if (found == place)
		return &nodes[place];

	const bool is_known = found < query->nodes_made;
	const size_t other = is_known ? found : query->nodes_made - 1;
	const struct query_node displaced = nodes[place];

	nodes[place] = nodes[other];
	nodes[other] = displaced;
	if (!is_known) {
		forget_trends(&nodes[place]);
		nodes[place].seen_ns = 0;
	}
	return &nodes[place];
}

static void update_host(struct query *query, size_t place)
{
	const struct host *host = &query->now->hosts->hosts[place];
	struct query_node *node = claim_node(query, place, id_of(host));

	node->interval = (struct interval){
		.now = host->now,
		.before = host->before,
		.trends = node->trends,
		.node = node,
		.context = node->context,
		.events = query->interval.events,
		.is_past = query->interval.is_past,
		.has_cpu_filter = query->interval.has_cpu_filter,
		.host = host,
		.host_id = id_of(host),
		.host_index = (unsigned)place,
	};
	node->is_new = host->now && host->now->time_ns != node->seen_ns;
	node->seen_ns = host->now ? host->now->time_ns : 0;
	update_node(query, node);
	query->interval.lacks_hosts |= !host->now;
}

void nodes_update(struct query *query, bool is_new)
{
	const struct host_list *hosts = query->now->hosts;

	query->processes.count = 0;
	query->interval.lacks_hosts = false;
	query->nodes.count = hosts ? hosts->count : 1;
	for (size_t i = 0; hosts && i < hosts->count; i++)
		update_host(query, i);
	if (hosts) {
		summary_init(&query->summary);
		for (size_t i = 0; i < hosts->count; i++)
			summary_add(&query->summary, &query->nodes.items[i].summary, i == 0);
		return;
	}

	struct query_node *only = claim_node(query, 0, 0);
	query->interval.trends = only->trends;
	query->interval.node = only;
	query->interval.context = only->context;
	only->interval = query->interval;
	only->is_new = is_new;
	update_node(query, only);
	query->summary = only->summary;
}

int nodes_reserve(struct query *query, const struct snapshot *snapshot)
{
	const struct host_list *hosts = snapshot->hosts;
	/* With one to spare, a newcomer need not displace a node that is still there. */
	const size_t wanted = hosts ? hosts->count + 1 : 1;
	const size_t processes = snapshot_process_count(snapshot);

	if (!ARRAY_RESERVE(&query->processes, processes + 1) ||
	    !ARRAY_RESERVE(&query->nodes, wanted))
		return -ENOMEM;
	for (; query->nodes_made < wanted; query->nodes_made++) {
		struct trends *trends = calloc(1, sizeof *trends);
		struct rule_context *context = calloc(1, sizeof *context);

		if (!trends || !context) {
			free(trends);
			free(context);
			return -ENOMEM;
		}
		query->nodes.items[query->nodes_made] =
			(struct query_node){ .trends = trends, .context = context };
	}
	return 0;
}

void nodes_free(struct query *query)
{
	for (size_t i = 0; i < query->nodes_made; i++) {
		trends_free(query->nodes.items[i].trends);
		free(query->nodes.items[i].trends);
		rule_context_free(query->nodes.items[i].context);
		free(query->nodes.items[i].context);
	}
	free(query->nodes.items);
	free(query->processes.items);
}

bool query_spans_hosts(const struct query *query)
{
	return query->now && query->now->hosts && !query->spec->selection.host_id &&
	       query->spec->scope.kind != SCOPE_PROCESS;
}

const struct query_node *query_find_node(const struct query *query, uint64_t host_id)
{
	for (size_t i = 0; i < query->nodes.count; i++)
		if (query->nodes.items[i].interval.host_id == host_id)
			return &query->nodes.items[i];
	return NULL;
}

const struct query_node *query_node_of(const struct query *query, const struct member *member)
{
	return &query->nodes.items[member->interval ? member->interval->host_index : 0];
}

const struct query_node *query_scoped_node(const struct query *query)
{
	const struct spec *spec = query->spec;

	if (spec->scope.kind == SCOPE_PROCESS)
		return query_find_node(query, spec->scope.row.host_id);
	return query->nodes.count == 1 ? query->nodes.items
				       : query_find_node(query, spec->selection.host_id);
}

const struct task *query_scoped_process(const struct query *query)
{
	const struct spec *spec = query->spec;
	const struct query_node *node = query_scoped_node(query);
	const struct task_list *processes =
		node && node->interval.now ? node->interval.now->processes : NULL;

	if (spec->scope.kind == SCOPE_PROCESS)
		return task_list_find_id(processes, spec->scope.row.task);
	return spec->selection.pids.count == 1
		       ? task_list_find(processes, spec->selection.pids.items[0], 0)
		       : NULL;
}
