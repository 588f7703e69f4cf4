/* A node that runs out of memory, and what holds that memory. */
#include "proctop/base/buffer.h"
#include "rules.h"

/* A process whose unused address space is less than this part of the huge pages maps few of them.
 */
#define LEAST_HUGETLB_SHARE (1.0 / 256)

static const struct bar nearly_full = { 95, 92 }; /* per cent */

/* Only `status` tells of huge pages, so it is read for those that could have many. */
static const struct task *largest_in_hugetlb(struct inquiry *inquiry, double in_use)
{
	const struct task *largest = NULL;

	for (size_t i = 0; i < inquiry->processes->count; i++) {
		const struct task *process = inquiry->processes->items[i].task;

		if ((double)process->fields[FIELD_VSIZE] - (double)process->fields[FIELD_RSS] <
		    LEAST_HUGETLB_SHARE * in_use)
			continue;
		inquiry_want(inquiry, process, ORIGIN(FROM_STATUS));
		if (task_field(process, FIELD_HUGETLB) >
		    (largest ? task_field(largest, FIELD_HUGETLB) : 0))
			largest = process;
	}
	return largest;
}

/* Pages that a process gives back go to the pool, and not to the node. */
static void blame_hugetlb(struct inquiry *inquiry, struct shortage *shortage)
{
	const double unused = inquiry->frame->now->system[SYSTEM_HUGETLB_FREE].number;

	if (unused >= shortage->bytes / 4) {
		string_append(shortage->fact, sizeof shortage->fact, ", of which %s is unused",
			      bytes(unused).text);
		shortage->advice = "shrink the pool by that much (vm.nr_hugepages)";
		shortage->hugetlb_free = unused;
		return;
	}
	shortage->process = largest_in_hugetlb(inquiry, shortage->bytes - unused);
	if (shortage->process)
		string_append(shortage->fact, sizeof shortage->fact, ", the most by %s",
			      name_of_process(shortage->process).text);
}

/* Summed RSS counts shared pages many times, so processes are sure to hold no more than this. */
static struct shortage shortage_by_processes(const struct inquiry *inquiry)
{
	struct shortage shortage = { .advice = "end or limit the largest processes",
				     .number = NUMBER_RSS };
	int64_t largest = LARGE_RSS - 1;

	for (size_t i = 0; i < inquiry->processes->count; i++) {
		const struct task *process = inquiry->processes->items[i].task;

		shortage.bytes += (double)process->fields[FIELD_RSS];
		if (process->fields[FIELD_RSS] > largest) {
			largest = process->fields[FIELD_RSS];
			shortage.process = process;
		}
	}
	return shortage;
}

/* Memory that ending a process does not give back. */
static const struct pool {
	enum system_field field;
	enum finding_number number;
	const char *name;
	const char *advice;
} pools[] = {
	{ SYSTEM_HUGETLB_TOTAL, NUMBER_HUGETLB, "huge pages",
	  "other programs cannot use those: run less beside them, or use and reserve fewer" },
	{ SYSTEM_MEM_SHMEM, NUMBER_SHMEM, "tmpfs or shared memory",
	  "look for files in /dev/shm and other tmpfs mounts, and at ipcs -m" },
	{ SYSTEM_MEM_KERNEL, NUMBER_MEM_KERNEL, "the kernel's own tables",
	  "see slabtop, and PageTables in /proc/meminfo" },
};

struct shortage shortage_of_node(struct inquiry *inquiry)
{
	const struct snapshot *now = inquiry->frame->now;
	const struct pool *largest = pools;
	double rest = ceiling_of_node(now).used;

	for (const struct pool *pool = pools; pool < pools + ARRAY_SIZE(pools); pool++) {
		rest -= now->system[pool->field].number;
		if (now->system[pool->field].number > now->system[largest->field].number)
			largest = pool;
	}
	if (now->system[largest->field].number > rest) {
		struct shortage shortage = { .advice = largest->advice,
					     .number = largest->number,
					     .bytes = now->system[largest->field].number };

		string_printf(shortage.fact, sizeof shortage.fact, ", with %s in %s",
			      bytes(shortage.bytes).text, largest->name);
		if (largest->field == SYSTEM_HUGETLB_TOTAL)
			blame_hugetlb(inquiry, &shortage);
		return shortage;
	}

	struct shortage shortage = shortage_by_processes(inquiry);
	if (shortage.bytes >= rest / 2)
		return shortage;
	shortage.process = NULL;
	string_printf(shortage.fact, sizeof shortage.fact,
		      ", though the processes in sight hold only %s", bytes(shortage.bytes).text);
	shortage.advice =
		"the rest is with hidden processes, drivers or a hypervisor: see /proc/meminfo";
	return shortage;
}

void shortage_set_numbers(const struct shortage *shortage, struct suspicion *suspicion)
{
	if (shortage->fact[0])
		suspicion_set(suspicion, shortage->number, shortage->bytes);
	if (shortage->hugetlb_free > 0)
		suspicion_set(suspicion, NUMBER_HUGETLB_FREE, shortage->hugetlb_free);
}

static void report_shortage(struct inquiry *inquiry, struct ceiling node)
{
	const struct shortage shortage = shortage_of_node(inquiry);
	const struct concern concern = { shortage.process, GROUP_OF_NODE, NULL };
	struct suspicion *suspicion = inquiry_report(
		inquiry, concern, shortage.advice, "only %s of %s of memory is still available%s",
		bytes(node.limit - node.used).text, bytes(node.limit).text, shortage.fact);

	suspicion_set(suspicion, NUMBER_MEM_USED, node.used);
	suspicion_set(suspicion, NUMBER_MEM_LIMIT, node.limit);
	suspicion_set(suspicion, NUMBER_MEM_USE, 100 * node.used / node.limit);
	suspicion_set(suspicion, NUMBER_MEM_AVAILABLE, node.limit - node.used);
	shortage_set_numbers(&shortage, suspicion);
}

static void report_commit(struct inquiry *inquiry, struct ceiling commit)
{
	struct suspicion *suspicion =
		inquiry_report(inquiry, (struct concern){ .group = GROUP_OF_NODE },
			       "allocations fail there even with memory free: run less, or raise "
			       "vm.overcommit_ratio",
			       "programs have reserved %s of its %s commit limit",
			       bytes(commit.used).text, bytes(commit.limit).text);

	suspicion_set(suspicion, NUMBER_COMMITTED, commit.used);
	suspicion_set(suspicion, NUMBER_COMMIT_LIMIT, commit.limit);
}

void examine_node_memory(struct inquiry *inquiry)
{
	const struct ceiling node = ceiling_of_node(inquiry->frame->now);
	const struct ceiling commit = ceiling_of_commit(inquiry->frame->now);
	const double share =
		inquiry_bar(inquiry, (struct concern){ .group = GROUP_OF_NODE }, nearly_full) / 100;

	if (node.limit > 0 && node.used >= share * node.limit)
		report_shortage(inquiry, node);
	else if (commit.limit > 0 && commit.used >= share * commit.limit)
		report_commit(inquiry, commit);
}
