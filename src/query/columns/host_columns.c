/* The columns of the Hosts view, and of the Node view, whose rows are the same metrics. */
#include "columns.h"
#include "proctop/base/clock.h"
#include "proctop/derive/standing.h"
#include "proctop/derive/summary.h"

/* Above the oddity of any figure. */
enum {
	ODDITY_LIMIT = 100,
	ODDITY_OF_SLOW = 200,
	ODDITY_OF_DOWN = 300,
};

struct value measure_host(const struct interval *interval, const struct member *member,
			  int argument)
{
	(void)member;
	(void)argument;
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
	return (struct value){ .text = host_state_name(state_of(interval)) };
}

MEASURE(note)
{
	return (struct value){ .text = interval->standing->note };
}

MEASURE(oddity)
{
	if (state_of(interval) == HOST_DOWN || state_of(interval) == HOST_SLOW)
		return value_of(state_of(interval) == HOST_DOWN ? ODDITY_OF_DOWN : ODDITY_OF_SLOW);
	return value_of(MIN(interval->standing->oddity, ODDITY_LIMIT));
}

MEASURE(figure)
{
	return interval->now ? interval->summary->figures[argument] : absent(interval);
}

MEASURE(both_ways)
{
	return value_plus(figure(interval, member, argument),
			  figure(interval, member, argument + 1));
}

/* A share is multiplied by its whole, so that the total weighs each node by that. */
MEASURE(weighted)
{
	struct value value = figure(interval, member, argument);

	if (figure_type((enum figure)argument) == METRIC_OF_SCANNED)
		return figure(interval, member, FIGURE_PAGES_RECLAIMED);
	if (figure_type((enum figure)argument) == METRIC_CPU_SHARE)
		value.number *= figure(interval, member, FIGURE_CPUS).number;
	return value;
}

MEASURE(sum)
{
	return interval->now ? interval->standing->sums[argument] : absent(interval);
}

MEASURE(clock_offset)
{
	if (!interval->now)
		return absent(interval);
	if (!interval->host || !interval->host->has_clock_offset)
		return value_missing(STATUS_NONE);
	return value_of(seconds(interval->host->clock_offset_ns));
}

/* By enum metric_type. */
#define SHOW_INTEGER UNIT_INTEGER, 3
#define SHOW_LOAD UNIT_RATIO, 4
#define SHOW_BYTES UNIT_MEMORY, 5
#define SHOW_BYTE_RATE UNIT_BYTE_RATE, 6
#define SHOW_CPU_SHARE UNIT_PERCENT, 5, .whole = { figure, FIGURE_CPUS }, .scale = 1
#define SHOW_PRESSURE UNIT_PERCENT, 5, TOTAL_MAX
#define SHOW_UPTIME UNIT_SECONDS, 6, TOTAL_NONE
#define SHOW_HIGHEST UNIT_INTEGER, 4, TOTAL_MAX
#define SHOW_LOWEST UNIT_INTEGER, 4, TOTAL_MIN
#define SHOW_OF_SCANNED UNIT_PERCENT, 5, .whole = { figure, FIGURE_PAGES_SCANNED }, .scale = 100
#define SHOW_EVENTS UNIT_RATE, 6
#define SHOW_PAGES SHOW_BYTE_RATE
#define SHOW_KIB SHOW_BYTE_RATE

#define METRIC(files, id, name, title, type, text) \
	{ name,                                    \
	  title,                                   \
	  SHOW_##type,                             \
	  .proc_files = (files),                   \
	  .part = { weighted, FIGURE_##id },       \
	  .help = (text) },
#define AS_ALWAYS(id, name, title, type, text, ...) METRIC(0, id, name, title, type, text)
#define AS_ON_DEMAND(id, name, title, type, text, ...) \
	METRIC(PROC_FILE(FROM_NODE_METRICS), id, name, title, type, text)
#define AS_DERIVED(id, name, title, type, text)                                                 \
	METRIC(METRIC_##type == METRIC_OF_SCANNED ? PROC_FILE(FROM_NODE_METRICS) : 0, id, name, \
	       title, type, text)

/* clang-format off */
static const struct column columns[] = {
	HOST_METRICS(AS_ALWAYS, AS_ON_DEMAND, AS_DERIVED) /* first, so that enum figure is their index */
	HOST_COLUMN,
	{ "state", "STATE", UNIT_TEXT, 5, TOTAL_NONE, 0, 0, { state, 0 },
	  .help = "up, slow, connecting or down" },
	{ "note", "NOTE", UNIT_TEXT, 36, TOTAL_NONE, COLUMN_WIDE | COLUMN_PROSE, 0, { note, 0 },
	  .help = "What is wrong with the node, or how it differs from the others" },
	{ "oddity", "ODD", UNIT_RATIO, 4, TOTAL_NONE, COLUMN_IS_RANKING, 0, { oddity, 0 },
	  .help = "0 like the others, 1 to 100 unlike them, 200 slow, 300 down: the default order" },
	{ "cpu_bar", "BUSY", UNIT_SHARE, 8, TOTAL_SUM, 0, 0, { weighted, FIGURE_CPU },
	  "cpu, as a bar on screen", { figure, FIGURE_CPUS }, 1 },
	{ "load", "LOAD", UNIT_COUNT, 4, TOTAL_SUM, 0, 0, { figure, FIGURE_LOAD_1 },
	  .help = "Load average of the last minute" },
	{ "mem", "MEM%", UNIT_PERCENT, 5, TOTAL_SUM, 0, 0, { figure, FIGURE_MEM_USED },
	  "mem_used, in per cent of mem_total", { figure, FIGURE_MEM_TOTAL }, 100 },
	{ "disk", "DISK/s", UNIT_BYTE_RATE, 6, TOTAL_SUM, 0, 0, { both_ways, FIGURE_DISK_READ },
	  .help = "Read from and written to its disks" },
	{ "net", "NET/s", UNIT_BYTE_RATE, 6, TOTAL_SUM, 0, 0, { both_ways, FIGURE_NET_IN },
	  .help = "Received and sent" },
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

const struct column *metric_column(unsigned figure)
{
	return &columns[figure];
}

MEASURE(metric_value)
{
	return figure(interval, member, member->entity->number);
}

enum {
	METRIC_NAME,
	METRIC_UNIT,
	METRIC_MEANING,
	METRIC_ORDER
};

MEASURE(about_metric)
{
	const struct column *metric = &columns[member->entity->number];
	const char *const texts[] = { metric->name, unit_name(metric->unit), metric->help };

	return argument == METRIC_ORDER ? value_of(member->entity->number + 1)
					: (struct value){ .text = texts[argument] };
}

/* clang-format off */
static const struct column node_columns[] = {
	HOST_COLUMN,
	{ "name", "NAME", UNIT_TEXT, 20, TOTAL_NONE, 0, 0, { about_metric, METRIC_NAME },
	  .help = "The metric, as in JSON's system and among the columns of --view hosts" },
	{ "value", "VALUE", UNIT_COUNT, 7, TOTAL_NONE, COLUMN_UNIT_OF_ROW, PROC_FILE(FROM_NODE_METRICS),
	  { metric_value, 0 }, .help = "Its value; for a counter, its rate" },
	{ "unit", "UNIT", UNIT_TEXT, 7, TOTAL_NONE, 0, 0, { about_metric, METRIC_UNIT },
	  .help = "bytes, bytes/s, 1/s, %, seconds or number" },
	{ "meaning", "MEANING", UNIT_TEXT, 20, TOTAL_NONE, COLUMN_WIDE | COLUMN_PROSE, 0,
	  { about_metric, METRIC_MEANING }, .help = "What it measures" },
	{ "order", "#", UNIT_INTEGER, 2, TOTAL_NONE, COLUMN_RISING | COLUMN_IS_RANKING, 0,
	  { about_metric, METRIC_ORDER },
	  .help = "Its place in the default order, which is by topic" },
};
/* clang-format on */

struct column_table metric_columns(void)
{
	return (struct column_table){ node_columns, ARRAY_SIZE(node_columns) };
}
