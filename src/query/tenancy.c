#include "tenancy.h"

#include <string.h>

#include "rates.h"

static void add_holder(struct holders *holders, const struct item *item)
{
	if (item && holders->count < ARRAY_SIZE(holders->items))
		holders->items[holders->count++] = item;
}

struct holders holders_of(const struct snapshot *snapshot, const struct task *process)
{
	struct holders holders = { 0 };
	size_t cursor = 0;

	add_holder(&holders, snapshot_step(snapshot, process));
	add_holder(&holders, snapshot_job(snapshot, process));
	for (const struct item *limit; (limit = snapshot_next_limit(snapshot, process, &cursor));)
		add_holder(&holders, limit);
	return holders;
}

static bool has_same_holders(const struct task *a, const struct task *b)
{
	static const enum task_text telling[] = { TEXT_JOB, TEXT_STEP, TEXT_LIMITED_BY };

	for (size_t i = 0; i < ARRAY_SIZE(telling); i++)
		if (a->texts[telling[i]] != b->texts[telling[i]] &&
		    strcmp(text_chars(a->texts[telling[i]]), text_chars(b->texts[telling[i]])) != 0)
			return false;
	return task_job_kind(a) == task_job_kind(b);
}

static size_t item_count(const struct snapshot *snapshot, enum list_id list)
{
	return snapshot->lists[list] ? snapshot->lists[list]->all.count : 0;
}

static size_t place_of(const struct snapshot *snapshot, const struct item *holder)
{
	if (holder->kind != ITEM_CGROUP)
		return (size_t)(holder - snapshot->lists[LIST_JOBS]->all.items);
	return item_count(snapshot, LIST_JOBS) +
	       (size_t)(holder - snapshot->lists[LIST_CGROUPS]->all.items);
}

struct tenancy *tenancy_of(const struct tenancies *tenancies, const struct snapshot *snapshot,
			   const struct item *holder)
{
	return holder && tenancies->all.count ? &tenancies->all.items[place_of(snapshot, holder)]
					      : NULL;
}

const struct task *tenancies_next(const struct tenancies *tenancies, size_t *cursor)
{
	if (!*cursor)
		return NULL;

	const struct tenant *tenant = &tenancies->tenants.items[*cursor - 1];
	*cursor = tenant->next;
	return tenant->process;
}

static void add_process(struct tenancies *tenancies, struct tenancy *tenancy,
			const struct task *process)
{
	const struct tenant tenant = { process, tenancy->first_tenant };
	const int64_t rss = process->fields[FIELD_RSS];

	if (ARRAY_PUSH(&tenancies->tenants, tenant))
		tenancy->first_tenant = tenancies->tenants.count;
	tenancy->has_state_d |= process->fields[FIELD_STATE] == 'D';
	tenancy->rss += (double)rss;
	if (status_is_known(task_status(process, FIELD_PSS)))
		tenancy->pss += (double)MIN(task_field(process, FIELD_PSS), rss);
	if (!tenancy->largest || rss > tenancy->largest->fields[FIELD_RSS])
		tenancy->largest = process;
}

static void add_activity(struct tenancy *tenancy, const struct frame *frame,
			 const struct member *member)
{
	const double cpu = task_cpu_with_children(frame, member);

	tenancy->cpu += cpu;
	tenancy->cpu_wait += task_share(frame, member, FIELD_CPU_WAIT).number;
	if (cpu > tenancy->most_cpu) {
		tenancy->most_cpu = cpu;
		tenancy->busiest = member->process;
	}
}

static void add_growth(struct tenancy *tenancy, const struct task *process, double per_s)
{
	tenancy->growth_per_s += per_s;
	tenancy->growing_rss += (double)process->fields[FIELD_RSS];
	if (per_s > tenancy->most_growth_per_s) {
		tenancy->most_growth_per_s = per_s;
		tenancy->fastest_growing = process;
	}
}

static void list_holders(struct tenancies *tenancies, const struct frame *frame)
{
	static const enum list_id lists[] = { LIST_JOBS, LIST_CGROUPS };

	tenancies->all.count = 0;
	tenancies->tenants.count = 0;
	if (!ARRAY_RESERVE(&tenancies->all, item_count(frame->now, LIST_JOBS) +
						    item_count(frame->now, LIST_CGROUPS)))
		return;
	for (size_t k = 0; k < ARRAY_SIZE(lists); k++)
		for (size_t i = 0; i < item_count(frame->now, lists[k]); i++)
			tenancies->all.items[tenancies->all.count++] =
				(struct tenancy){ .holder = item_member(frame, lists[k], i) };
}

static void count_processes(struct tenancies *tenancies, const struct frame *frame,
			    const member_array *processes)
{
	const struct task *last = NULL; /* neighbours tend to have the same holders */
	struct holders holders = { 0 };

	for (size_t i = 0; i < processes->count; i++) {
		const struct member *member = &processes->items[i];
		const struct task *process = member->process;

		if (!process->texts[TEXT_JOB] && !process->texts[TEXT_LIMITED_BY])
			continue;
		if (!last || !has_same_holders(last, process))
			holders = holders_of(frame->now, process);
		last = process;
		for (size_t k = 0; k < holders.count; k++) {
			struct tenancy *tenancy =
				&tenancies->all.items[place_of(frame->now, holders.items[k])];

			if (task_has_memory(process))
				add_process(tenancies, tenancy, process);
			if (member->task != member->task_before)
				add_activity(tenancy, frame, member);
		}
	}
}

static void count_growth(struct tenancies *tenancies, const struct snapshot *now,
			 const struct growths *growths)
{
	for (size_t i = 0; i < growths->all.count; i++) {
		const struct task *process = growths_process(growths, i, now);
		const double per_s = process ? growths_rise(growths, process).rss_per_s : 0;

		if (!process || per_s <= 0)
			continue;
		add_growth(&tenancies->node, process, per_s);

		const struct holders holders = holders_of(now, process);
		for (size_t k = 0; tenancies->all.count && k < holders.count; k++)
			add_growth(&tenancies->all.items[place_of(now, holders.items[k])], process,
				   per_s);
	}
}

void tenancies_count(struct tenancies *tenancies, const struct frame *frame,
		     const member_array *processes, const struct growths *growths)
{
	tenancies->node = (struct tenancy){ 0 };
	list_holders(tenancies, frame);
	if (tenancies->all.count)
		count_processes(tenancies, frame, processes);
	count_growth(tenancies, frame->now, growths);
}

bool tenancy_has_own(const struct tenancy *tenancy, const struct snapshot *snapshot,
		     enum alloc_field field)
{
	const struct item *holder = tenancy->holder.item;

	if (holder->kind == ITEM_CONTAINER || !item_has(holder, field))
		return false;
	if (holder->kind == ITEM_CGROUP || !tenancy->largest)
		return true;

	const struct holders holders = holders_of(snapshot, tenancy->largest);
	for (size_t i = holders.count; i-- > 0 && holders.items[i] != holder;)
		if (item_has(holders.items[i], field) &&
		    holders.items[i]->fields[field] == holder->fields[field])
			return false;
	return true;
}
