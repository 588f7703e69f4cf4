/* A node that runs out of memory, and what holds that memory. */
#include "proctop/base/buffer.h"
#include "rules.h"

/* With less unused address space than this share of the huge pages, a process maps few. */
#define LEAST_HUGETLB_SHARE (1.0 / 256)

static const struct hysteresis nearly_full = { 95, 92 }; /* per cent */

/* Only `status` tells of huge pages, so it is read for those that could have many. */
static const struct task *largest_in_hugetlb(struct rule_context *context, double in_use)
{
	const struct task *largest = NULL;

	for (size_t i = 0; i < context->processes->count; i++) {
		const struct task *process = context->processes->items[i].task;

		if ((double)process->fields[FIELD_VSIZE] - (double)process->fields[FIELD_RSS] <
		    LEAST_HUGETLB_SHARE * in_use)
			continue;
		rule_context_want(context, process, PROC_FILE(FROM_STATUS));
		if (task_field(process, FIELD_HUGETLB) >
		    (largest ? task_field(largest, FIELD_HUGETLB) : 0))
			largest = process;
	}
	return largest;
}

/* Pages that a process gives back go to the pool, and not to the node. */
static void blame_hugetlb(struct rule_context *context, struct shortage *shortage)
{
	const double unused = context->interval->now->system[SYSTEM_HUGETLB_FREE].number;

	if (unused >= shortage->bytes / 4) {
		string_append(shortage->fact, sizeof shortage->fact, ", of which %s is unused",
			      bytes(unused).text);
		shortage->advice = "shrink the pool by that much (vm.nr_hugepages)";
		shortage->hugetlb_free = unused;
		return;
	}
	shortage->process = largest_in_hugetlb(context, shortage->bytes - unused);
	if (shortage->process)
		string_append(shortage->fact, sizeof shortage->fact, ", the most by %s",
			      name_of_process(shortage->process).text);
}

/* Summed RSS counts shared pages many times, so processes are sure to hold no more than this. */
static struct shortage shortage_by_processes(const struct rule_context *context)
{
	struct shortage shortage = { .advice = "end or limit the largest processes",
				     .number = NUMBER_RSS };
	int64_t largest = LARGE_RSS - 1;

	for (size_t i = 0; i < context->processes->count; i++) {
		const struct task *process = context->processes->items[i].task;

		shortage.bytes += (double)process->fields[FIELD_RSS];
		if (process->fields[FIELD_RSS] > largest) {
			largest = process->fields[FIELD_RSS];
			shortage.process = process;
		}
	}
	return shortage;
}

/* Memory that ending a process does not give back. */
static const struct memory_pool {
	enum system_field field;
	enum finding_number number;
	const char *name;
	const char *advice;
} pools[] = {
	{ SYSTEM_HUGETLB_TOTAL, NUMBER_HUGETLB, "huge pages",
	  "other programs cannot use huge pages: run fewer programs, or use and reserve fewer huge "
	  "pages" },
	{ SYSTEM_MEM_SHMEM, NUMBER_SHMEM, "tmpfs or shared memory",
	  "look for files in /dev/shm and other tmpfs mounts, and at ipcs -m" },
	{ SYSTEM_MEM_KERNEL, NUMBER_MEM_KERNEL, "the kernel's own tables",
	  "see slabtop, and PageTables in /proc/meminfo" },
};

struct shortage shortage_of_host(struct rule_context *context)
{
	const struct snapshot *now = context->interval->now;
	const struct memory_pool *largest = pools;
	double rest = mem_limit_of_host(now).used;

	for (const struct memory_pool *pool = pools; pool < pools + ARRAY_SIZE(pools); pool++) {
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
			blame_hugetlb(context, &shortage);
		return shortage;
	}

	struct shortage shortage = shortage_by_processes(context);
	if (shortage.bytes >= rest / 2)
		return shortage;
	shortage.process = NULL;
	string_printf(shortage.fact, sizeof shortage.fact,
		      ", though the visible processes hold only %s", bytes(shortage.bytes).text);
	shortage.advice =
		"the rest is with hidden processes, drivers or a hypervisor: see /proc/meminfo";
	return shortage;
}

void shortage_set_numbers(const struct shortage *shortage, struct pending_finding *pending)
{
	if (shortage->fact[0])
		pending_finding_set(pending, shortage->number, shortage->bytes);
	if (shortage->hugetlb_free > 0)
		pending_finding_set(pending, NUMBER_HUGETLB_FREE, shortage->hugetlb_free);
}

static void report_shortage(struct rule_context *context, struct mem_limit host)
{
	const struct shortage shortage = shortage_of_host(context);
	const struct finding_subject subject = { shortage.process, GROUP_OF_HOST, NULL };
	struct pending_finding *pending = rule_context_report(
		context, subject, shortage.advice, "only %s of %s of memory is still available%s",
		bytes(host.limit - host.used).text, bytes(host.limit).text, shortage.fact);

	pending_finding_set(pending, NUMBER_MEM_USED, host.used);
	pending_finding_set(pending, NUMBER_MEM_LIMIT, host.limit);
	pending_finding_set(pending, NUMBER_MEM_USE, 100 * host.used / host.limit);
	pending_finding_set(pending, NUMBER_MEM_AVAILABLE, host.limit - host.used);
	shortage_set_numbers(&shortage, pending);
}

static void report_commit(struct rule_context *context, struct mem_limit commit)
{
	struct pending_finding *pending = rule_context_report(
		context, (struct finding_subject){ .group = GROUP_OF_HOST },
		"allocations fail there even with memory free: run less, or raise "
		"vm.overcommit_ratio",
		"programs have reserved %s of its %s commit limit", bytes(commit.used).text,
		bytes(commit.limit).text);

	pending_finding_set(pending, NUMBER_COMMITTED, commit.used);
	pending_finding_set(pending, NUMBER_COMMIT_LIMIT, commit.limit);
}

void examine_host_memory(struct rule_context *context)
{
	const struct mem_limit host = mem_limit_of_host(context->interval->now);
	const struct mem_limit commit = mem_limit_of_commit(context->interval->now);
	const double share =
		rule_context_threshold(context, (struct finding_subject){ .group = GROUP_OF_HOST },
				       nearly_full) /
		100;

	if (host.limit > 0 && host.used >= share * host.limit)
		report_shortage(context, host);
	else if (commit.limit > 0 && commit.used >= share * commit.limit)
		report_commit(context, commit);
}
