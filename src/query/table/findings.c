/* The findings about what is selected, and the reads that their rules ask for. */
#include <errno.h>

#include "build.h"

static bool takes(const struct query *query, const struct query_host *host,
		  const struct task *process)
{
	const struct member member = { .task = process,
				       .process = process,
				       .interval = host->interval.host ? &host->interval : NULL };

	return selection_takes_in_any_scope(query, &member);
}

/* What concerns a job or a cgroup concerns each process in it; the node's, only those it names. */
static bool is_selected(const struct query *query, const struct query_host *host,
			const struct pending_finding *pending)
{
	const struct selection *selection = &query->spec->selection;

	if (!selection_takes_host(selection, &host->interval))
		return false;
	if (!selection_picks_processes(selection) ||
	    (pending->process && takes(query, host, pending->process)))
		return true;

	const struct totals_list *totals_list = &host->rules.totals_list;
	const struct cgroup_totals *totals =
		pending_finding_totals(pending, totals_list, host->interval.now);
	size_t cursor = totals ? totals->first_member : 0;
	for (const struct task *process; (process = totals_list_next(totals_list, &cursor));)
		if (takes(query, host, process))
			return true;
	return false;
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left;
	const struct finding *b = right;

	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	if (a->since_wall_ns != b->since_wall_ns)
		return COMPARE(a->since_wall_ns, b->since_wall_ns);
	return COMPARE(a->key, b->key);
}

int findings_build(struct query *query)
{
	query->findings.count = 0;
	for (size_t n = 0; n < query->hosts.count; n++) {
		const struct query_host *host = &query->hosts.items[n];
		const struct finding_set *set = &host->rules.present;

		for (size_t i = 0; host->interval.now && i < set->all.count; i++) {
			const struct pending_finding *pending = &set->all.items[i];

			if (pending->is_raised && is_selected(query, host, pending) &&
			    !ARRAY_PUSH(&query->findings, pending->finding))
				return -ENOMEM;
		}
	}
	ARRAY_SORT(&query->findings, compare_findings);
	return 0;
}

int findings_want(const struct query *query, proc_file_set withheld, struct demand *demand)
{
	for (size_t n = 0; n < query->hosts.count; n++) {
		const struct query_host *host = &query->hosts.items[n];
		const struct finding_set *set = &host->rules.present;

		for (size_t i = 0; host->interval.now && i < set->wanted_reads.count; i++) {
			const struct wanted_read *wanted = &set->wanted_reads.items[i];
			const struct task *process =
				task_list_find(host->interval.now->processes, wanted->pid, 0);
			const struct want want = { wanted->pid, wanted->tid,
						   wanted->proc_files & ~withheld, URGENCY_LISTED,
						   host->interval.host_index };

			if (process && takes(query, host, process) &&
			    !ARRAY_PUSH(&demand->wants, want))
				return -ENOMEM;
		}
	}
	return 0;
}
