#include "proctop/query/column.h"

#include <string.h>

#include "columns.h"
#include "sum.h"
#include "traffic_columns.h"

enum {
	MEMBERS_ASKED = 64,
	/* Their records fit in the first-level cache. */
	MEMBERS_AT_A_TIME = 16,
};

static inline struct value measure(struct measure measure, const struct interval *interval,
				   const struct member *member)
{
	if (!member->interval)
		return measure.of(interval, member, measure.argument);

	struct value value = measure.of(member->interval, member, measure.argument);
	if (member->interval->host->state == HOST_SLOW && !value.text)
		value.status = status_worse(value.status, STATUS_STALE);
	return value;
}

/* A thread shows some columns of its process, which is then made in `spare`. */
static const struct member *member_for(const struct column *column, const struct member *member,
				       struct member *spare)
{
	if (!(column->flags & COLUMN_OF_PROCESS) || member->task == member->process)
		return member;
	*spare = (struct member){ .task = member->process,
				  .process = member->process,
				  .interval = member->interval };
	return spare;
}

inline void sum_merge(struct sum *sum, const struct column *column, struct sum other)
{
	/* Of several reasons for missing values, pending wins over denied. */
	if (other.missing != STATUS_OK &&
	    (sum->missing == STATUS_OK || other.missing < sum->missing))
		sum->missing = other.missing;
	if (!other.known)
		return;
	if (column->total == TOTAL_SUM || !sum->known)
		sum->part += other.part;
	else
		sum->part = column->total == TOTAL_MAX ? MAX(sum->part, other.part)
						       : MIN(sum->part, other.part);
	sum->whole += other.whole;
	sum->worst_known = status_worse(sum->worst_known, other.worst_known);
	sum->known += other.known;
}

static inline struct sum sum_of_one(const struct column *column, const struct interval *interval,
				    const struct member *member)
{
	const struct value part = measure(column->part, interval, member);
	const struct value whole =
		column->whole.of ? measure(column->whole, interval, member) : value_of(0);
	const enum status status = status_worse(part.status, whole.status);

	if (!status_is_known(status))
		return (struct sum){ .missing = status };
	return (struct sum){ part.number, whole.number, 1, status, STATUS_OK };
}

/* Counters are not opened for members that sleep, and those add nothing to a rate. */
static bool is_idle_and_uncounted(const struct column *column, const struct interval *interval,
				  const struct member *member)
{
	return column->proc_files & PROC_FILE(FROM_PERF) && member->task &&
	       !member_may_have_run(member) &&
	       !value_is_known(measure(column->part, interval, member));
}

struct sum sum_of_process(const struct column *column, const struct interval *interval,
			  const struct member *process)
{
	return is_idle_and_uncounted(column, interval, process)
		       ? (struct sum){ 0 }
		       : sum_of_one(column, interval, process);
}

/* Adds the members from `first` up to `end`. */
static void add_each(struct sum *sum, const struct column *column, const struct interval *interval,
		     const struct row *row, size_t first, size_t end)
{
	const struct member *members = row->members;

	for (size_t i = first; i < end; i++) {
		const bool repeats_process = column->flags & COLUMN_OF_PROCESS && i &&
					     members[i].process == members[i - 1].process;
		const bool repeats_host = column->flags & COLUMN_OF_HOST && i &&
					  members[i].interval == members[i - 1].interval;
		struct member process;
		const struct member *member = member_for(column, &members[i], &process);

		if (!repeats_process && !repeats_host &&
		    !(end > 1 && is_idle_and_uncounted(column, interval, member)))
			sum_merge(sum, column, sum_of_one(column, interval, member));
	}
}

static struct value value_of_sum(const struct column *column, const struct interval *interval,
				 const struct row *row, struct sum sum)
{
	if (!sum.known && row->member_count && sum.missing == STATUS_OK)
		sum = sum_of_one(column, interval, &row->members[0]);
	if (!sum.known && row->member_count)
		return value_missing(sum.missing);
	if (column->whole.of && sum.whole == 0)
		return value_missing(STATUS_NONE);

	const bool is_whole = sum.missing == STATUS_OK || sum.missing == STATUS_NONE;
	return (struct value){
		.number = column->whole.of ? sum.part / sum.whole * column->scale : sum.part,
		.status = is_whole ? sum.worst_known : STATUS_PARTIAL,
	};
}

static struct value add_up(const struct column *column, const struct interval *interval,
			   const struct row *row)
{
	/* A subtree is on one node. */
	const size_t count =
		row->kind == ROW_PROCESS && column->flags & COLUMN_OF_HOST ? 1 : row->member_count;
	struct sum sum = { 0 };

	if (count == 1 || !run_sums_get(row->run_sums, column, interval, row, &sum))
		add_each(&sum, column, interval, row, 0, count);
	return value_of_sum(column, interval, row, sum);
}

static bool values_agree(struct value a, struct value b)
{
	return value_is_known(a) == value_is_known(b) && a.number == b.number &&
	       (a.text == b.text || (a.text && b.text && strcmp(a.text, b.text) == 0));
}

static struct value of_one(const struct column *column, const struct interval *interval,
			   const struct member *member)
{
	struct member process;

	return measure(column->part, interval, member_for(column, member, &process));
}

static struct value shared_value(const struct column *column, const struct interval *interval,
				 const struct row *row)
{
	const struct value first = of_one(column, interval, &row->members[0]);

	for (size_t i = 1; i < row->member_count; i++)
		if (!values_agree(first, of_one(column, interval, &row->members[i])))
			return value_missing(STATUS_NONE);
	return first;
}

/*
 * Whether the cgroup's own counters stand for the row. Where they are refused its tasks do, but
 * a sum of none would be a false 0.
 */
static bool counts_on_cgroup(const struct column *column, const struct interval *interval,
			     const struct row *row)
{
	return row->counted_cgroup && column->proc_files & PROC_FILE(FROM_PERF) &&
	       (!row->member_count || !cgroup_is_refused(interval, row->counted_cgroup));
}

static const struct member *owner_of(const struct row *row)
{
	for (size_t i = 0; i < row->member_count; i++)
		if (row->members[i].process->fields[FIELD_UID] != 0)
			return &row->members[i];
	return row->members;
}

static bool is_collective(const struct row *row)
{
	return row->kind == ROW_GROUP || row->kind == ROW_TOTAL;
}

static bool adds_members(const struct column *column, const struct interval *interval,
			 const struct row *row)
{
	if (column->flags & COLUMN_OF_JOB || counts_on_cgroup(column, interval, row) ||
	    (column->flags & COLUMN_OF_OWNER && row_is_of_job(row)) ||
	    (row->kind == ROW_GROUP && column == row->label_column))
		return false;
	return column->total == TOTAL_SUM ||
	       ((column->total == TOTAL_MAX || column->total == TOTAL_MIN) && row->member_count);
}

/* The fast path: most cells are such, and sorting asks for one in every row. */
static bool is_one_plain_number(const struct column *column, const struct row *row)
{
	return row->kind == ROW_PROCESS && row->member_count == 1 && !row->counted_cgroup &&
	       !column->whole.of && !(column->flags & COLUMN_OF_JOB);
}

static struct value mark_absent_hosts(struct value sum, const struct interval *interval,
				      const struct row *row)
{
	if (is_collective(row) && interval->lacks_hosts)
		sum.status = status_worse(sum.status, STATUS_PARTIAL);
	return sum;
}

struct value column_value(const struct column *column, const struct interval *interval,
			  const struct row *row)
{
	struct value value;

	if (is_one_plain_number(column, row))
		return of_one(column, interval, row->members);
	if (row->network && network_row_value(column, row, &value))
		return value;
	if (adds_members(column, interval, row))
		return mark_absent_hosts(add_up(column, interval, row), interval, row);
	if (column->flags & COLUMN_OF_JOB)
		return job_column_value(column, interval, row);
	if (column->flags & COLUMN_OF_OWNER && row_is_of_job(row))
		return of_one(column, interval, owner_of(row));
	if (counts_on_cgroup(column, interval, row))
		return add_up(column, interval,
			      &(struct row){ ROW_GROUP,
					     &(struct member){ .cgroup = row->counted_cgroup },
					     .member_count = 1 });
	if (row->kind == ROW_GROUP && column == row->label_column)
		return row->label;
	if (!is_collective(row))
		return of_one(column, interval, &row->members[0]);
	if (column->total == TOTAL_SAME && row->kind == ROW_GROUP && row->member_count)
		return shared_value(column, interval, row);
	return value_missing(STATUS_NONE);
}

void column_tally(struct tallied *cells, size_t count, const struct interval *interval,
		  const struct row *row)
{
	for (size_t i = 0; i < count; i++) {
		cells[i].sum = (struct sum){ 0 };
		cells[i].is_sum = is_collective(row) && !row->network &&
				  adds_members(cells[i].column, interval, row);
	}
	for (size_t first = 0; first < row->member_count; first += MEMBERS_AT_A_TIME) {
		const size_t end = MIN(first + MEMBERS_AT_A_TIME, row->member_count);

		for (size_t i = end; i < MIN(end + MEMBERS_AT_A_TIME, row->member_count); i++)
			task_prefetch(row->members[i].task);
		for (size_t i = 0; i < count; i++)
			if (cells[i].is_sum)
				add_each(&cells[i].sum, cells[i].column, interval, row, first, end);
	}
	for (struct tallied *cell = cells; cell < cells + count; cell++)
		cell->value = cell->is_sum ? mark_absent_hosts(value_of_sum(cell->column, interval,
									    row, cell->sum),
							       interval, row)
					   : column_value(cell->column, interval, row);
}

/* A reason only explains a value, so across many nodes a sample of the members will do. */
static size_t stride_of(const struct interval *interval, const struct row *row)
{
	return interval->now->hosts ? row->member_count / MEMBERS_ASKED + 1 : 1;
}

static enum refusal member_refusal(const struct column *column, const struct interval *interval,
				   const struct member *member)
{
	const enum refusal refusal = counter_refusal(interval, member, column->part.argument);

	if (refusal || !column->whole.of)
		return refusal;
	return counter_refusal(interval, member, column->whole.argument);
}

enum refusal column_refusal(const struct column *column, const struct interval *interval,
			    const struct row *row)
{
	enum refusal refusal = REFUSAL_NONE;

	if (!(column->proc_files & PROC_FILE(FROM_PERF)))
		return REFUSAL_NONE;
	if (counts_on_cgroup(column, interval, row))
		return member_refusal(column, interval,
				      &(struct member){ .cgroup = row->counted_cgroup });
	for (size_t i = 0; i < row->member_count && !refusal; i += stride_of(interval, row))
		refusal = member_refusal(column, interval, &row->members[i]);
	return refusal;
}

refusal_set column_refusals(const struct column *column, const struct interval *interval,
			    const struct row *row)
{
	refusal_set found = 0;

	if (row->counted_cgroup)
		found = REFUSAL_BIT(member_refusal(
			column, interval, &(struct member){ .cgroup = row->counted_cgroup }));
	if (counts_on_cgroup(column, interval, row))
		return found;
	for (size_t i = 0; i < row->member_count; i += stride_of(interval, row))
		found |= REFUSAL_BIT(member_refusal(column, interval, &row->members[i]));
	return found;
}

const char *unit_name(enum unit unit)
{
	static const char *const names[] = {
		[UNIT_TEXT] = "text",	      [UNIT_INTEGER] = "number",
		[UNIT_MEMORY] = "bytes",      [UNIT_BYTES] = "bytes",
		[UNIT_BYTE_RATE] = "bytes/s", [UNIT_GROWTH] = "bytes/s",
		[UNIT_COUNT] = "number",      [UNIT_RATE] = "1/s",
		[UNIT_PERCENT] = "%",	      [UNIT_SHARE] = "%",
		[UNIT_RATIO] = "number",      [UNIT_SECONDS] = "seconds",
		[UNIT_CPU_TIME] = "seconds",  [UNIT_TIME] = "time",
		[UNIT_SIGNAL] = "number",
	};

	return names[unit];
}
