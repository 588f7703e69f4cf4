/* The columns of parallel programs. */
#include "columns.h"
#include "proctop/derive/rates.h"

/* A field that a file was read for, and did not hold, means nothing for this process. */
static struct value unless_absent(struct value value, const struct task *process, enum field field)
{
	return process->status[field_proc_file(field)] == STATUS_OK &&
			       !bits_has(process->known, field)
		       ? value_missing(STATUS_NONE)
		       : value;
}

MEASURE(rank)
{
	return unless_absent(task_gauge(member->process, FIELD_RANK), member->process, FIELD_RANK);
}

MEASURE(sampled)
{
	const struct value own_rank = rank(interval, member, 0);

	if (member->task != member->process)
		return value_missing(STATUS_NONE);
	if (!value_is_known(own_rank))
		return own_rank;
	return unless_absent(task_rate(interval, member, (enum field)argument), member->task,
			     FIELD_MPI_SAMPLED);
}

#define RANK PROC_FILE(FROM_RANK)

/* clang-format off */
static const struct column columns[] = {
	{ "rank", "RANK", UNIT_INTEGER, 4, TOTAL_SAME, COLUMN_RISING | COLUMN_OF_RANKS, RANK, { rank, 0 },
	  .help = "Its number in a parallel program, as srun or mpirun gave it" },
	{ "mpi_wait", "MPI%", UNIT_PERCENT, 5, TOTAL_SUM, COLUMN_OF_RANKS, RANK | PROC_FILE(FROM_MPI),
	  { sampled, FIELD_MPI_TIME },
	  "The share of a rank's CPU time inside MPI, where it mostly waits for other ranks",
	  { sampled, FIELD_MPI_SAMPLED }, 100 },
};
/* clang-format on */

struct column_table rank_columns(void)
{
	return (struct column_table){ columns, ARRAY_SIZE(columns) };
}
