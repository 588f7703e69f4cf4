/* The columns of the Waits view. */
#include <math.h>
#include <string.h>

#include "columns.h"
#include "proctop/base/clock.h"
#include "proctop/derive/rates.h"
#include "proctop/derive/waits.h"
#include "proctop/query/wait_bar.h"

/* With less time of unknown cause than this, the shares of the causes count as whole. */
#define NEGLIGIBLE_SHARE 0.05

MEASURE(kind)
{
	const enum wait_kind found = wait_kind_of(interval, member);

	if (found == WAIT_UNKNOWN)
		return value_missing(status_worse(member->task->status[FROM_WAIT], STATUS_PENDING));
	return (struct value){ .text = wait_kind_name(found) };
}

MEASURE(words)
{
	struct value value = kind(interval, member, 0);

	if (value_is_known(value))
		value.text = wait_kind_of(interval, member) == task_wait_kind(member->task)
				     ? text_chars(member->task->texts[TEXT_WAITING_FOR])
				     : "its CPU quota";
	return value;
}

/* A wait that lacks the field has no blocker, which is not the kernel's failing. */
MEASURE(blocker)
{
	const struct value value = task_gauge(member->task, (enum field)argument);

	if (value.status != STATUS_UNSUPPORTED)
		return value;
	return value_missing(task_field(member->task, FIELD_WAIT_FLAGS) & WAIT_IS_PENDING
				     ? STATUS_PENDING
				     : STATUS_NONE);
}

MEASURE(waited)
{
	const struct value since = blocker(interval, member, FIELD_WAIT_SINCE);

	return value_is_known(since)
		       ? value_of(seconds(task_waited_ns(interval->now, member->task)))
		       : since;
}

/* Among equals the youngest come first, since daemons are old. */
MEASURE(concern)
{
	const struct task *task = member->task;
	const struct value value = kind(interval, member, 0);
	const double age_s = seconds(MAX(interval->now->boot_ns - task->id.start_ns, 0));

	if (!value_is_known(value))
		return value;
	return value_of((double)wait_concern_of(task_wait_kind(task),
						(unsigned)task_field(task, FIELD_WAIT_FLAGS)) +
			1 / (2 + log1p(age_s)));
}

MEASURE(all_time)
{
	const struct wait_split split = wait_split_of(interval, member);

	return (struct value){ .number = split.weight * split.total_ns, .status = split.status };
}

MEASURE(blocked_time)
{
	const struct wait_split split = wait_split_of(interval, member);
	const double blocked_ns = split.total_ns - split.ns[WAIT_NONE] - split.ns[WAIT_CPU];

	return (struct value){ .number = split.weight * MAX(blocked_ns, 0),
			       .status = split.status };
}

MEASURE(time_in)
{
	const struct wait_split split = wait_split_of(interval, member);
	struct value value = { .number = split.weight * split.ns[argument],
			       .status = split.status };

	if (argument == WAIT_NONE || argument == WAIT_CPU ||
	    split.ns[WAIT_UNKNOWN] <= NEGLIGIBLE_SHARE * split.total_ns)
		return value;
	if (value.number == 0 && task_wait_kind(member->task) == WAIT_UNKNOWN)
		return kind(interval, member, 0);
	value.status = STATUS_PARTIAL;
	return value;
}

MEASURE(python_stack)
{
	const enum status status = member->task->status[FROM_PYTHON];

	if (!status_is_known(status))
		return value_missing(status);
	return (struct value){ .text = text_chars(member->task->texts[TEXT_PYTHON_STACK]) };
}

#define WAIT PROC_FILE(FROM_WAIT)
#define TIMES PROC_FILE(FROM_WAIT_TIMES)
#define SHARE(name, title, part, argument, text)                                             \
	{                                                                                    \
		name, title, UNIT_PERCENT, 5, TOTAL_SUM, 0, TIMES, { part, argument }, text, \
			{ all_time, 0 }, 100                                                 \
	}
#define CAUSE(name, title, kind, text) SHARE("blocked_" name, title, time_in, kind, text)

/* clang-format off */
static const struct column columns[] = {
	/* These come first, in the order of enum wait_kind. */
	SHARE("running", "RUN%", time_in, WAIT_NONE,
	      "Wall time on a CPU; for a process, the mean of its working threads"),
	SHARE("runnable", "QUEUE%", time_in, WAIT_CPU, "Wall time waiting for a CPU; for a process, the mean of its working threads"),
	CAUSE("lock", "LOCK%", WAIT_LOCK, "The part of blocked spent on a file lock"),
	CAUSE("pipe", "PIPE%", WAIT_PIPE, "The part of blocked spent on a full or empty pipe"),
	CAUSE("socket", "SOCK%", WAIT_SOCKET, "The part of blocked spent on a socket"),
	CAUSE("futex", "FUTEX%", WAIT_FUTEX, "The part of blocked spent on a mutex or condition"),
	CAUSE("child", "CHILD%", WAIT_CHILD, "The part of blocked spent waiting for a child"),
	CAUSE("sleep", "SLEEP%", WAIT_SLEEP, "The part of blocked spent on a timer or signal"),
	CAUSE("poll", "POLL%", WAIT_POLL, "The part of blocked spent in poll, select or epoll"),
	CAUSE("disk", "DISK%", WAIT_DISK, "The part of blocked spent on storage"),
	CAUSE("netfs", "NETFS%", WAIT_NETFS, "The part of blocked spent on a file server or FUSE"),
	CAUSE("terminal", "TTY%", WAIT_TERMINAL, "The part of blocked spent on a terminal"),
	CAUSE("stopped", "STOP%", WAIT_STOPPED, "The part of blocked spent stopped or frozen"),
	CAUSE("throttled", "THROT%", WAIT_THROTTLED,
	      "The part of blocked spent on a CPU quota or a memory limit"),
	CAUSE("other", "OTHER%", WAIT_OTHER, "The part of blocked spent elsewhere in the kernel"),

	SHARE("blocked", "BLOCK%", blocked_time, 0, "The wall time that is left: asleep or held back"),
	{ "wait_bar", "WALL-TIME", UNIT_SHARE, WAIT_BAR_CELLS, TOTAL_SUM, COLUMN_WAIT_BAR, TIMES,
	  { time_in, WAIT_NONE }, "Where its time goes: running (#), waiting for a CPU (+), and each kind of wait",
	  { all_time, 0 }, 100 },
	{ "wait_kind", "WAIT", UNIT_TEXT, 6, TOTAL_SAME, 0, WAIT, { kind, 0 },
	  .help = "What it waits for, in a word; empty while it runs" },
	{ "waiting_for", "WAITING-FOR", UNIT_TEXT, 42, TOTAL_SAME, COLUMN_WIDE | COLUMN_PROSE, WAIT,
	  { words, 0 }, .help = "What it waits for, with the lock, pipe or peer" },
	{ "python_stack", "PYTHON-STACK", UNIT_TEXT, 40, TOTAL_NONE, COLUMN_WIDE | COLUMN_PROSE,
	  PROC_FILE(FROM_PYTHON), { python_stack, 0 },
	  .help = "The function, file and line that Python is in, and then its callers" },
	{ "blocker", "BLOCKER", UNIT_INTEGER, 6, TOTAL_SAME, COLUMN_RISING, WAIT,
	  { blocker, FIELD_BLOCKER }, .help = "The process or thread that it waits for" },
	{ "root_blocker", "ROOT", UNIT_INTEGER, 6, TOTAL_SAME, COLUMN_RISING, WAIT,
	  { blocker, FIELD_ROOT_BLOCKER }, .help = "The last process in its chain of blockers" },
	{ "waited", "WAITED", UNIT_SECONDS, 6, TOTAL_MIN, COLUMN_TICKS, WAIT, { waited, 0 },
	  .help = "For how long it has been seen in this wait; it may have begun earlier" },
	{ "wait_concern", "CONCERN", UNIT_RATIO, 4, TOTAL_MAX, COLUMN_IS_RANKING, WAIT, { concern, 0 },
	  .help = "From 0 for idling to 6 for a deadlock: the Waits view's order" },
};
/* clang-format on */

struct column_table wait_columns(void)
{
	return (struct column_table){ columns, ARRAY_SIZE(columns) };
}

static void fill_segment(char *segment, size_t cells, enum wait_kind kind)
{
	const char *name = kind == WAIT_CPU || kind == WAIT_UNKNOWN ? "" : wait_kind_name(kind);

	memset(segment,
	       kind == WAIT_NONE      ? WAIT_BAR_RUNNING
	       : kind == WAIT_CPU     ? WAIT_BAR_RUNNABLE
	       : kind == WAIT_UNKNOWN ? WAIT_BAR_UNKNOWN
				      : WAIT_BAR_BLOCKED,
	       cells);
	for (size_t i = 0; i < cells && name[i]; i++)
		segment[i] = name[i];
	if (cells && name[0])
		segment[0] = (char)(name[0] - 'a' + 'A');
}

struct label wait_bar_label(const struct interval *interval, const struct row *row)
{
	struct label label = { "" };
	double percent = 0;
	size_t filled = 0;

	/* Rounding the ends of the segments, not their lengths, keeps the bar's length. */
	for (enum wait_kind each = 0; each < WAIT_KIND_COUNT; each++) {
		percent = each == WAIT_UNKNOWN
				  ? 100
				  : percent + column_value(&columns[each], interval, row).number;

		const size_t end = (size_t)lround(fmin(percent, 100) / 100 * WAIT_BAR_CELLS);
		fill_segment(label.text + filled, end - filled, each);
		filled = end;
	}
	return label;
}
