/* The columns of the Hosts view. */
#include "columns.h"
#include "proctop/base/clock.h"
#include "proctop/query/query.h"

/* Above the oddity of any figure. */
enum {
	ODDITY_LIMIT = 100,
	ODDITY_OF_SLOW = 200,
	ODDITY_OF_DOWN = 300,
};

struct value measure_host(const struct interval *interval, const struct member *member,
			  int argument)
{
	UNUSED_ARGUMENTS;
	if (interval->host)
		return (struct value){ .text = text_chars(interval->host->name) };
	if (!interval->now->host[0])
		return value_missing(STATUS_UNSUPPORTED);
	return (struct value){ .text = interval->now->host };
}

static enum host_state state_of(const struct interval *interval)
{
	return interval->host ? interval->host->state : HOST_UP;
}

static struct value absent(const struct interval *interval)
{
	return value_missing(state_of(interval) == HOST_DOWN ? STATUS_NONE : STATUS_PENDING);
}

MEASURE(state)
{
	UNUSED_ARGUMENTS;
	return (struct value){ .text = host_state_name(state_of(interval)) };
}

MEASURE(note)
{
	UNUSED_ARGUMENTS;
	return (struct value){ .text = interval->node->standing.note };
}

MEASURE(oddity)
{
	UNUSED_ARGUMENTS;
	if (state_of(interval) == HOST_DOWN || state_of(interval) == HOST_SLOW)
		return value_of(state_of(interval) == HOST_DOWN ? ODDITY_OF_DOWN : ODDITY_OF_SLOW);
	return value_of(MIN(interval->node->standing.outliers[0].score, ODDITY_LIMIT));
}

MEASURE(figure)
{
	UNUSED_ARGUMENTS;
	return interval->now ? interval->node->summary.figures[argument] : absent(interval);
}

MEASURE(both_ways)
{
	return value_plus(figure(interval, member, argument),
			  figure(interval, member, argument + 1));
}

/* So that the total weighs each node by its CPUs. */
MEASURE(times_cpus)
{
	struct value share = figure(interval, member, argument);

	share.number *= figure(interval, member, FIGURE_CPUS).number;
	return share;
}

MEASURE(sum)
{
	UNUSED_ARGUMENTS;
	return interval->now ? interval->node->standing.sums[argument] : absent(interval);
}

MEASURE(clock_offset)
{
	UNUSED_ARGUMENTS;
	if (!interval->now)
		return absent(interval);
	if (!interval->host || !interval->host->has_clock_offset)
		return value_missing(STATUS_NONE);
	return value_of(seconds(interval->host->clock_offset_ns));
}

#define FIGURE(name, title, unit, width, total, id, text)                                      \
	{                                                                                      \
		name, title, unit, width, total, 0, 0, { figure, FIGURE_##id }, .help = (text) \
	}
#define CPU_SHARE(name, title, unit, width, id, help)                                         \
	{                                                                                     \
		name, title, unit, width, TOTAL_SUM, 0, 0, { times_cpus, FIGURE_##id }, help, \
			{ figure, FIGURE_CPUS }, 1                                            \
	}

/* clang-format off */
static const struct column columns[] = {
	HOST_COLUMN,
	{ "state", "STATE", UNIT_TEXT, 5, TOTAL_NONE, 0, 0, { state, 0 },
	  .help = "up, slow, connecting or down" },
	{ "note", "NOTE", UNIT_TEXT, 36, TOTAL_NONE, COLUMN_WIDE | COLUMN_PROSE, 0, { note, 0 },
	  .help = "What is wrong with the node, or in what it differs from the others" },
	{ "oddity", "ODD", UNIT_RATIO, 4, TOTAL_NONE, 0, 0, { oddity, 0 },
	  .help = "0 like the others, 1 to 100 unlike them, 200 slow, 300 down: the default order" },
	FIGURE("cpus", "CPUS", UNIT_INTEGER, 4, TOTAL_SUM, CPUS, "CPUs that are online"),
	CPU_SHARE("cpu", "CPU%", UNIT_PERCENT, 5, CPU, "CPU in use, in per cent of the node"),
	CPU_SHARE("cpu_bar", "BUSY", UNIT_SHARE, 8, CPU, "The same, as a bar on screen"),
	CPU_SHARE("cpu_user", "USR%", UNIT_PERCENT, 5, CPU_USER, "The part of cpu in user mode"),
	CPU_SHARE("cpu_system", "SYS%", UNIT_PERCENT, 5, CPU_SYSTEM, "The part of cpu in the kernel"),
	CPU_SHARE("cpu_iowait", "IOWAIT%", UNIT_PERCENT, 5, CPU_IOWAIT,
		  "Time idle while a task waited for I/O"),
	CPU_SHARE("cpu_steal", "STEAL%", UNIT_PERCENT, 5, CPU_STEAL,
		  "Time that the hypervisor gave to others"),
	FIGURE("load", "LOAD", UNIT_COUNT, 4, TOTAL_SUM, LOAD_1, "Load average of the last minute"),
	FIGURE("running", "RUN", UNIT_INTEGER, 3, TOTAL_SUM, RUNNING, "Processes in state R"),
	FIGURE("uninterruptible", "IN-D", UNIT_INTEGER, 4, TOTAL_SUM, UNINTERRUPTIBLE,
	       "Processes in state D"),
	{ "mem", "MEM%", UNIT_PERCENT, 5, TOTAL_SUM, 0, 0, { figure, FIGURE_MEM_USED },
	  "mem_used, in per cent of mem_total", { figure, FIGURE_MEM_TOTAL }, 100 },
	FIGURE("mem_used", "USED", UNIT_MEMORY, 5, TOTAL_SUM, MEM_USED, "Memory that is not available"),
	FIGURE("mem_total", "MEMORY", UNIT_MEMORY, 5, TOTAL_SUM, MEM_TOTAL, "All its memory"),
	FIGURE("hugetlb_used", "HUGETLB", UNIT_MEMORY, 5, TOTAL_SUM, HUGETLB_USED,
	       "The part of hugetlb_total that is mapped or reserved"),
	FIGURE("hugetlb_total", "POOL", UNIT_MEMORY, 5, TOTAL_SUM, HUGETLB_TOTAL,
	       "The pool of huge pages, all of which is in mem_used"),
	FIGURE("swap_used", "SWAP", UNIT_MEMORY, 5, TOTAL_SUM, SWAP_USED, "Swap in use"),
	{ "disk", "DISK/s", UNIT_BYTE_RATE, 6, TOTAL_SUM, 0, 0, { both_ways, FIGURE_DISK_READ },
	  .help = "Read from and written to its disks" },
	{ "net", "NET/s", UNIT_BYTE_RATE, 6, TOTAL_SUM, 0, 0, { both_ways, FIGURE_NET_IN },
	  .help = "Received and sent" },
	FIGURE("pressure_cpu", "P-CPU", UNIT_PERCENT, 5, TOTAL_MAX, PRESSURE_CPU,
	       "Part of the last 10 s in which a task waited for a CPU"),
	FIGURE("pressure_memory", "P-MEM", UNIT_PERCENT, 5, TOTAL_MAX, PRESSURE_MEMORY,
	       "The same for memory"),
	FIGURE("pressure_io", "P-IO", UNIT_PERCENT, 5, TOTAL_MAX, PRESSURE_IO, "The same for I/O"),
	FIGURE("uptime", "UP", UNIT_SECONDS, 6, TOTAL_NONE, UPTIME, "Time since it booted"),
	{ "clock_offset", "CLOCK", UNIT_RATIO, 5, TOTAL_NONE, 0, 0, { clock_offset, 0 },
	  .help = "Seconds by which its clock is ahead of this one, to within a round trip" },
	{ "count", "PROCS", UNIT_INTEGER, 5, TOTAL_SUM, 0, 0, { sum, HOST_SUM_COUNT },
	  .help = "Its selected processes: all, or those of -j, -u, -F and the like" },
	{ "task_cpu", "T-CPU%", UNIT_PERCENT, 6, TOTAL_SUM, 0, 0, { sum, HOST_SUM_CPU },
	  .help = "Their CPU, in per cent of one CPU" },
	{ "task_rss", "T-RSS", UNIT_MEMORY, 5, TOTAL_SUM, 0, PROC_FILE(FROM_SLEEPERS),
	  { sum, HOST_SUM_RSS },
	  .help = "Their RSS" },
};
/* clang-format on */

struct column_table host_columns(void)
{
	return (struct column_table){ columns, ARRAY_SIZE(columns) };
}
