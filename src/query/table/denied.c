/* Rows whose PSS or I/O the kernel does not tell: where they rank, and how much they may hide. */
#include "build.h"
#include "proctop/derive/rates.h"

/* Signs of I/O are scaled to below any rate that was read, and so only beat a known 0. */
#define BELOW_ANY_RATE 1e-12

enum {
	/* Beside per cent of a CPU in the kernel. */
	WEIGHT_OF_D_STATE = 100,
	CPU_DIVISOR = 10, /* the split into user and kernel comes in coarse ticks */
};

static struct row row_of(const struct member *member)
{
	return (struct row){ .kind = ROW_PROCESS, .members = member, .member_count = 1 };
}

static double number_in(const struct query *query, const char *column, const struct row *row)
{
	return column_value(query_column(query, SUBJECT_TASK, column), &query->interval, row)
		.number;
}

/* PROC_FILE_COUNT where nothing that all may read says anything about the order. */
static enum proc_file guarded_file(const struct query *query, const struct table *table)
{
	const struct column *sort = table->sort;

	if (query->audience == AUDIENCE_MACHINE || table->view->subject != SUBJECT_TASK)
		return PROC_FILE_COUNT;
	if (sort->proc_files & PROC_FILE(FROM_SMAPS) && sort->unit == UNIT_MEMORY)
		return FROM_SMAPS;
	if (sort->proc_files & PROC_FILE(FROM_IO) &&
	    (sort->unit == UNIT_BYTE_RATE || sort->unit == UNIT_RATE))
		return FROM_IO;
	return PROC_FILE_COUNT;
}

/* RSS bounds PSS. A task that does I/O waits in state D, or runs in the kernel. */
static double guess(const struct query *query, enum proc_file file, const struct row *row)
{
	const struct task *task = row_task(row);

	if (file == FROM_SMAPS)
		return number_in(query, "rss", row);

	const double waits = task && task->fields[FIELD_STATE] == 'D' ? WEIGHT_OF_D_STATE : 0;
	if (task && row->member_count == 1 && !member_may_have_run(row->members))
		return waits * BELOW_ANY_RATE;
	return (waits + number_in(query, "cpu_system", row) +

		number_in(query, "cpu_with_children", row) / CPU_DIVISOR) *
	       BELOW_ANY_RATE;
}

struct value denied_rank(const struct query *query, const struct table *table,
			 const struct row *row, struct value key)
{
	const enum proc_file file = guarded_file(query, table);

	if (file == PROC_FILE_COUNT)
		return key;
	if (key.status == STATUS_DENIED) {
		const double number = guess(query, file, row);

		return number > 0 ? value_of(number) : key;
	}
	/* Of a subtree only the head, or a deep tree would take quadratic time. */
	for (size_t i = 0; i < (row->kind == ROW_GROUP ? row->member_count : 1); i++) {
		const struct row member = row_of(&row->members[i]);

		if (row->members[i].process->status[file] == STATUS_DENIED)
			key.number += guess(query, file, &member);
	}
	return key;
}

static double disk_rate(const struct query *query, const struct member *process)
{
	static const enum field fields[] = { FIELD_DISK_READ, FIELD_DISK_WRITE,
					     FIELD_CHILDREN_DISK_READ, FIELD_CHILDREN_DISK_WRITE };
	const struct interval *interval = member_interval(&query->interval, process);
	double sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		sum += task_rate(interval, process, fields[i]).number;
	return sum;
}

/* The disks serve every process, so this is 0 where only some are listed. */
static double unaccounted_disk_rate(const struct query *query)
{
	const struct value *figures = query->summary.figures;
	double rate = figures[FIGURE_DISK_READ].number + figures[FIGURE_DISK_WRITE].number;

	if (selection_narrows(&query->spec->selection) || query->spec->scope.kind != SCOPE_ALL ||
	    spec_view(query->spec)->lists_jobs)
		return 0;
	for (size_t i = 0; i < query->processes.count && rate > 0; i++)
		rate -= disk_rate(query, &query->processes.items[i]);
	return MAX(rate, 0);
}

struct denied denied_sum_up(const struct query *query, const struct table *table)
{
	struct denied denied = { .file = guarded_file(query, table) };

	for (size_t i = 0; denied.file != PROC_FILE_COUNT && i < table->listed.count; i++) {
		const struct task *process = table->listed.items[i].process;

		if (process->status[denied.file] != STATUS_DENIED ||
		    task_is_kernel_thread(process) || task_has_ended(process))
			continue;
		denied.count++;
		denied.unaccounted += (double)process->fields[FIELD_RSS];
	}
	if (denied.count && denied.file == FROM_IO)
		denied.unaccounted = unaccounted_disk_rate(query);
	return denied;
}
