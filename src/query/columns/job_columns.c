/* The columns of jobs. A figure belongs to a job, a step or a cgroup, and counts once for each. */
#include <search.h>
#include <string.h>

#include "columns.h"
#include "proctop/derive/job_figures.h"
#include "proctop/derive/trends.h"
#include "proctop/model/job.h"
#include "proctop/model/memory_limit.h"
#include "sum.h"

/* The arguments of COLUMN_OF_JOB, beyond those of enum alloc_field. */
enum {
	DERIVED_PROGRAM = ALLOC_FIELD_COUNT,
	DERIVED_PSS_PEAK,
	DERIVED_CPU_USE,
	DERIVED_MEM_USE,
	DERIVED_HUGETLB,
	DERIVED_PSS_WITH_HUGETLB,
};

/* A stray has no job. People read "stray" here; scripts get it from job_kind. */
MEASURE(job_text)
{
	const struct task *process = member->process;
	const enum status status = process->status[FROM_JOB];

	if (!status_is_known(status))
		return value_missing(status);
	if (process->texts[argument])
		return (struct value){ .text = process->texts[argument]->chars };
	return (struct value){ .status = STATUS_NONE,
			       .text = argument == TEXT_JOB && task_job_kind(process) == JOB_STRAY
					       ? job_kind_name(JOB_STRAY)
					       : NULL };
}

MEASURE(kind)
{
	const enum status status = member->process->status[FROM_JOB];

	if (task_job_kind(member->process) == JOB_NONE)
		return value_missing(status_is_known(status) ? STATUS_NONE : status);
	return (struct value){ .text = job_kind_name(task_job_kind(member->process)) };
}

static struct value program(const struct row *row)
{
	const struct task *busiest = row->kind == ROW_TOTAL ? NULL : row_busiest(row);

	if (!busiest || !busiest->texts[TEXT_NAME])
		return value_missing(STATUS_NONE);
	return (struct value){ .text = busiest->texts[TEXT_NAME]->chars };
}

static bool is_grouped_by(const struct row *row, const char *column)
{
	return row->kind == ROW_GROUP && strcmp(row->label_column->name, column) == 0;
}

/* One task, or one step, has the figures of its step; any other group has those of whole jobs. */
static bool is_within_step(const struct row *row)
{
	return (row_task(row) && row->member_count == 1) || is_grouped_by(row, "step");
}

static bool has_less_quota(const struct entity *entity, const struct entity *other)
{
	return entity_has(entity, ALLOC_QUOTA) &&
	       (!other || entity->fields[ALLOC_QUOTA] < other->fields[ALLOC_QUOTA]);
}

static const struct entity *tightest_cgroup(const struct snapshot *now, const struct task *process,
					    enum alloc_field field)
{
	const bool is_of_cpu = field < ALLOC_MEM_LIMIT || field == ALLOC_PRESSURE_CPU;
	const struct entity *best = NULL;
	size_t cursor = 0;

	for (const struct entity *next; (next = snapshot_next_limit(now, process, &cursor));)
		if (is_of_cpu ? has_less_quota(next, best) : entity_memory_binds_before(next, best))
			best = next;
	return best;
}

/* A job with no lesser limit of its own has that of a cgroup above it, shared with all in there. */
static const struct entity *owner_of_memory_limit(const struct snapshot *now,
						  const struct task *process,
						  const struct entity *own)
{
	const double own_bytes = own ? entity_memory_limit(own).bytes : 0;
	const struct entity *best = NULL;
	size_t cursor = 0;

	for (const struct entity *next; own && (next = snapshot_next_limit(now, process, &cursor));)
		if ((own_bytes <= 0 || entity_memory_limit(next).bytes <= own_bytes) &&
		    entity_memory_binds_before(next, best))
			best = next;
	return best ? best : own;
}

static bool has_own_figure(const struct entity *step, enum alloc_field field)
{
	if (field == ALLOC_MEM_LIMIT)
		return entity_memory_limit(step).bytes > 0;
	return entity_has(step, field) || (field != ALLOC_CPUS && field != ALLOC_MEM_HIGH);
}

static const struct entity *allocation_of(const struct snapshot *now, const struct row *row,
					  const struct task *process, enum alloc_field field)
{
	const struct entity *own = is_within_step(row) ? snapshot_step(now, process) : NULL;

	if (!process->texts[TEXT_JOB])
		return row_task(row) || is_grouped_by(row, "cgroup")
			       ? tightest_cgroup(now, process, field)
			       : NULL;
	if (!own || !has_own_figure(own, field))
		own = snapshot_job(now, process);
	return field == ALLOC_MEM_LIMIT ? owner_of_memory_limit(now, process, own) : own;
}

/* The figures of a row's allocations, as they add up. */
struct allocation_sums {
	const struct column *column;
	const struct entity *first; /* most rows have no other */
	void *seen;		    /* the others, for tsearch() */
	struct sum sum;
};

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE((uintptr_t)left, (uintptr_t)right);
}

static void keep_allocation(void *allocation)
{
	(void)allocation;
}

static bool is_unseen(struct allocation_sums *sums, const struct entity *allocation)
{
	if (!sums->first) {
		sums->first = allocation;
		return true;
	}
	if (sums->first == allocation || tfind(allocation, &sums->seen, compare_addresses))
		return false;
	if (tsearch(allocation, &sums->seen, compare_addresses))
		return true;
	sums->sum.missing = STATUS_PENDING;
	return false;
}

static void add(struct allocation_sums *sums, struct value value)
{
	sum_add_value(&sums->sum, sums->column, value);
}

static void add_allocation(struct allocation_sums *sums, const struct interval *interval,
			   const struct row *row, const struct task *process)
{
	const enum alloc_field field = (enum alloc_field)sums->column->part.argument;
	const struct entity *allocation = allocation_of(interval->now, row, process, field);

	if (!status_is_known(process->status[FROM_JOB]) ||
	    (!allocation && process->texts[TEXT_JOB]))
		add(sums, value_missing(STATUS_PENDING));
	else if (allocation && is_unseen(sums, allocation))
		add(sums, allocation_figure(interval, allocation, field));
	if (field != ALLOC_THROTTLED_PERIODS)
		return;

	/* A quota on one container throttles that, and not its pod. */
	const struct entity *step = snapshot_step(interval->now, process);
	if (step && entity_has(step, ALLOC_QUOTA) && is_unseen(sums, step))
		add(sums, allocation_figure(interval, step, field));
}

static void add_limited_use(struct allocation_sums *sums, const struct interval *interval,
			    const struct row *row, const struct task *process)
{
	const struct entity *allocation =
		allocation_of(interval->now, row, process, ALLOC_MEM_LIMIT);

	if (allocation && is_unseen(sums, allocation))
		add(sums, allocation_limited_use(interval, allocation));
}

static void add_peak(struct allocation_sums *sums, const struct interval *interval,
		     const struct row *row, const struct task *process)
{
	const struct entity *allocation =
		process->texts[TEXT_JOB]
			? allocation_of(interval->now, row, process, ALLOC_MEM_PEAK)
			: NULL;

	if (allocation && is_unseen(sums, allocation))
		add(sums, job_peaks_get(&interval->trends->peaks, process,
					allocation->kind == ENTITY_STEP));
}

static struct value add_up(const struct column *column, const struct interval *interval,
			   const struct row *row,
			   void (*add_one)(struct allocation_sums *, const struct interval *,
					   const struct row *, const struct task *))
{
	struct allocation_sums sums = { .column = column };

	for (size_t i = 0; i < row->member_count; i = row_next_distinct(row, i))
		add_one(&sums, member_interval(interval, &row->members[i]), row,
			row->members[i].process);
	tdestroy(sums.seen, keep_allocation);

	const struct sum sum = sums.sum;
	if (!sum.known)
		return value_missing(sum.missing ? sum.missing : STATUS_NONE);

	const bool is_partial = (sum.missing && sum.missing != STATUS_NONE) ||
				(interval->lacks_hosts && !row_task(row));
	return (struct value){ .number = sum.part,
			       .status = is_partial ? STATUS_PARTIAL : sum.worst_known };
}

static struct value of_tasks(const char *name, const struct interval *interval,
			     const struct row *row)
{
	const struct column_table table = task_columns();
	size_t i = 0;

	while (strcmp(table.columns[i].name, name) != 0)
		i++;
	return column_value(&table.columns[i], interval, row);
}

static struct value allocation_total(enum alloc_field field, const struct interval *interval,
				     const struct row *row)
{
	return add_up(&(struct column){ .total = TOTAL_SUM, .part.argument = (int)field }, interval,
		      row, add_allocation);
}

/* Among jobs without a limit, the share of those that have one would mean nothing. */
static struct value share(const struct row *row, struct value used, struct value limit,
			  double scale)
{
	if (row->kind == ROW_TOTAL || (value_is_known(limit) && limit.number <= 0))
		return value_missing(STATUS_NONE);
	if (!value_is_known(used) || !value_is_known(limit))
		return value_plus(used, limit);
	return (struct value){ .number = used.number / limit.number * scale,
			       .status = status_worse(used.status, limit.status) };
}

static struct value cpu_use(const struct interval *interval, const struct row *row)
{
	return share(row, of_tasks("cpu_with_children", interval, row),
		     allocation_total(ALLOC_CPUS, interval, row), 1);
}

static struct value mem_use(const struct interval *interval, const struct row *row)
{
	const struct value used =
		add_up(&(struct column){ .total = TOTAL_SUM }, interval, row, add_limited_use);

	return share(row, value_is_known(used) ? used : of_tasks("pss", interval, row),
		     allocation_total(ALLOC_MEM_LIMIT, interval, row), 100);
}

struct value job_column_value(const struct column *column, const struct interval *interval,
			      const struct row *row)
{
	if (column->proc_files & PROC_FILE(FROM_GPUS))
		return gpu_column_value(column, interval, row);
	switch (column->part.argument) {
	case DERIVED_PROGRAM:
		return program(row);
	case DERIVED_PSS_PEAK:
		return add_up(column, interval, row, add_peak);
	case DERIVED_CPU_USE:
		return cpu_use(interval, row);
	case DERIVED_MEM_USE:
		return mem_use(interval, row);
	case DERIVED_HUGETLB:
		return hugetlb_of_row(interval, row);
	case DERIVED_PSS_WITH_HUGETLB:
		return hugetlb_added_to(of_tasks("pss", interval, row), interval, row);
	default:
		return add_up(column, interval, row, add_allocation);
	}
}

#define JOB (PROC_FILE(FROM_JOB) | PROC_FILE(FROM_JOB_DETAILS))
#define HUGETLB (PROC_FILE(FROM_STATUS) | PROC_FILE(FROM_SMAPS))
#define NAMING (COLUMN_OF_PROCESS | COLUMN_NAMES_JOB)

#define OF_JOB(name, title, unit, width, total, field, text)                          \
	{                                                                             \
		name, title, unit, width, total, COLUMN_OF_JOB, JOB, { NULL, field }, \
			.help = (text)                                                \
	}

/* clang-format off */
static const struct column columns[] = {
	{ "job", "JOB", UNIT_TEXT, 5, TOTAL_SAME, NAMING, PROC_FILE(FROM_JOB), { job_text, TEXT_JOB },
	  .help = "Job, pod or container, as its scheduler prints it" },
	{ "job_kind", "KIND", UNIT_TEXT, 5, TOTAL_SAME, COLUMN_OF_PROCESS, JOB, { kind, 0 },
	  .help = "slurm, pbs, kubernetes and so on; stray for a user's process outside jobs" },
	{ "step", "STEP", UNIT_TEXT, 5, TOTAL_SAME, NAMING, JOB, { job_text, TEXT_STEP },
	  .help = "Step of a Slurm job, or container of a pod" },
	{ "program", "PROGRAM", UNIT_TEXT, 7, TOTAL_MAX, COLUMN_OF_JOB, 0,
	  { NULL, DERIVED_PROGRAM },
	  .help = "Name of the row's process with the most CPU time" },

	OF_JOB("cpu_alloc", "CPUS", UNIT_COUNT, 4, TOTAL_SUM, ALLOC_CPUS,
	       "CPUs allocated on this node: the lesser of the CPU set and the quota"),
	{ "cpu_use", "USED", UNIT_SHARE, 6, TOTAL_MAX, COLUMN_OF_JOB, JOB,
	  { NULL, DERIVED_CPU_USE },
	  .help = "cpu_with_children, in per cent of cpu_alloc" },
	OF_JOB("cpu_throttled", "THROT%", UNIT_PERCENT, 6, TOTAL_MAX, ALLOC_THROTTLED_PERIODS,
	       "Share of the quota's periods in which it was stopped"),
	OF_JOB("mem_charged", "CHARGED", UNIT_MEMORY, 6, TOTAL_SUM, ALLOC_MEM_CHARGED,
	       "Memory charged to the cgroup, without mem_cache"),
	OF_JOB("mem_cache", "CACHE", UNIT_MEMORY, 5, TOTAL_SUM, ALLOC_MEM_CACHE,
	       "Page cache, dentries and inodes of the cgroup that the kernel can reclaim"),
	OF_JOB("mem_limit", "LIMIT", UNIT_MEMORY, 5, TOTAL_SUM, ALLOC_MEM_LIMIT,
	       "The memory limit that binds on this node: its own, or one above it"),
	OF_JOB("mem_high", "HIGH", UNIT_MEMORY, 5, TOTAL_SUM, ALLOC_MEM_HIGH,
	       "The cgroup's memory.high, above which the kernel throttles it"),
	{ "mem_use", "FULL", UNIT_SHARE, 6, TOTAL_MAX, COLUMN_OF_JOB, JOB | PROC_FILE(FROM_SMAPS),
	  { NULL, DERIVED_MEM_USE },
	  .help = "What counts against mem_limit, or else pss, in per cent of it" },
	{ "pss_peak", "PEAK", UNIT_MEMORY, 5, TOTAL_SUM, COLUMN_OF_JOB,
	  JOB | PROC_FILE(FROM_SMAPS) | PROC_FILE(FROM_STATM), { NULL, DERIVED_PSS_PEAK },
	  .help = "Largest summed pss of the job or step that proctop has seen" },
	OF_JOB("mem_peak", "MAXCHG", UNIT_MEMORY, 6, TOTAL_SUM, ALLOC_MEM_PEAK,
	       "Largest charge since the cgroup was made, page cache included"),
	OF_JOB("oom_kills", "OOM", UNIT_INTEGER, 3, TOTAL_SUM, ALLOC_OOM_KILLS,
	       "Processes of the cgroup that were killed for lack of memory"),
	OF_JOB("pressure_cpu", "P-CPU", UNIT_PERCENT, 5, TOTAL_MAX, ALLOC_PRESSURE_CPU,
	       "Share of the last 10 s in which a task of the cgroup waited for a CPU"),
	OF_JOB("pressure_memory", "P-MEM", UNIT_PERCENT, 5, TOTAL_MAX, ALLOC_PRESSURE_MEMORY,
	       "The same for memory"),
	OF_JOB("pressure_io", "P-IO", UNIT_PERCENT, 5, TOTAL_MAX, ALLOC_PRESSURE_IO,
	       "The same for I/O"),

	{ "hugetlb", "HUGETLB", UNIT_MEMORY, 6, TOTAL_SUM, COLUMN_OF_JOB, HUGETLB,
	  { NULL, DERIVED_HUGETLB },
	  .help = "Huge pages from the pool, which are in neither rss nor pss" },
	{ "pss_with_hugetlb", "PSS+HUGE", UNIT_MEMORY, 6, TOTAL_SUM, COLUMN_OF_JOB, HUGETLB,
	  { NULL, DERIVED_PSS_WITH_HUGETLB },
	  .help = "pss plus hugetlb: the Memory view's order while huge pages are in use" },
};
/* clang-format on */

struct column_table job_columns(void)
{
	return (struct column_table){ columns, ARRAY_SIZE(columns) };
}
