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

/* A stray has no job; the word is for people, and machines get it from job_kind. */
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
	const struct task *busiest =
		row->kind == ROW_TOTAL ? NULL
				       : run_index_busiest(run_sums_index(row->run_sums), row);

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
	struct value sum;
	size_t known;
	enum status missing; /* STATUS_OK while nothing is */
};

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE((uintptr_t)left, (uintptr_t)right);
}

static void keep_allocation(void *allocation)
{
	(void)allocation;
}

static bool is_news(struct allocation_sums *allocation_sums, const struct entity *allocation)
{
	if (!allocation_sums->first) {
		allocation_sums->first = allocation;
		return true;
	}
	if (allocation_sums->first == allocation ||
	    tfind(allocation, &allocation_sums->seen, compare_addresses))
		return false;
	if (tsearch(allocation, &allocation_sums->seen, compare_addresses))
		return true;
	allocation_sums->missing = STATUS_PENDING;
	return false;
}

static void add(struct allocation_sums *allocation_sums, struct value value)
{
	struct value *sum = &allocation_sums->sum;

	if (!value_is_known(value)) {
		if (allocation_sums->missing == STATUS_OK ||
		    value.status < allocation_sums->missing)
			allocation_sums->missing = value.status;
		return;
	}
	sum->number = allocation_sums->column->total == TOTAL_MAX ? MAX(sum->number, value.number)
								  : sum->number + value.number;
	sum->status = status_worse(sum->status, value.status);
	allocation_sums->known++;
}

static void add_allocation(struct allocation_sums *allocation_sums, const struct interval *interval,
			   const struct row *row, const struct task *process)
{
	const enum alloc_field field = (enum alloc_field)allocation_sums->column->part.argument;
	const struct entity *allocation = allocation_of(interval->now, row, process, field);

	if (!status_is_known(process->status[FROM_JOB]) ||
	    (!allocation && process->texts[TEXT_JOB]))
		add(allocation_sums, value_missing(STATUS_PENDING));
	else if (allocation && is_news(allocation_sums, allocation))
		add(allocation_sums, allocation_figure(interval, allocation, field));
	if (field != ALLOC_THROTTLED_PERIODS)
		return;

	/* A quota on one container throttles that, and not its pod. */
	const struct entity *step = snapshot_step(interval->now, process);
	if (step && entity_has(step, ALLOC_QUOTA) && is_news(allocation_sums, step))
		add(allocation_sums, allocation_figure(interval, step, field));
}

static void add_limited_use(struct allocation_sums *allocation_sums,
			    const struct interval *interval, const struct row *row,
			    const struct task *process)
{
	const struct entity *allocation =
		allocation_of(interval->now, row, process, ALLOC_MEM_LIMIT);

	if (allocation && is_news(allocation_sums, allocation))
		add(allocation_sums, allocation_limited_use(interval, allocation));
}

static void add_peak(struct allocation_sums *allocation_sums, const struct interval *interval,
		     const struct row *row, const struct task *process)
{
	const struct entity *allocation =
		process->texts[TEXT_JOB]
			? allocation_of(interval->now, row, process, ALLOC_MEM_PEAK)
			: NULL;

	if (allocation && is_news(allocation_sums, allocation))
		add(allocation_sums, job_peaks_get(&interval->trends->peaks, process,
						   allocation->kind == ENTITY_STEP));
}

static struct value add_up(const struct column *column, const struct interval *interval,
			   const struct row *row,
			   void (*add_one)(struct allocation_sums *, const struct interval *,
					   const struct row *, const struct task *))
{
	const struct run_index *index = run_sums_index(row->run_sums);
	struct allocation_sums allocation_sums = { .column = column };

	for (size_t i = 0; i < row->member_count; i = run_index_next_distinct(index, row, i))
		add_one(&allocation_sums, member_interval(interval, &row->members[i]), row,
			row->members[i].process);
	tdestroy(allocation_sums.seen, keep_allocation);
	if (!allocation_sums.known)
		return value_missing(allocation_sums.missing ? allocation_sums.missing
							     : STATUS_NONE);
	if ((allocation_sums.missing && allocation_sums.missing != STATUS_NONE) ||
	    (interval->lacks_hosts && !row_task(row)))
		allocation_sums.sum.status = STATUS_PARTIAL;
	return allocation_sums.sum;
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

static struct value held(enum alloc_field field, const struct interval *interval,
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
		     held(ALLOC_CPUS, interval, row), 1);
}

static struct value mem_use(const struct interval *interval, const struct row *row)
{
	const struct value used =
		add_up(&(struct column){ .total = TOTAL_SUM }, interval, row, add_limited_use);

	return share(row, value_is_known(used) ? used : of_tasks("pss", interval, row),
		     held(ALLOC_MEM_LIMIT, interval, row), 100);
}

struct value job_column_value(const struct column *column, const struct interval *interval,
			      const struct row *row)
{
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

#define HELD(name, title, unit, width, total, field, text)                            \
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

	HELD("cpu_alloc", "CPUS", UNIT_COUNT, 4, TOTAL_SUM, ALLOC_CPUS,
	     "CPUs allocated on this node: the lesser of the CPU set and the quota"),
	{ "cpu_use", "USED", UNIT_SHARE, 6, TOTAL_MAX, COLUMN_OF_JOB, JOB,
	  { NULL, DERIVED_CPU_USE },
	  .help = "cpu_with_children, in per cent of cpu_alloc" },
	HELD("cpu_throttled", "THROT%", UNIT_PERCENT, 6, TOTAL_MAX, ALLOC_THROTTLED_PERIODS,
	     "Share of the quota's periods in which it was stopped"),
	HELD("mem_charged", "CHARGED", UNIT_MEMORY, 6, TOTAL_SUM, ALLOC_MEM_CHARGED,
	     "Memory charged to the cgroup, without mem_cache"),
	HELD("mem_cache", "CACHE", UNIT_MEMORY, 5, TOTAL_SUM, ALLOC_MEM_CACHE,
	     "Page cache, dentries and inodes of the cgroup that the kernel can reclaim"),
	HELD("mem_limit", "LIMIT", UNIT_MEMORY, 5, TOTAL_SUM, ALLOC_MEM_LIMIT,
	     "The memory limit that binds on this node: its own, or one above it"),
	HELD("mem_high", "HIGH", UNIT_MEMORY, 5, TOTAL_SUM, ALLOC_MEM_HIGH,
	     "The cgroup's memory.high, above which the kernel throttles it"),
	{ "mem_use", "FULL", UNIT_SHARE, 6, TOTAL_MAX, COLUMN_OF_JOB, JOB | PROC_FILE(FROM_SMAPS),
	  { NULL, DERIVED_MEM_USE },
	  .help = "What counts against mem_limit, or else pss, in per cent of it" },
	{ "pss_peak", "PEAK", UNIT_MEMORY, 5, TOTAL_SUM, COLUMN_OF_JOB,
	  JOB | PROC_FILE(FROM_SMAPS) | PROC_FILE(FROM_STATM), { NULL, DERIVED_PSS_PEAK },
	  .help = "Largest summed pss of the job or step that proctop has seen" },
	HELD("mem_peak", "MAXCHG", UNIT_MEMORY, 6, TOTAL_SUM, ALLOC_MEM_PEAK,
	     "Largest charge since the cgroup was made, page cache included"),
	HELD("oom_kills", "OOM", UNIT_INTEGER, 3, TOTAL_SUM, ALLOC_OOM_KILLS,
	     "Processes of the cgroup that were killed for lack of memory"),
	HELD("pressure_cpu", "P-CPU", UNIT_PERCENT, 5, TOTAL_MAX, ALLOC_PRESSURE_CPU,
	     "Share of the last 10 s in which a task of the cgroup waited for a CPU"),
	HELD("pressure_memory", "P-MEM", UNIT_PERCENT, 5, TOTAL_MAX, ALLOC_PRESSURE_MEMORY,
	     "The same for memory"),
	HELD("pressure_io", "P-IO", UNIT_PERCENT, 5, TOTAL_MAX, ALLOC_PRESSURE_IO,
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
