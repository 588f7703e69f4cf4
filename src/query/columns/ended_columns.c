/* The columns that say how a process ended. */
#include "columns.h"
#include "proctop/derive/rates.h"
#include "proctop/model/ended.h"

enum {
	END_TIME,
	EXIT_STATUS,
	EXIT_SIGNAL,
};

MEASURE(of_end)
{
	static struct value (*const getters[])(const struct task *) = {
		[END_TIME] = ended_time,
		[EXIT_STATUS] = ended_exit_status,
		[EXIT_SIGNAL] = ended_exit_signal,
	};

	return task_has_ended(member->task) ? getters[argument](member->task)
					    : value_missing(STATUS_NONE);
}

MEASURE(count)
{
	return value_of(task_has_ended(member->task) ? ended_count(member->task) : 0);
}

/* The kernel updates its high-water mark only now and then. */
MEASURE(rss_peak)
{
	struct value peak = task_gauge(member->task, FIELD_RSS_PEAK);

	if (value_is_known(peak))
		peak.number = MAX(peak.number, (double)task_field(member->task, FIELD_RSS));
	return peak;
}

#define EXIT PROC_FILE(FROM_EXIT)

/* clang-format off */
static const struct column columns[] = {
	{ "ended", "ENDED", UNIT_TIME, 9, TOTAL_MAX, COLUMN_OF_PROCESS, 0, { of_end, END_TIME },
	  .help = "When it ended; partial where that is only when it was last seen" },
	{ "exit_status", "EXIT", UNIT_INTEGER, 4, TOTAL_SAME, COLUMN_OF_PROCESS, EXIT,
	  { of_end, EXIT_STATUS }, .help = "Its exit status as a shell reports it: 128 plus any signal" },
	{ "exit_signal", "SIGNAL", UNIT_SIGNAL, 6, TOTAL_SAME, COLUMN_OF_PROCESS, EXIT,
	  { of_end, EXIT_SIGNAL }, .help = "The signal that ended it" },
	{ "ended_count", "GONE", UNIT_INTEGER, 4, TOTAL_SUM, COLUMN_OF_PROCESS, 0, { count, 0 },
	  .help = "Processes in the row that have ended" },
	{ "rss_peak", "MAXRSS", UNIT_MEMORY, 6, TOTAL_MAX, COLUMN_OF_PROCESS, PROC_FILE(FROM_STATUS),
	  { rss_peak, 0 }, .help = "The largest rss that it has had; in a group, that any one has had" },
};
/* clang-format on */

struct column_table ended_columns(void)
{
	return (struct column_table){ columns, ARRAY_SIZE(columns) };
}
