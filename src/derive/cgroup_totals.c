#include "proctop/derive/cgroup_totals.h"

#include <string.h>

#include "proctop/derive/rates.h"

enum {
	KNOWN_ALLOCATIONS = 251 /* a prime, as addresses are aligned */
};

struct known_allocations {
	const struct task *process;
	struct allocations allocations;
};

static void add_allocation(struct allocations *allocations, const struct entity *entity)
{
	if (entity && allocations->count < ARRAY_SIZE(allocations->items))
		allocations->items[allocations->count++] = entity;
}

struct allocations allocations_of(const struct snapshot *snapshot, const struct task *process)
{
	struct allocations allocations = { 0 };
	size_t cursor = 0;

	add_allocation(&allocations, snapshot_step(snapshot, process));
	add_allocation(&allocations, snapshot_job(snapshot, process));
	for (const struct entity *limit; (limit = snapshot_next_limit(snapshot, process, &cursor));)
		add_allocation(&allocations, limit);
	return allocations;
}

int allocations_compare(const struct task *a, const struct task *b)
{
	static const enum task_text names[] = { TEXT_JOB, TEXT_STEP, TEXT_LIMITED_BY };
	int order = COMPARE(task_job_kind(a), task_job_kind(b));

	for (size_t i = 0; !order && i < ARRAY_SIZE(names); i++)
		if (a->texts[names[i]] != b->texts[names[i]])
			order = strcmp(text_chars(a->texts[names[i]]),
				       text_chars(b->texts[names[i]]));
	return order;
}

static size_t entity_count(const struct snapshot *snapshot, enum list_id list)
{
	return snapshot->lists[list] ? snapshot->lists[list]->all.count : 0;
}

static size_t index_of(const struct snapshot *snapshot, const struct entity *allocation)
{
	if (allocation->kind != ENTITY_CGROUP)
		return (size_t)(allocation - snapshot->lists[LIST_JOBS]->all.items);
	return entity_count(snapshot, LIST_JOBS) +
	       (size_t)(allocation - snapshot->lists[LIST_CGROUPS]->all.items);
}

struct cgroup_totals *cgroup_totals_of(const struct totals_list *totals_list,
				       const struct snapshot *snapshot,
				       const struct entity *allocation)
{
	return allocation && totals_list->all.count
		       ? &totals_list->all.items[index_of(snapshot, allocation)]
		       : NULL;
}

const struct task *totals_list_next(const struct totals_list *totals_list, size_t *cursor)
{
	if (!*cursor)
		return NULL;

	const struct cgroup_member *link = &totals_list->members.items[*cursor - 1];
	*cursor = link->next;
	return link->process;
}

static void add_process(struct totals_list *totals_list, struct cgroup_totals *totals,
			const struct task *process)
{
	const struct cgroup_member link = { process, totals->first_member };
	const int64_t rss = process->fields[FIELD_RSS];

	if (ARRAY_PUSH(&totals_list->members, link))
		totals->first_member = totals_list->members.count;
	totals->has_state_d |= process->fields[FIELD_STATE] == 'D';
	totals->rss += (double)rss;
	if (status_is_known(task_status(process, FIELD_PSS)))
		totals->pss += (double)MIN(task_field(process, FIELD_PSS), rss);
	if (!totals->largest || rss > totals->largest->fields[FIELD_RSS])
		totals->largest = process;
}

static void add_activity(struct cgroup_totals *totals, const struct interval *interval,
			 const struct member *member)
{
	const double cpu = task_cpu_with_children(interval, member);

	totals->cpu += cpu;
	totals->cpu_wait += task_share(interval, member, FIELD_CPU_WAIT).number;
	if (cpu > totals->most_cpu) {
		totals->most_cpu = cpu;
		totals->busiest = member->process;
	}
}

static void add_growth(struct cgroup_totals *totals, const struct task *process, double per_s)
{
	totals->growth_per_s += per_s;
	totals->growing_rss += (double)process->fields[FIELD_RSS];
	if (per_s > totals->most_growth_per_s) {
		totals->most_growth_per_s = per_s;
		totals->fastest_growing = process;
	}
}

static void list_allocations(struct totals_list *totals_list, const struct interval *interval)
{
	static const enum list_id lists[] = { LIST_JOBS, LIST_CGROUPS };

	totals_list->all.count = 0;
	totals_list->members.count = 0;
	if (!ARRAY_RESERVE(&totals_list->all, entity_count(interval->now, LIST_JOBS) +
						      entity_count(interval->now, LIST_CGROUPS)))
		return;
	for (size_t k = 0; k < ARRAY_SIZE(lists); k++)
		for (size_t i = 0; i < entity_count(interval->now, lists[k]); i++)
			totals_list->all.items[totals_list->all.count++] =
				(struct cgroup_totals){ .allocation = entity_member(interval,
										    lists[k], i) };
}

/* Processes of one cgroup share their texts, so the addresses of those find its allocations. */
static const struct allocations *recall_allocations(struct known_allocations *known,
						    const struct snapshot *now,
						    const struct task *process)
{
	const uintptr_t address = (uintptr_t)process->texts[TEXT_LIMITED_BY] ^
				  (uintptr_t)process->texts[TEXT_JOB] ^
				  (uintptr_t)process->texts[TEXT_STEP];

	known += address % KNOWN_ALLOCATIONS;
	if (!known->process || allocations_compare(known->process, process) != 0)
		*known = (struct known_allocations){ process, allocations_of(now, process) };
	return &known->allocations;
}

static void count_processes(struct totals_list *totals_list, const struct interval *interval,
			    const struct process_index *processes)
{
	struct known_allocations known[KNOWN_ALLOCATIONS];

	for (size_t i = 0; i < KNOWN_ALLOCATIONS; i++)
		known[i].process = NULL;
	for (const struct member *member = NULL;
	     (member = process_index_next(processes, member, TRAIT_IN_JOB | TRAIT_LIMITED));) {
		const struct task *process = member->process;
		const struct allocations *allocations =
			recall_allocations(known, interval->now, process);

		for (size_t k = 0; k < allocations->count; k++) {
			struct cgroup_totals *totals =
				&totals_list->all
					 .items[index_of(interval->now, allocations->items[k])];

			if (task_has_memory(process))
				add_process(totals_list, totals, process);
			if (member->task != member->task_before)
				add_activity(totals, interval, member);
		}
	}
}

static void count_growth(struct totals_list *totals_list, const struct snapshot *now,
			 const struct growths *growths)
{
	for (size_t i = 0; i < growths->all.count; i++) {
		const struct task *process = growths_process(growths, i, now);
		const double per_s = process ? growths_rise(growths, process).rss_per_s : 0;

		if (!process || per_s <= 0)
			continue;
		add_growth(&totals_list->host, process, per_s);

		const struct allocations allocations = allocations_of(now, process);
		for (size_t k = 0; totals_list->all.count && k < allocations.count; k++)
			add_growth(&totals_list->all.items[index_of(now, allocations.items[k])],
				   process, per_s);
	}
}

void totals_list_count(struct totals_list *totals_list, const struct interval *interval,
		       const struct process_index *processes, const struct growths *growths)
{
	totals_list->host = (struct cgroup_totals){ 0 };
	list_allocations(totals_list, interval);
	if (totals_list->all.count)
		count_processes(totals_list, interval, processes);
	count_growth(totals_list, interval->now, growths);
}

bool cgroup_totals_has_own(const struct cgroup_totals *totals, const struct snapshot *snapshot,
			   enum alloc_field field)
{
	const struct entity *allocation = totals->allocation.entity;

	if (allocation->kind == ENTITY_CONTAINER || !entity_has(allocation, field))
		return false;
	if (allocation->kind == ENTITY_CGROUP || !totals->largest)
		return true;

	const struct allocations allocations = allocations_of(snapshot, totals->largest);
	for (size_t i = allocations.count; i-- > 0 && allocations.items[i] != allocation;)
		if (entity_has(allocations.items[i], field) &&
		    allocations.items[i]->fields[field] == allocation->fields[field])
			return false;
	return true;
}
