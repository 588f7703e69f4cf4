#include "frame_summary.h"

#include <math.h>

#include "proctop/model/ended.h"

static uint8_t percent(double part, double whole)
{
	return whole > 0 ? (uint8_t)lround(CLAMP(100 * part / whole, 0, 100))
			 : FRAME_SUMMARY_UNKNOWN;
}

static uint8_t cpu_percent(const struct entity_list *before, const struct entity_list *now)
{
	double busy = 0;
	double all = 0;

	for (size_t i = 0; now && i < now->all.count; i++) {
		const struct entity *cpu = &now->all.items[i];
		const struct entity *old = entity_list_find(before, cpu, i);

		for (unsigned state = 0; old && state < CPU_TIME_COUNT; state++) {
			const uint64_t from = MIN(old->fields[state], cpu->fields[state]);
			const double ticks = (double)(cpu->fields[state] - from);

			all += ticks;
			if (state != CPU_IDLE && state != CPU_IOWAIT && state != CPU_STEAL)
				busy += ticks;
		}
	}
	return percent(busy, all);
}

static uint8_t memory_percent(struct value total, struct value available)
{
	if (!value_is_known(total) || !value_is_known(available))
		return FRAME_SUMMARY_UNKNOWN;
	return percent(total.number - available.number, total.number);
}

struct frame_summary frame_summary_of(const struct snapshot *before, const struct snapshot *now,
				      int findings)
{
	return (struct frame_summary){
		cpu_percent(before ? before->lists[LIST_CPUS] : NULL, now->lists[LIST_CPUS]),
		memory_percent(now->system[SYSTEM_MEM_TOTAL], now->system[SYSTEM_MEM_AVAILABLE]),
		findings < 0 ? FRAME_SUMMARY_UNKNOWN
			     : (uint8_t)MIN(findings, FRAME_SUMMARY_UNKNOWN - 1),
		snapshot_closes_job(now),
	};
}
