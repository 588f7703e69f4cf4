#include "ceiling.h"

#include "proctop/model/memory_limit.h"
#include "rates.h"
#include "trends.h"

struct ceiling ceiling_of_node(const struct snapshot *snapshot)
{
	const struct value total = snapshot->system[SYSTEM_MEM_TOTAL];
	const struct value available = snapshot->system[SYSTEM_MEM_AVAILABLE];

	if (!value_is_known(total) || !value_is_known(available))
		return (struct ceiling){ .kind = CEILING_NODE };
	return (struct ceiling){ .kind = CEILING_NODE,
				 .limit = total.number,
				 .used = total.number - available.number };
}

struct ceiling ceiling_of_commit(const struct snapshot *snapshot)
{
	const struct value used = snapshot->system[SYSTEM_COMMITTED];

	return (struct ceiling){ .kind = CEILING_COMMIT,
				 .limit = value_is_known(used)
						  ? snapshot->system[SYSTEM_COMMIT_LIMIT].number
						  : 0,
				 .used = used.number };
}

/* Where no cgroup counts the memory, this is the least that it can be. */
static double memory_of_processes(const struct tenancy *tenancy)
{
	return MAX(tenancy->pss,
		   tenancy->largest ? (double)tenancy->largest->fields[FIELD_RSS] : 0);
}

struct ceiling ceiling_of_holder(const struct tenancy *tenancy)
{
	const struct memory_limit limit = item_memory_limit(tenancy->holder.item);

	return (struct ceiling){
		.kind = CEILING_HOLDER,
		.holder = tenancy->holder.item,
		.field = limit.field,
		.limit = limit.bytes,
		.used = value_is_known(limit.used) ? limit.used.number
						   : memory_of_processes(tenancy),
	};
}

struct ceiling ceiling_of_process(const struct task *process, enum ceiling_kind kind)
{
	const bool is_data = kind == CEILING_DATA;
	const struct value limit =
		task_gauge(process, is_data ? FIELD_DATA_LIMIT : FIELD_VSIZE_LIMIT);
	const struct value used = task_gauge(process, is_data ? FIELD_DATA : FIELD_VSIZE);

	return (struct ceiling){ .kind = kind,
				 .limit = value_is_known(used) ? limit.number : 0,
				 .used = used.number };
}

static void consider(struct ceiling *nearest, struct ceiling ceiling, double per_s, double growing)
{
	if (ceiling.limit <= 0 || per_s <= 0)
		return;
	ceiling.time_s = MAX(ceiling.limit - ceiling.used, 0) / per_s;
	ceiling.growing = growing;
	if (nearest->limit <= 0 || ceiling.time_s < nearest->time_s)
		*nearest = ceiling;
}

/* A process that adds little to the others' growth is not blamed for it. */
static void consider_shared(struct ceiling *nearest, struct ceiling ceiling,
			    const struct tenancy *tenancy, const struct task *process, double per_s)
{
	if (per_s >= tenancy->most_growth_per_s / 2)
		consider(nearest, ceiling, tenancy->growth_per_s, tenancy->growing_rss);
	else
		consider(nearest, ceiling, per_s, (double)process->fields[FIELD_RSS]);
}

struct ceiling ceiling_nearest(const struct inquiry *inquiry, const struct snapshot *snapshot,
			       const struct task *process, struct rise rise)
{
	const struct holders holders = holders_of(snapshot, process);
	struct ceiling nearest = { .limit = 0 };

	/* From the outside in, so that a job goes before a step with the same limit. */
	for (size_t i = holders.count; i-- > 0;) {
		const struct tenancy *tenancy =
			tenancy_of(&inquiry->tenancies, snapshot, holders.items[i]);

		if (tenancy)
			consider_shared(&nearest, ceiling_of_holder(tenancy), tenancy, process,
					rise.rss_per_s);
	}
	for (enum ceiling_kind kind = CEILING_ADDRESS_SPACE; kind <= CEILING_DATA; kind++) {
		const struct ceiling own = ceiling_of_process(process, kind);

		consider(&nearest, own, rise.vsize_per_s, own.used);
	}
	consider(&nearest, ceiling_of_commit(snapshot), rise.vsize_per_s,
		 (double)process->fields[FIELD_RSS]);
	consider_shared(&nearest, ceiling_of_node(snapshot), &inquiry->tenancies.node, process,
			rise.rss_per_s);
	return nearest;
}

struct value ceiling_time(const struct frame *frame, const struct task *process)
{
	const struct rise rise = growths_rise(&frame->inquiry->growths, process);

	if (rise.rss_per_s <= 0) {
		const bool is_too_soon = growths_is_undecided(&frame->inquiry->growths, process) ||
					 !value_is_known(trends_growth(frame->trends, process));

		return value_missing(is_too_soon ? STATUS_PENDING : STATUS_NONE);
	}

	const struct ceiling nearest = ceiling_nearest(frame->inquiry, frame->now, process, rise);
	if (nearest.limit <= 0)
		return value_missing(STATUS_UNSUPPORTED);
	/* A limit that could not be read might be nearer. */
	return (struct value){ .number = nearest.time_s,
			       .status = process->status[FROM_LIMITS] == STATUS_OK
						 ? STATUS_OK
						 : STATUS_PARTIAL };
}
