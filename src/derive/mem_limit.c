#include "proctop/derive/mem_limit.h"

#include "proctop/derive/rates.h"
#include "proctop/derive/trends.h"
#include "proctop/model/memory_limit.h"

struct mem_limit mem_limit_of_host(const struct snapshot *snapshot)
{
	const struct value total = snapshot->system[SYSTEM_MEM_TOTAL];
	const struct value available = snapshot->system[SYSTEM_MEM_AVAILABLE];

	if (!value_is_known(total) || !value_is_known(available))
		return (struct mem_limit){ .kind = MEM_LIMIT_HOST };
	return (struct mem_limit){ .kind = MEM_LIMIT_HOST,
				   .limit = total.number,
				   .used = total.number - available.number };
}

struct mem_limit mem_limit_of_commit(const struct snapshot *snapshot)
{
	const struct value used = snapshot->system[SYSTEM_COMMITTED];

	return (struct mem_limit){ .kind = MEM_LIMIT_COMMIT,
				   .limit = value_is_known(used)
						    ? snapshot->system[SYSTEM_COMMIT_LIMIT].number
						    : 0,
				   .used = used.number };
}

/* Where no cgroup counts the memory, this is the least that it can be. */
static double memory_of_processes(const struct cgroup_totals *totals)
{
	return MAX(totals->pss, totals->largest ? (double)totals->largest->fields[FIELD_RSS] : 0);
}

struct mem_limit mem_limit_of_allocation(const struct cgroup_totals *totals)
{
	const struct memory_limit limit = entity_memory_limit(totals->allocation.entity);

	return (struct mem_limit){
		.kind = MEM_LIMIT_ALLOCATION,
		.allocation = totals->allocation.entity,
		.field = limit.field,
		.limit = limit.bytes,
		.used = value_is_known(limit.used) ? limit.used.number
						   : memory_of_processes(totals),
	};
}

struct mem_limit mem_limit_of_process(const struct task *process, enum mem_limit_kind kind)
{
	const bool is_data = kind == MEM_LIMIT_DATA;
	const struct value limit =
		task_gauge(process, is_data ? FIELD_DATA_LIMIT : FIELD_VSIZE_LIMIT);
	const struct value used = task_gauge(process, is_data ? FIELD_DATA : FIELD_VSIZE);

	return (struct mem_limit){ .kind = kind,
				   .limit = value_is_known(used) ? limit.number : 0,
				   .used = used.number };
}

static void consider(struct mem_limit *nearest, struct mem_limit mem_limit, double per_s,
		     double growing)
{
	if (mem_limit.limit <= 0 || per_s <= 0)
		return;
	mem_limit.time_s = MAX(mem_limit.limit - mem_limit.used, 0) / per_s;
	mem_limit.growing = growing;
	if (nearest->limit <= 0 || mem_limit.time_s < nearest->time_s)
		*nearest = mem_limit;
}

/* A process that adds little to the others' growth is not blamed for it. */
static void consider_shared(struct mem_limit *nearest, struct mem_limit mem_limit,
			    const struct cgroup_totals *totals, const struct task *process,
			    double per_s)
{
	if (per_s >= totals->most_growth_per_s / 2)
		consider(nearest, mem_limit, totals->growth_per_s, totals->growing_rss);
	else
		consider(nearest, mem_limit, per_s, (double)process->fields[FIELD_RSS]);
}

struct mem_limit mem_limit_nearest(const struct interval *interval, const struct task *process,
				   struct rise rise)
{
	const struct snapshot *snapshot = interval->now;
	const struct allocations allocations = allocations_of(snapshot, process);
	struct mem_limit nearest = { .limit = 0 };

	/* From the outside in, so that a job goes before a step with the same limit. */
	for (size_t i = allocations.count; i-- > 0;) {
		const struct cgroup_totals *totals =
			cgroup_totals_of(interval->totals_list, snapshot, allocations.items[i]);

		if (totals)
			consider_shared(&nearest, mem_limit_of_allocation(totals), totals, process,
					rise.rss_per_s);
	}
	for (enum mem_limit_kind kind = MEM_LIMIT_ADDRESS_SPACE; kind <= MEM_LIMIT_DATA; kind++) {
		const struct mem_limit own = mem_limit_of_process(process, kind);

		consider(&nearest, own, rise.vsize_per_s, own.used);
	}
	consider(&nearest, mem_limit_of_commit(snapshot), rise.vsize_per_s,
		 (double)process->fields[FIELD_RSS]);
	consider_shared(&nearest, mem_limit_of_host(snapshot), &interval->totals_list->host,
			process, rise.rss_per_s);
	return nearest;
}

struct value mem_limit_time(const struct interval *interval, const struct task *process)
{
	const struct rise rise = growths_rise(interval->growths, process);

	if (rise.rss_per_s <= 0) {
		const bool is_too_soon = growths_is_undecided(interval->growths, process) ||
					 !value_is_known(trends_growth(interval->trends, process));

		return value_missing(is_too_soon ? STATUS_PENDING : STATUS_NONE);
	}

	const struct mem_limit nearest = mem_limit_nearest(interval, process, rise);
	if (nearest.limit <= 0)
		return value_missing(STATUS_UNSUPPORTED);
	/* A limit that could not be read might be nearer. */
	return (struct value){ .number = nearest.time_s,
			       .status = process->status[FROM_LIMITS] == STATUS_OK
						 ? STATUS_OK
						 : STATUS_PARTIAL };
}
