/* What processes, groups and jobs have of the GPUs. A GPU counts once for a row. */
#include "columns.h"
#include "proctop/base/buffer.h"
#include "proctop/derive/gpus.h"
#include "proctop/model/job.h"
#include "sum.h"

enum gpu_figure {
	OF_BUSY,
	OF_MEM,
	OF_IDS,
	OF_ALLOCATION,
	OF_USE,
};

/* A row's figures, as they add up over its nodes. */
struct gpu_sums {
	struct sum busy;
	struct sum mem;
	struct sum allocation;
	char ids[256];
};

static void add(struct sum *sum, struct value value)
{
	sum_add_value(sum, &(struct column){ .total = TOTAL_SUM }, value);
}

static struct value total_of(struct sum sum)
{
	if (!sum.known)
		return value_missing(sum.missing ? sum.missing : STATUS_NONE);
	return (struct value){ .number = sum.part,
			       .status = sum.missing && sum.missing != STATUS_NONE
						 ? STATUS_PARTIAL
						 : sum.worst_known };
}

static void add_ids(struct gpu_sums *sums, const struct gpu_tally *tally)
{
	for (size_t i = 0; i < tally->gpu_count; i++) {
		if (!tally->of[i].clients)
			continue;

		const struct label id =
			gpu_label(&tally->interval->now->lists[LIST_GPUS]->all.items[i]);
		if (!span_lists(span_of(sums->ids), id.text))
			string_append(sums->ids, sizeof sums->ids, "%s%s", sums->ids[0] ? "," : "",
				      id.text);
	}
}

/* Only a job that has GPUs is looked for among the earlier members: there are few of those. */
static void add_allocations(struct gpu_sums *sums, const struct interval *interval,
			    const struct row *part, unsigned held)
{
	const struct entity *seen[GPU_LIMIT];
	size_t seen_count = 0;

	for (size_t i = 0; i < part->member_count; i = row_next_distinct(part, i)) {
		const struct entity *job = snapshot_job(interval->now, part->members[i].process);
		const struct value gpus = gpu_allocation(job, row_is_of_job(part) ? held : 0);
		size_t place = 0;

		while (gpus.number > 0 && place < seen_count && seen[place] != job)
			place++;
		if (gpus.number > 0 && (place < seen_count || place == GPU_LIMIT))
			continue;
		if (gpus.number > 0)
			seen[seen_count++] = job;
		add(&sums->allocation, gpus);
	}
}

/* The part's members are on one node. */
static void add_node(struct gpu_sums *sums, const struct interval *interval, const struct row *part,
		     enum gpu_figure figure)
{
	struct gpu_tally tally;

	gpu_tally_begin(&tally, interval);
	for (size_t i = 0; i < part->member_count; i++)
		if (!task_has_ended(part->members[i].process) &&
		    (!i || part->members[i].process != part->members[i - 1].process))
			gpu_tally_add(&tally, part->members[i].process);

	struct gpu_use use = gpu_tally_sum(&tally);
	/* A node without GPUs adds nothing to those that have some. */
	if (interval->host && !snapshot_has_gpus(interval->now))
		use.busy = use.mem = value_missing(STATUS_NONE);
	if (figure == OF_USE && !use.held && interval->now->restrictions.gpus_unseen)
		use.busy.status = status_worse(use.busy.status, STATUS_PARTIAL);
	if (interval->host && interval->host->state == HOST_SLOW) {
		use.busy.status = status_worse(use.busy.status, STATUS_STALE);
		use.mem.status = status_worse(use.mem.status, STATUS_STALE);
	}
	add(&sums->busy, use.busy);
	add(&sums->mem, use.mem);
	if (figure == OF_IDS)
		add_ids(sums, &tally);
	if (figure >= OF_ALLOCATION)
		add_allocations(sums, interval, part, use.held);
}

static struct value use_of(const struct gpu_sums *sums, const struct row *row)
{
	const struct value gpus = total_of(sums->allocation);
	struct value use = value_plus(total_of(sums->busy), gpus);

	if (row->kind == ROW_TOTAL || (value_is_known(gpus) && gpus.number == 0))
		return value_missing(STATUS_NONE);
	use.number = value_is_known(use) ? sums->busy.part / gpus.number : 0;
	return use;
}

struct value gpu_column_value(const struct column *column, const struct interval *interval,
			      const struct row *row)
{
	const enum gpu_figure figure = (enum gpu_figure)column->part.argument;
	struct gpu_sums sums = { 0 };
	struct row part = *row;

	if (row_task(row) && task_has_ended(row_task(row)))
		return value_missing(STATUS_NONE);
	for (size_t first = 0; first < row->member_count; first += part.member_count) {
		part.members = &row->members[first];
		part.member_count = 1;
		while (first + part.member_count < row->member_count &&
		       part.members[part.member_count].interval == part.members->interval)
			part.member_count++;
		add_node(&sums, member_interval(interval, part.members), &part, figure);
	}
	if (figure == OF_IDS)
		return sums.ids[0] || sums.mem.known ? value_of_text(interval, sums.ids)
						     : total_of(sums.mem);

	struct value value = figure == OF_USE ? use_of(&sums, row)
			     : figure == OF_BUSY
				     ? total_of(sums.busy)
				     : total_of(figure == OF_MEM ? sums.mem : sums.allocation);
	if (interval->lacks_hosts && !row_task(row))
		value.status = status_worse(value.status, STATUS_PARTIAL);
	return value;
}

#define JOB (PROC_FILE(FROM_JOB) | PROC_FILE(FROM_JOB_DETAILS))
#define GPUS(name, title, unit, width, total, files, figure, text)                              \
	{                                                                                       \
		name, title, unit, width, total, COLUMN_OF_JOB, PROC_FILE(FROM_GPUS) | (files), \
			{ NULL, figure }, .help = (text)                                        \
	}

/* clang-format off */
static const struct column columns[] = {
	GPUS("gpu", "GPU%", UNIT_PERCENT, 5, TOTAL_SUM, 0, OF_BUSY,
	     "Time with work on GPUs, in per cent of one GPU"),
	GPUS("gpu_mem", "GMEM", UNIT_MEMORY, 5, TOTAL_SUM, 0, OF_MEM, "Its memory on GPUs"),
	GPUS("gpu_ids", "GPU-IDS", UNIT_TEXT, 3, TOTAL_SAME, 0, OF_IDS,
	     "The gpu_id of each GPU that it has in use"),
	GPUS("gpu_alloc", "GPUS", UNIT_INTEGER, 4, TOTAL_SUM, JOB, OF_ALLOCATION,
	     "GPUs that Slurm has allocated to the job on this node"),
	GPUS("gpu_use", "GUSED", UNIT_SHARE, 6, TOTAL_MAX, JOB, OF_USE, "gpu, in per cent of gpu_alloc"),
};
/* clang-format on */

struct column_table gpu_use_columns(void)
{
	return (struct column_table){ columns, ARRAY_SIZE(columns) };
}
