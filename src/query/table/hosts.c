/* Gives each host of the query's snapshot its interval, processes, trends and summary. */
#include <errno.h>
#include <stdlib.h>

#include "build.h"
#include "query/columns/columns.h"

static void forget_trends(struct query_host *part)
{
	trends_free(&part->trends);
	part->trends = (struct trends){ 0 };
	rule_context_free(&part->rules);
	ended_log_free(&part->ended);
}

static void derive(struct query *query, struct query_host *part)
{
	part->interval.trends = &part->trends;
	part->interval.growths = &part->rules.growths;
	part->interval.totals_list = &part->rules.totals_list;
	part->interval.summary = &part->summary;
	part->interval.standing = &part->standing;
	part->processes = (member_array){ 0 };
	summary_init(&part->summary);
	if (!part->interval.now) {
		process_index_free(&part->index);
		return;
	}
	process_index_update(&part->index, &part->interval, part->is_new,
			     query->processes.items + query->processes.count);
	part->processes = part->index.members;
	query->processes.count += part->processes.count;
	if (part->is_new && !part->interval.before)
		forget_trends(part);
	if (part->is_new)
		trends_add(&part->trends, part->interval.now, &part->index);
	ended_log_update(query, part);
	job_peaks_update(&part->trends.peaks, part->interval.now, &part->index);
	summary_update(&part->summary, &part->interval, &part->index);
	rule_context_update(&part->rules, &part->interval, &part->index, part->is_new);
}

/* A host's id is never 0, which stands for the only host. */
static uint64_t id_of(const struct host *host)
{
	return row_hash(text_chars(host->name), 0) | UINT64_C(1) << 63;
}

/* A replay's nodes come and go, so a host's history may be at another index. */
static struct query_host *claim_host(struct query *query, size_t index, uint64_t id)
{
	struct query_host *parts = query->hosts.items;
	size_t found = index;

	while (found < query->hosts_made && parts[found].interval.host_id != id)
		found++;
	if (found == index)
		return &parts[index];

	const bool is_known = found < query->hosts_made;
	const size_t other = is_known ? found : query->hosts_made - 1;
	const struct query_host displaced = parts[index];

	parts[index] = parts[other];
	parts[other] = displaced;
	if (!is_known) {
		forget_trends(&parts[index]);
		parts[index].seen_ns = 0;
	}
	return &parts[index];
}

static void update_host(struct query *query, size_t index)
{
	const struct host *host = &query->now->hosts->hosts[index];
	struct query_host *part = claim_host(query, index, id_of(host));

	part->interval = (struct interval){
		.now = host->now,
		.before = host->before,
		.events = query->interval.events,
		.is_past = query->interval.is_past,
		.has_cpu_filter = query->interval.has_cpu_filter,
		.made_texts = query->interval.made_texts,
		.host = host,
		.host_id = id_of(host),
		.host_index = (unsigned)index,
	};
	part->is_new = host->now && host->now->time_ns != part->seen_ns;
	part->seen_ns = host->now ? host->now->time_ns : 0;
	derive(query, part);
	query->interval.lacks_hosts |= !host->now;
}

void hosts_update(struct query *query, bool is_new)
{
	const struct host_list *hosts = query->now->hosts;

	query->processes.count = 0;
	query->interval.lacks_hosts = false;
	query->hosts.count = hosts ? hosts->count : 1;
	for (size_t i = 0; hosts && i < hosts->count; i++)
		update_host(query, i);
	if (hosts) {
		summary_init(&query->summary);
		for (size_t i = 0; i < hosts->count; i++)
			summary_add(&query->summary, &query->hosts.items[i].summary, i == 0);
		return;
	}

	struct query_host *only = claim_host(query, 0, 0);
	only->interval = query->interval;
	only->is_new = is_new;
	derive(query, only);
	query->interval = only->interval;
	query->summary = only->summary;
}

int hosts_reserve(struct query *query, const struct snapshot *snapshot)
{
	const struct host_list *hosts = snapshot->hosts;
	/* With one to spare, a newcomer need not displace a node that is still there. */
	const size_t wanted = hosts ? hosts->count + 1 : 1;
	const size_t processes = snapshot_process_count(snapshot);

	if (!ARRAY_RESERVE(&query->processes, processes + 1) ||
	    !ARRAY_RESERVE(&query->branches, processes + 1) ||
	    !ARRAY_RESERVE(&query->hosts, wanted))
		return -ENOMEM;
	for (; query->hosts_made < wanted; query->hosts_made++)
		query->hosts.items[query->hosts_made] = (struct query_host){ 0 };
	return 0;
}

void hosts_free(struct query *query)
{
	for (size_t i = 0; i < query->hosts_made; i++) {
		forget_trends(&query->hosts.items[i]);
		process_index_free(&query->hosts.items[i].index);
	}
	free(query->branches.items);
	free(query->hosts.items);
	free(query->processes.items);
}

bool query_spans_hosts(const struct query *query)
{
	return query->now && query->now->hosts && !query->spec->selection.host_id &&
	       query->spec->scope.kind != SCOPE_PROCESS;
}

const struct query_host *query_find_host(const struct query *query, uint64_t host_id)
{
	for (size_t i = 0; i < query->hosts.count; i++)
		if (query->hosts.items[i].interval.host_id == host_id)
			return &query->hosts.items[i];
	return NULL;
}

static int compare_to_member(const void *pid, const void *member)
{
	return COMPARE(*(const pid_t *)pid, ((const struct member *)member)->task->id.pid);
}

const struct member *query_find_parent(const struct query *query, const struct member *child)
{
	const pid_t ppid = (pid_t)child->process->fields[FIELD_PPID];

	return ARRAY_FIND(&query->hosts.items[member_host_index(child)].processes, &ppid,
			  compare_to_member);
}

const struct query_host *query_scoped_host(const struct query *query)
{
	const struct spec *spec = query->spec;

	if (spec->scope.kind == SCOPE_PROCESS)
		return query_find_host(query, spec->scope.row.host_id);
	return query->hosts.count == 1 ? query->hosts.items
				       : query_find_host(query, spec->selection.host_id);
}

const struct task *query_scoped_process(const struct query *query)
{
	const struct spec *spec = query->spec;
	const struct query_host *part = query_scoped_host(query);
	const struct task_list *processes =
		part && part->interval.now ? part->interval.now->processes : NULL;

	if (spec->scope.kind == SCOPE_PROCESS)
		return task_list_find_id(processes, spec->scope.row.task);
	return spec->selection.pids.count == 1
		       ? task_list_find(processes, spec->selection.pids.items[0], 0)
		       : NULL;
}

bool hosts_have_trait(const struct query *query, enum process_trait trait)
{
	for (size_t i = 0; i < query->hosts.count; i++)
		if (process_index_count(&query->hosts.items[i].index, trait))
			return true;
	return false;
}

bool hosts_use_hugetlb(const struct query *query)
{
	for (size_t i = 0; i < query->hosts.count; i++)
		if (query->hosts.items[i].interval.now &&
		    hugetlb_may_be_in_use(query->hosts.items[i].interval.now))
			return true;
	return false;
}
