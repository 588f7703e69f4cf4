#include "proctop/query/gpu_usage.h"

#include "proctop/base/clock.h"
#include "proctop/derive/gpus.h"
#include "proctop/derive/rates.h"
#include "proctop/derive/sizes.h"
#include "proctop/model/job.h"

/* More than a bare context takes: an idle GPU with this much holds data for the others. */
#define LEAST_DATA GIB
/* Of the run. The rest is for the driver's start. */
#define LEAST_COVERED 0.9

static const struct gpu_load no_load = { { .status = STATUS_NONE },
					 { .status = STATUS_NONE },
					 { .status = STATUS_NONE } };

struct gpu_load gpu_load_of_node(const struct interval *interval)
{
	struct gpu_load load = no_load;
	size_t count = 0;

	for (size_t i = 0; i < snapshot_gpu_count(interval->now); i++) {
		const struct member gpu = entity_member(interval, LIST_GPUS, i);

		if (gpu_has_flag(gpu.entity, GPU_IS_SPLIT))
			continue;
		value_add_part(&load.busy, gpu_share(&gpu, GPU_BUSY), !count);
		value_add_part(&load.mem, gpu_gauge(gpu.entity, GPU_MEM_USED), !count);
		load.allocated = value_of((double)++count);
	}
	load.busy.number /= 100;
	return load;
}

static void note_needed(struct gpu_usage *usage, const struct entity *gpu, bool has_worked)
{
	const uint64_t hash = span_hash(span_of(text_chars(gpu->name)));
	size_t i = 0;

	while (i < usage->count && usage->needed[i].name_hash != hash)
		i++;
	if (i == GPU_LIMIT)
		return;
	usage->count = MAX(usage->count, i + 1);
	usage->needed[i].name_hash = hash;
	usage->needed[i].has_worked |= has_worked;
}

static void observe_holdings(struct gpu_usage *usage, const struct gpu_tally *tally)
{
	for (size_t i = 0; i < tally->gpu_count; i++) {
		const struct member gpu = entity_member(tally->interval, LIST_GPUS, i);
		const bool has_worked = gpu_share(&gpu, GPU_BUSY).status != STATUS_PENDING &&
					gpu_tally_is_working(tally, i);

		if (has_worked || tally->of[i].mem.number >= LEAST_DATA)
			note_needed(usage, gpu.entity, has_worked);
	}
}

void gpu_usage_observe(struct gpu_usage *usage, const struct interval *interval,
		       const member_array *processes)
{
	const double interval_s = seconds(interval->now->time_ns - interval->before->time_ns);
	struct gpu_tally tally;

	usage->last = no_load;
	usage->elapsed_s += processes->count ? interval_s : 0;
	if (!snapshot_has_gpus(interval->now) || !processes->count)
		return;
	gpu_tally_begin(&tally, interval);
	for (size_t i = 0; i < processes->count; i++)
		gpu_tally_add(&tally, processes->items[i].process);

	const struct gpu_use use = gpu_tally_sum(&tally);
	usage->last = (struct gpu_load){
		use.busy, use.mem,
		gpu_allocation(snapshot_job(interval->now, processes->items[0].process), use.held)
	};
	usage->last.busy.number /= 100;
	usage->allocated = MAX(usage->allocated, usage->last.allocated.number);
	usage->mem_peak = MAX(usage->mem_peak, use.mem.number);
	usage->busy_s += usage->last.busy.number * interval_s;
	usage->measured_s += use.busy.status == STATUS_OK ? interval_s : 0;
	usage->sure_s += gpu_tally_is_whole(&tally) ? interval_s : 0;
	observe_holdings(usage, &tally);
}

struct gpu_verdict gpu_usage_judge(const struct gpu_usage *usage)
{
	const bool is_sure = usage->sure_s >= LEAST_COVERED * usage->elapsed_s;
	const enum status status = is_sure ? STATUS_OK : STATUS_PARTIAL;
	struct gpu_verdict verdict = {
		.is_relevant = usage->allocated > 0 || usage->count || usage->mem_peak > 0,
		.allocated = usage->allocated > 0 ? value_of(usage->allocated)
						  : value_missing(STATUS_NONE),
		.used.status = status,
		.busy = value_missing(STATUS_UNSUPPORTED),
		.mem_peak = { .number = usage->mem_peak, .status = status },
		.to_ask_for = is_sure ? value_of((double)usage->count)
				      : value_missing(STATUS_UNSUPPORTED),
	};

	for (size_t i = 0; i < usage->count; i++)
		verdict.used.number += usage->needed[i].has_worked;
	if (usage->busy_s > 0 || usage->measured_s > usage->elapsed_s / 2)
		verdict.busy =
			(struct value){ .number = usage->busy_s / MAX(usage->elapsed_s, 1e-9),
					.status = usage->measured_s >=
								  LEAST_COVERED * usage->elapsed_s
							  ? status
							  : STATUS_PARTIAL };
	/* Steps may have taken turns on more GPUs than any one of them was told of. */
	if (is_sure && (double)usage->count > usage->allocated && usage->allocated > 0)
		verdict.to_ask_for = value_missing(STATUS_UNSUPPORTED);
	return verdict;
}

void gpu_verdict_add(struct gpu_verdict *all, struct gpu_verdict node)
{
	if (!node.is_relevant)
		return;
	if (!all->is_relevant) {
		*all = node;
		return;
	}
	value_add_part(&all->allocated, node.allocated, false);
	value_add_part(&all->used, node.used, false);
	value_add_part(&all->busy, node.busy, false);
	all->mem_peak.number = MAX(all->mem_peak.number, node.mem_peak.number);
	all->mem_peak.status = status_worse(all->mem_peak.status, node.mem_peak.status);
	if (!value_is_known(node.to_ask_for) ||
	    (value_is_known(all->to_ask_for) && node.to_ask_for.number > all->to_ask_for.number))
		all->to_ask_for = node.to_ask_for;
}
