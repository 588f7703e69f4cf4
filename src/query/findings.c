#include "proctop/query/findings.h"

#include <errno.h>

#include "build.h"
#include "inquiry.h"

const char *finding_kind_name(enum finding_kind kind)
{
	static const char *const names[] = {
#define AS_NAME(id, name) name,
		FINDING_KINDS(AS_NAME)
#undef AS_NAME
	};

	return names[kind];
}

static bool takes(const struct query *query, const struct query_node *node,
		  const struct task *process)
{
	const struct member member = { .task = process,
				       .process = process,
				       .frame = node->frame.host ? &node->frame : NULL };

	return selection_takes_in_any_scope(query, &member);
}

/* What concerns a job or a cgroup concerns each process in it; the node's, only those it names. */
static bool is_selected(const struct query *query, const struct query_node *node,
			const struct suspicion *suspicion)
{
	const struct selection *selection = &query->spec->selection;

	if (!selection_takes_host(selection, &node->frame))
		return false;
	if (!selection_picks_processes(selection) ||
	    (suspicion->process && takes(query, node, suspicion->process)))
		return true;

	const struct tenancies *tenancies = &node->inquiry->tenancies;
	const struct tenancy *tenancy = suspicion_tenancy(suspicion, tenancies, node->frame.now);
	size_t cursor = tenancy ? tenancy->first_tenant : 0;
	for (const struct task *process; (process = tenancies_next(tenancies, &cursor));)
		if (takes(query, node, process))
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
	for (size_t n = 0; n < query->nodes.count; n++) {
		const struct query_node *node = &query->nodes.items[n];
		const struct dossier *dossier = &node->inquiry->present;

		for (size_t i = 0; node->frame.now && i < dossier->suspicions.count; i++) {
			const struct suspicion *suspicion = &dossier->suspicions.items[i];

			if (suspicion->is_raised && is_selected(query, node, suspicion) &&
			    !ARRAY_PUSH(&query->findings, suspicion->finding))
				return -ENOMEM;
		}
	}
	ARRAY_SORT(&query->findings, compare_findings);
	return 0;
}

int findings_want(const struct query *query, origin_set withheld, struct demand *demand)
{
	for (size_t n = 0; n < query->nodes.count; n++) {
		const struct query_node *node = &query->nodes.items[n];
		const struct dossier *dossier = &node->inquiry->present;

		for (size_t i = 0; node->frame.now && i < dossier->leads.count; i++) {
			const struct lead *lead = &dossier->leads.items[i];
			const struct task *process =
				task_list_find(node->frame.now->processes, lead->pid, 0);
			const struct want want = { lead->pid, lead->tid, lead->origins & ~withheld,
						   URGENCY_LISTED, node->frame.host_index };

			if (process && takes(query, node, process) &&
			    !ARRAY_PUSH(&demand->wants, want))
				return -ENOMEM;
		}
	}
	return 0;
}
