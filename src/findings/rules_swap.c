/* The rule about swapping. What merely lies in swap costs nothing: only traffic counts. */
#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/derive/rates.h"
#include "rules.h"

/* Of a limit or of the node: from here on, that is why the kernel swaps. */
#define TIGHT 0.9

/* Bytes a second. */
static const struct hysteresis process_swapping = { 256 * KIB, 64 * KIB }; /* in, on the node */
static const struct hysteresis host_swapping = { 2 * MIB, 512 * KIB };	   /* in and out */
static const struct hysteresis many_faults = { 20, 5 }; /* major ones, a second */

/* The node's, in bytes a second. */
struct traffic {
	double in;
	double out;
};

static double system_rate(const struct interval *interval, enum system_field field)
{
	return system_growth(interval, field) /
	       seconds(MAX(interval->now->time_ns - interval->before->time_ns, 1));
}

static bool host_is_tight(const struct snapshot *now)
{
	const struct mem_limit host = mem_limit_of_host(now);

	return host.used >= TIGHT * host.limit;
}

static const char *advice_for_a_roomy_host(struct traffic traffic)
{
	if (traffic.out == 0)
		return "memory is available again, so this ends once the pages are back";
	return "the node has memory available: look at cgroups' limits, NUMA binding and "
	       "vm.swappiness";
}

/* The outermost limit that the process's cgroups fill, cache included; `limit` is 0 if none. */
static struct mem_limit filled_limit(const struct rule_context *context, const struct task *process)
{
	const struct snapshot *now = context->interval->now;
	const struct allocations allocations = allocations_of(now, process);

	for (size_t i = allocations.count; i-- > 0;) {
		const struct cgroup_totals *totals =
			cgroup_totals_of(&context->totals_list, now, allocations.items[i]);
		const struct mem_limit mem_limit =
			totals ? mem_limit_of_allocation(totals) : (struct mem_limit){ .limit = 0 };

		if (mem_limit.limit > 0 &&
		    (double)allocations.items[i]->fields[ALLOC_MEM_CHARGED] >=
			    TIGHT * mem_limit.limit)
			return mem_limit;
	}
	return (struct mem_limit){ .limit = 0 };
}

static void report_process(struct rule_context *context, const struct task *process, double faults,
			   struct traffic traffic)
{
	const struct finding_subject subject = subject_of(process);
	const struct mem_limit filled = filled_limit(context, process);
	const double swapped = task_gauge(process, FIELD_SWAP).number;
	const char *advice = host_is_tight(context->interval->now)
				     ? "the node is short of memory: run less on it"
				     : advice_for_a_roomy_host(traffic);
	char place[128] = "";

	if (filled.limit > 0) {
		string_printf(place, sizeof place, ", at %s",
			      name_of_mem_limit(filled, subject).text);
		advice = "raise that limit, or use less";
	}

	struct pending_finding *pending = rule_context_report(
		context, subject, advice, "has %s in swap and waits for %s pages a second%s",
		bytes(swapped).text, units_count(faults).text, place);
	pending_finding_set(pending, NUMBER_SWAP, swapped);
	pending_finding_set(pending, NUMBER_MAJOR_FAULTS, faults);
	if (filled.limit > 0)
		pending_finding_set(pending, NUMBER_MEM_LIMIT, filled.limit);
}

static bool report_if_swapping(struct rule_context *context, const struct member *member,
			       struct traffic traffic)
{
	const struct finding_subject subject = subject_of(member->task);
	const double faults = task_rate(context->interval, member, FIELD_MAJOR_FAULTS).number;

	if (faults < rule_context_threshold(context, subject, many_faults) ||
	    traffic.in < rule_context_threshold(context, subject, process_swapping))
		return false;
	rule_context_want(context, member->task, PROC_FILE(FROM_STATUS));
	if (task_gauge(member->task, FIELD_SWAP).number < MIB)
		return false;
	report_process(context, member->task, faults, traffic);
	return true;
}

static void report_host(struct rule_context *context, struct traffic traffic)
{
	const struct shortage shortage =
		host_is_tight(context->interval->now)
			? shortage_of_host(context)
			: (struct shortage){ .advice = advice_for_a_roomy_host(traffic) };
	struct pending_finding *pending = rule_context_report(
		context, (struct finding_subject){ shortage.process, GROUP_OF_HOST, NULL },
		shortage.advice, "swaps %s/s in and %s/s out%s", bytes(traffic.in).text,
		bytes(traffic.out).text, shortage.fact);

	pending_finding_set(pending, NUMBER_SWAP_IN, traffic.in);
	pending_finding_set(pending, NUMBER_SWAP_OUT, traffic.out);
	shortage_set_numbers(&shortage, pending);
}

void rule_swapping(struct rule_context *context)
{
	const struct finding_subject host = { .group = GROUP_OF_HOST };
	const struct traffic traffic = { system_rate(context->interval, SYSTEM_SWAPPED_IN),
					 system_rate(context->interval, SYSTEM_SWAPPED_OUT) };
	bool is_explained = false;

	for (size_t i = 0; traffic.in > 0 && i < context->active.count; i++)
		is_explained |= report_if_swapping(context, &context->active.items[i], traffic);
	if (!is_explained &&
	    traffic.in + traffic.out >= rule_context_threshold(context, host, host_swapping))
		report_host(context, traffic);
}
