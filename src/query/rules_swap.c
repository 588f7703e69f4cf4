/* The rule about swapping. What merely lies in swap costs nothing: only traffic counts. */
#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "rates.h"
#include "rules.h"

/* Of a limit or of the node: from here on, that is why the kernel swaps. */
#define TIGHT 0.9

/* Bytes a second. */
static const struct bar process_swapping = { 256 * KIB, 64 * KIB }; /* in, on the node */
static const struct bar node_swapping = { 2 * MIB, 512 * KIB };	    /* in and out */
static const struct bar many_faults = { 20, 5 };		    /* major ones, a second */

/* The node's, in bytes a second. */
struct traffic {
	double in;
	double out;
};

static double system_rate(const struct frame *frame, enum system_field field)
{
	return system_growth(frame, field) /
	       seconds(MAX(frame->now->time_ns - frame->before->time_ns, 1));
}

static bool node_is_tight(const struct snapshot *now)
{
	const struct ceiling node = ceiling_of_node(now);

	return node.used >= TIGHT * node.limit;
}

static const char *advice_for_a_roomy_node(struct traffic traffic)
{
	if (traffic.out == 0)
		return "memory is available again, so this ends once the pages are back";
	return "the node has memory available: look at cgroups' limits, NUMA binding and "
	       "vm.swappiness";
}

/* The outermost limit that the process's cgroups fill, cache included; `limit` is 0 if none. */
static struct ceiling filled_limit(const struct inquiry *inquiry, const struct task *process)
{
	const struct snapshot *now = inquiry->frame->now;
	const struct holders holders = holders_of(now, process);

	for (size_t i = holders.count; i-- > 0;) {
		const struct tenancy *tenancy =
			tenancy_of(&inquiry->tenancies, now, holders.items[i]);
		const struct ceiling ceiling =
			tenancy ? ceiling_of_holder(tenancy) : (struct ceiling){ .limit = 0 };

		if (ceiling.limit > 0 &&
		    (double)holders.items[i]->fields[ALLOC_MEM_CHARGED] >= TIGHT * ceiling.limit)
			return ceiling;
	}
	return (struct ceiling){ .limit = 0 };
}

static void report_process(struct inquiry *inquiry, const struct task *process, double faults,
			   struct traffic traffic)
{
	const struct concern concern = concern_of(process);
	const struct ceiling filled = filled_limit(inquiry, process);
	const double swapped = task_gauge(process, FIELD_SWAP).number;
	const char *advice = node_is_tight(inquiry->frame->now)
				     ? "the node is short of memory: run less on it"
				     : advice_for_a_roomy_node(traffic);
	char place[128] = "";

	if (filled.limit > 0) {
		string_printf(place, sizeof place, ", at %s",
			      name_of_ceiling(filled, concern).text);
		advice = "raise that limit, or use less";
	}

	struct suspicion *suspicion = inquiry_report(
		inquiry, concern, advice, "has %s in swap and waits for %s pages a second%s",
		bytes(swapped).text, units_count(faults).text, place);
	suspicion_set(suspicion, NUMBER_SWAP, swapped);
	suspicion_set(suspicion, NUMBER_MAJOR_FAULTS, faults);
	if (filled.limit > 0)
		suspicion_set(suspicion, NUMBER_MEM_LIMIT, filled.limit);
}

static bool report_if_swapping(struct inquiry *inquiry, const struct member *member,
			       struct traffic traffic)
{
	const struct concern concern = concern_of(member->task);
	const double faults = task_rate(inquiry->frame, member, FIELD_MAJOR_FAULTS).number;

	if (faults < inquiry_bar(inquiry, concern, many_faults) ||
	    traffic.in < inquiry_bar(inquiry, concern, process_swapping))
		return false;
	inquiry_want(inquiry, member->task, ORIGIN(FROM_STATUS));
	if (task_gauge(member->task, FIELD_SWAP).number < MIB)
		return false;
	report_process(inquiry, member->task, faults, traffic);
	return true;
}

static void report_node(struct inquiry *inquiry, struct traffic traffic)
{
	const struct shortage shortage =
		node_is_tight(inquiry->frame->now)
			? shortage_of_node(inquiry)
			: (struct shortage){ .advice = advice_for_a_roomy_node(traffic) };
	struct suspicion *suspicion =
		inquiry_report(inquiry, (struct concern){ shortage.process, GROUP_OF_NODE, NULL },
			       shortage.advice, "swaps %s/s in and %s/s out%s",
			       bytes(traffic.in).text, bytes(traffic.out).text, shortage.fact);

	suspicion_set(suspicion, NUMBER_SWAP_IN, traffic.in);
	suspicion_set(suspicion, NUMBER_SWAP_OUT, traffic.out);
	shortage_set_numbers(&shortage, suspicion);
}

void rule_swapping(struct inquiry *inquiry)
{
	const struct concern node = { .group = GROUP_OF_NODE };
	const struct traffic traffic = { system_rate(inquiry->frame, SYSTEM_SWAPPED_IN),
					 system_rate(inquiry->frame, SYSTEM_SWAPPED_OUT) };
	bool is_explained = false;

	for (size_t i = 0; traffic.in > 0 && i < inquiry->active.count; i++)
		is_explained |= report_if_swapping(inquiry, &inquiry->active.items[i], traffic);
	if (!is_explained && traffic.in + traffic.out >= inquiry_bar(inquiry, node, node_swapping))
		report_node(inquiry, traffic);
}
