/* The columns of jobs. A figure belongs to a job, a step or a cgroup, and counts once for each. */
#include <search.h>
#include <string.h>

#include "columns.h"
#include "hugetlb.h"
#include "job_figures.h"
#include "proctop/model/job.h"
#include "proctop/model/memory_limit.h"
#include "proctop/query/jobs.h"
#include "sum.h"
#include "trends.h"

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

	UNUSED_ARGUMENTS;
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

	UNUSED_ARGUMENTS;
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

static bool has_less_quota(const struct item *item, const struct item *other)
{
	return item_has(item, ALLOC_QUOTA) &&
	       (!other || item->fields[ALLOC_QUOTA] < other->fields[ALLOC_QUOTA]);
}

static const struct item *tightest_cgroup(const struct snapshot *now, const struct task *process,
					  enum alloc_field field)
{
	const bool is_of_cpu = field < ALLOC_MEM_LIMIT || field == ALLOC_PRESSURE_CPU;
	const struct item *best = NULL;
	size_t cursor = 0;

	for (const struct item *next; (next = snapshot_next_limit(now, process, &cursor));)
		if (is_of_cpu ? has_less_quota(next, best) : item_memory_binds_before(next, best))
			best = next;
	return best;
}

/* A job with no lesser limit of its own has that of a cgroup above it, shared with all in there. */
static const struct item *owner_of_memory_limit(const struct snapshot *now,
						const struct task *process, const struct item *own)
{
	const double own_bytes = own ? item_memory_limit(own).bytes : 0;
	const struct item *best = NULL;
	size_t cursor = 0;

	for (const struct item *next; own && (next = snapshot_next_limit(now, process, &cursor));)
		if ((own_bytes <= 0 || item_memory_limit(next).bytes <= own_bytes) &&
		    item_memory_binds_before(next, best))
			best = next;
	return best ? best : own;
}

static bool has_own_figure(const struct item *step, enum alloc_field field)
{
	if (field == ALLOC_MEM_LIMIT)
		return item_memory_limit(step).bytes > 0;
	return item_has(step, field) || (field != ALLOC_CPUS && field != ALLOC_MEM_HIGH);
}

static const struct item *holder_of(const struct snapshot *now, const struct row *row,
				    const struct task *process, enum alloc_field field)
{
	const struct item *own = is_within_step(row) ? snapshot_step(now, process) : NULL;

	if (!process->texts[TEXT_JOB])
		return row_task(row) || is_grouped_by(row, "cgroup")
			       ? tightest_cgroup(now, process, field)
			       : NULL;
	if (!own || !has_own_figure(own, field))
		own = snapshot_job(now, process);
	return field == ALLOC_MEM_LIMIT ? owner_of_memory_limit(now, process, own) : own;
}

/* The figures of a row's holders, as they add up. */
struct holdings {
	const struct column *column;
	const struct item *first; /* most rows have no other */
	void *seen;		  /* the others, for tsearch() */
	struct value sum;
	size_t known;
	enum status missing; /* STATUS_OK while nothing is */
};

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE((uintptr_t)left, (uintptr_t)right);
}

static void keep_holder(void *holder)
{
	(void)holder;
}

static bool is_news(struct holdings *holdings, const struct item *holder)
{
	if (!holdings->first) {
		holdings->first = holder;
		return true;
	}
	if (holdings->first == holder || tfind(holder, &holdings->seen, compare_addresses))
		return false;
	if (tsearch(holder, &holdings->seen, compare_addresses))
		return true;
	holdings->missing = STATUS_PENDING;
	return false;
}

static void add(struct holdings *holdings, struct value value)
{
	struct value *sum = &holdings->sum;

	if (!value_is_known(value)) {
		if (holdings->missing == STATUS_OK || value.status < holdings->missing)
			holdings->missing = value.status;
		return;
	}
	sum->number = holdings->column->total == TOTAL_MAX ? MAX(sum->number, value.number)
							   : sum->number + value.number;
	sum->status = status_worse(sum->status, value.status);
	holdings->known++;
}

static void add_holder(struct holdings *holdings, const struct frame *frame, const struct row *row,
		       const struct task *process)
{
	const enum alloc_field field = (enum alloc_field)holdings->column->part.argument;
	const struct item *holder = holder_of(frame->now, row, process, field);

	if (!status_is_known(process->status[FROM_JOB]) || (!holder && process->texts[TEXT_JOB]))
		add(holdings, value_missing(STATUS_PENDING));
	else if (holder && is_news(holdings, holder))
		add(holdings, holder_figure(frame, holder, field));
	if (field != ALLOC_THROTTLED_PERIODS)
		return;

	/* A quota on one container throttles that, and not its pod. */
	const struct item *step = snapshot_step(frame->now, process);
	if (step && item_has(step, ALLOC_QUOTA) && is_news(holdings, step))
		add(holdings, holder_figure(frame, step, field));
}

static void add_limited_use(struct holdings *holdings, const struct frame *frame,
			    const struct row *row, const struct task *process)
{
	const struct item *holder = holder_of(frame->now, row, process, ALLOC_MEM_LIMIT);

	if (holder && is_news(holdings, holder))
		add(holdings, holder_limited_use(frame, holder));
}

static void add_peak(struct holdings *holdings, const struct frame *frame, const struct row *row,
		     const struct task *process)
{
	const struct item *holder = process->texts[TEXT_JOB]
					    ? holder_of(frame->now, row, process, ALLOC_MEM_PEAK)
					    : NULL;

	if (holder && is_news(holdings, holder))
		add(holdings,
		    job_peaks_get(&frame->trends->peaks, process, holder->kind == ITEM_STEP));
}

static struct value add_up(const struct column *column, const struct frame *frame,
			   const struct row *row,
			   void (*add_one)(struct holdings *, const struct frame *,
					   const struct row *, const struct task *))
{
	const struct run_index *index = run_sums_index(row->run_sums);
	struct holdings holdings = { .column = column };

	for (size_t i = 0; i < row->member_count; i = run_index_next_tenant(index, row, i))
		add_one(&holdings, member_frame(frame, &row->members[i]), row,
			row->members[i].process);
	tdestroy(holdings.seen, keep_holder);
	if (!holdings.known)
		return value_missing(holdings.missing ? holdings.missing : STATUS_NONE);
	if ((holdings.missing && holdings.missing != STATUS_NONE) ||
	    (frame->lacks_hosts && !row_task(row)))
		holdings.sum.status = STATUS_PARTIAL;
	return holdings.sum;
}

static struct value of_tasks(const char *name, const struct frame *frame, const struct row *row)
{
	const struct column_table table = task_columns();
	size_t i = 0;

	while (strcmp(table.columns[i].name, name) != 0)
		i++;
	return column_value(&table.columns[i], frame, row);
}

static struct value held(enum alloc_field field, const struct frame *frame, const struct row *row)
{
	return add_up(&(struct column){ .total = TOTAL_SUM, .part.argument = (int)field }, frame,
		      row, add_holder);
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

static struct value cpu_use(const struct frame *frame, const struct row *row)
{
	return share(row, of_tasks("cpu_with_children", frame, row), held(ALLOC_CPUS, frame, row),
		     1);
}

static struct value mem_use(const struct frame *frame, const struct row *row)
{
	const struct value used =
		add_up(&(struct column){ .total = TOTAL_SUM }, frame, row, add_limited_use);

	return share(row, value_is_known(used) ? used : of_tasks("pss", frame, row),
		     held(ALLOC_MEM_LIMIT, frame, row), 100);
}

struct value job_column_value(const struct column *column, const struct frame *frame,
			      const struct row *row)
{
	switch (column->part.argument) {
	case DERIVED_PROGRAM:
		return program(row);
	case DERIVED_PSS_PEAK:
		return add_up(column, frame, row, add_peak);
	case DERIVED_CPU_USE:
		return cpu_use(frame, row);
	case DERIVED_MEM_USE:
		return mem_use(frame, row);
	case DERIVED_HUGETLB:
		return hugetlb_of_row(frame, row);
	case DERIVED_PSS_WITH_HUGETLB:
		return hugetlb_added_to(of_tasks("pss", frame, row), frame, row);
	default:
		return add_up(column, frame, row, add_holder);
	}
}

#define JOB (ORIGIN(FROM_JOB) | ORIGIN(FROM_JOB_DETAILS))
#define HUGETLB (ORIGIN(FROM_STATUS) | ORIGIN(FROM_SMAPS))
#define NAMING (COLUMN_OF_PROCESS | COLUMN_NAMES_JOB)

#define HELD(name, title, unit, width, total, field, text)                            \
	{                                                                             \
		name, title, unit, width, total, COLUMN_OF_JOB, JOB, { NULL, field }, \
			.help = (text)                                                \
	}

/* clang-format off */
static const struct column columns[] = {
	{ "job", "JOB", UNIT_TEXT, 5, TOTAL_SAME, NAMING, ORIGIN(FROM_JOB), { job_text, TEXT_JOB },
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
	{ "mem_use", "FULL", UNIT_SHARE, 6, TOTAL_MAX, COLUMN_OF_JOB, JOB | ORIGIN(FROM_SMAPS),
	  { NULL, DERIVED_MEM_USE },
	  .help = "What counts against mem_limit, or else pss, in per cent of it" },
	{ "pss_peak", "PEAK", UNIT_MEMORY, 5, TOTAL_SUM, COLUMN_OF_JOB,
	  JOB | ORIGIN(FROM_SMAPS) | ORIGIN(FROM_STATM), { NULL, DERIVED_PSS_PEAK },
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
