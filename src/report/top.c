/* The layout of procps top, for scripts that were written for it. What is unknown is "?". */
#include <limits.h>
#include <math.h>
#include <string.h>

#include "proctop/base/clock.h"
#include "writers.h"

enum {
	USER_CELLS = 8,
	SIZE_CELLS = 6,
	VIRTUAL_SIZE_CELLS = 7,
	TIME_CELLS = 9,
	REAL_TIME_PRIORITY = -100,
};

enum top_column {
	TOP_TID,
	TOP_USER,
	TOP_PRIORITY,
	TOP_NICE,
	TOP_VSIZE,
	TOP_RSS,
	TOP_SHR,
	TOP_STATE,
	TOP_CPU,
	TOP_MEM,
	TOP_CPU_TIME,
	TOP_COMMAND,
	TOP_NAME,
	TOP_COLUMN_COUNT,
};

struct top_page {
	const struct report *report;
	const struct query *query;
	const struct report_options *options;
	struct buffer line;
	const struct column *columns[TOP_COLUMN_COUNT];
};

struct task_counts {
	unsigned total;
	unsigned running;
	unsigned stopped;
	unsigned zombie;
};

static void add_text(struct buffer *out, struct span text, int cells, enum charset charset)
{
	const bool is_cut = text.length > (size_t)cells && utf8_cells(text, charset) > cells;

	buffer_add_shown(out, is_cut ? utf8_fit(text, cells - 1, charset) : text, charset);
	buffer_repeat(out, '+', is_cut);
}

static void end_line(struct top_page *page)
{
	add_text(page->report->out, buffer_span(&page->line),
		 page->options->width ? page->options->width : INT_MAX, page->query->spec->charset);
	buffer_add(page->report->out, "\n");
	page->line.length = 0;
}

static struct label decimal(struct value value, int places)
{
	struct label label = { "?" };

	if (value_is_known(value) && places <= 1)
		return units_fixed(value.number, places == 1, "");
	if (value_is_known(value))
		string_printf(label.text, sizeof label.text, "%.*f", places, value.number);
	return label;
}

/* After a blank, and aligned right. */
static void add_field(struct top_page *page, size_t cells, const char *text)
{
	buffer_repeat(&page->line, ' ', 1 + cells - MIN(strlen(text), cells));
	buffer_add(&page->line, text);
}

static void add_uptime(struct buffer *line, struct value uptime)
{
	const long minutes = (long)(CLAMP(uptime.number, 0, 1e10) / 60);
	const long days = minutes / 60 / 24;

	if (days)
		buffer_printf(line, "%ld day%s, ", days, days == 1 ? "" : "s");
	if (!value_is_known(uptime))
		buffer_add(line, "? min");
	else if (minutes / 60 % 24)
		buffer_printf(line, "%2ld:%02ld", minutes / 60 % 24, minutes % 60);
	else
		buffer_printf(line, "%ld min", minutes % 60);
}

static void write_load(struct top_page *page)
{
	const struct snapshot *now = page->query->interval.now;
	const struct value *system = now->system;
	const time_t whole = now->wall_ns / NS_PER_S;
	struct tm local = { 0 };

	localtime_r(&whole, &local);
	buffer_printf(&page->line, "top - %02d:%02d:%02d up ", local.tm_hour, local.tm_min,
		      local.tm_sec);
	add_uptime(&page->line, system[SYSTEM_UPTIME]);
	buffer_printf(&page->line, ", %2s user%s,  load average: %s, %s, %s",
		      decimal(system[SYSTEM_LOGINS], 0).text,
		      system[SYSTEM_LOGINS].number == 1 ? "" : "s",
		      decimal(system[SYSTEM_LOAD_1], 2).text,
		      decimal(system[SYSTEM_LOAD_5], 2).text,
		      decimal(system[SYSTEM_LOAD_15], 2).text);
	end_line(page);
}

static void count_task(struct task_counts *counts, const struct task *task)
{
	const int64_t state = task->fields[FIELD_STATE];

	counts->total++;
	counts->running += state == 'R';
	counts->stopped += state == 'T' || state == 't';
	counts->zombie += state == 'Z';
}

/* As in top, -p narrows these, and no other filter does. */
static void write_tasks(struct top_page *page)
{
	const struct spec *spec = page->query->spec;
	const member_array *processes =
		spec->selection.pids.count ? &page->query->table.listed : &page->query->processes;
	struct task_counts counts = { 0 };

	for (size_t i = 0; i < processes->count; i++) {
		const struct task *process = processes->items[i].task;
		const struct task_list *threads = spec->shows_threads ? process->threads : NULL;

		if (!threads)
			count_task(&counts, process);
		for (size_t k = 0; threads && k < threads->count; k++)
			count_task(&counts, threads->tasks[k]);
	}
	buffer_printf(&page->line,
		      "%s: %3u total, %3u running, %3u sleeping, %3u stopped, %3u zombie",
		      spec->shows_threads ? "Threads" : "Tasks", counts.total, counts.running,
		      counts.total - counts.running - counts.stopped - counts.zombie,
		      counts.stopped, counts.zombie);
	end_line(page);
}

static void write_cpu_states(struct top_page *page, size_t first, size_t count)
{
	static const char *const words[CPU_TIME_COUNT] = {
		[CPU_USER] = "us",   [CPU_SYSTEM] = "sy", [CPU_NICE] = "ni",	[CPU_IDLE] = "id",
		[CPU_IOWAIT] = "wa", [CPU_IRQ] = "hi",	  [CPU_SOFTIRQ] = "si", [CPU_STEAL] = "st",
	};
	static const enum cpu_field order[] = { CPU_USER,   CPU_SYSTEM, CPU_NICE,    CPU_IDLE,
						CPU_IOWAIT, CPU_IRQ,	CPU_SOFTIRQ, CPU_STEAL };

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		buffer_printf(
			&page->line, "%s%5s %s", i ? "," : "",
			decimal(summary_cpu_state(&page->query->interval, first, count, order[i]),
				1)
				.text,
			words[order[i]]);
	end_line(page);
}

static void write_cpus(struct top_page *page)
{
	const struct interval *interval = &page->query->interval;
	const size_t count = summary_cpu_count(interval);

	if (!page->query->spec->shows_each_cpu) {
		buffer_add(&page->line, "%Cpu(s):");
		write_cpu_states(page, 0, count);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		buffer_printf(&page->line, "%%Cpu%-3d:", summary_cpu_load(interval, i).number);
		write_cpu_states(page, i, 1);
	}
}

static void add_memory(struct top_page *page, enum memory_unit unit, struct value bytes,
		       const char *words)
{
	bytes.number = ldexp(bytes.number, -10 * (int)unit);
	buffer_printf(&page->line, " %8s %s", decimal(bytes, unit != MEMORY_UNIT_KIB).text, words);
}

static void write_memory(struct top_page *page)
{
	const enum memory_unit unit =
		page->options->summary_unit ? page->options->summary_unit : MEMORY_UNIT_MIB;
	const struct value *figures = page->query->summary.figures;
	const struct value *system = page->query->interval.now->system;
	const char prefix = " KMGTP"[unit];

	buffer_printf(&page->line, "%ciB Mem :", prefix);
	add_memory(page, unit, figures[FIGURE_MEM_TOTAL], "total,");
	add_memory(page, unit, figures[FIGURE_MEM_FREE], "free,");
	add_memory(page, unit, figures[FIGURE_MEM_USED], "used,");
	add_memory(page, unit, system[SYSTEM_MEM_CACHE], "buff/cache");
	end_line(page);
	buffer_printf(&page->line, "%ciB Swap:", prefix);
	add_memory(page, unit, figures[FIGURE_SWAP_TOTAL], "total,");
	add_memory(page, unit, system[SYSTEM_SWAP_FREE], "free,");
	add_memory(page, unit, figures[FIGURE_SWAP_USED], "used.");
	add_memory(page, unit, figures[FIGURE_MEM_AVAILABLE], "avail Mem");
	end_line(page);
}

static struct value value_in(const struct top_page *page, const struct row *row,
			     enum top_column column)
{
	return query_value(page->query, page->columns[column], row);
}

static const char *text_in(const struct top_page *page, const struct row *row,
			   enum top_column column)
{
	const struct value value = value_in(page, row, column);

	return value_is_known(value) ? value.text : "?";
}

/* In the first unit in which it fits. */
static void add_size(struct top_page *page, struct value bytes, size_t cells)
{
	struct label label = { "?" };

	for (int unit = MAX((int)page->options->row_unit, MEMORY_UNIT_KIB);
	     value_is_known(bytes) && unit <= MEMORY_UNIT_PIB; unit++) {
		const bool is_scaled = unit != MEMORY_UNIT_KIB;

		label = units_fixed(ldexp(bytes.number, -10 * unit), is_scaled,
				    is_scaled ? units_memory_unit_name((enum memory_unit)unit)
					      : "");
		if (strlen(label.text) <= cells)
			break;
	}
	add_field(page, cells, label.text);
}

static struct label time_label(struct value time)
{
	const long long hundredths = (long long)(CLAMP(time.number, 0, 1e15) * 100 + 1e-6);
	const long long minutes = hundredths / 6000;
	struct label label = { "?" };

	if (!value_is_known(time))
		return label;
	string_printf(label.text, sizeof label.text, "%lld:%02lld.%02lld", minutes,
		      hundredths / 100 % 60, hundredths % 100);
	if (strlen(label.text) > TIME_CELLS)
		*strchr(label.text, '.') = '\0';
	if (strlen(label.text) > TIME_CELLS)
		string_printf(label.text, sizeof label.text, "%lld,%02lld", minutes / 60,
			      minutes % 60);
	return label;
}

static void add_user(struct top_page *page, const struct row *row)
{
	const enum charset charset = page->query->spec->charset;
	const size_t start = page->line.length;

	add_text(&page->line, span_of(text_in(page, row, TOP_USER)), USER_CELLS, charset);

	const struct span line = buffer_span(&page->line);
	const int cells =
		utf8_cells((struct span){ line.at + start, line.length - start }, charset);
	buffer_repeat(&page->line, ' ', (size_t)MAX(USER_CELLS - cells, 0));
}

static void write_row(struct top_page *page, const struct row *row)
{
	const struct value priority = value_in(page, row, TOP_PRIORITY);
	const struct value cpu = value_in(page, row, TOP_CPU);
	const struct value command = value_in(page, row, TOP_COMMAND);

	buffer_printf(&page->line, "%7s ", decimal(value_in(page, row, TOP_TID), 0).text);
	add_user(page, row);
	add_field(page, 3,
		  priority.number <= REAL_TIME_PRIORITY ? "rt" : decimal(priority, 0).text);
	add_field(page, 3, decimal(value_in(page, row, TOP_NICE), 0).text);
	add_size(page, value_in(page, row, TOP_VSIZE), VIRTUAL_SIZE_CELLS);
	add_size(page, value_in(page, row, TOP_RSS), SIZE_CELLS);
	add_size(page, value_in(page, row, TOP_SHR), SIZE_CELLS);
	add_field(page, 1, text_in(page, row, TOP_STATE));
	add_field(page, 5, decimal(cpu, cpu.number < 999.95).text);
	add_field(page, 5, decimal(value_in(page, row, TOP_MEM), 1).text);
	add_field(page, TIME_CELLS, time_label(value_in(page, row, TOP_CPU_TIME)).text);
	add_field(page, 0,
		  page->query->spec->shows_command_line && value_is_known(command)
			  ? command.text
			  : text_in(page, row, TOP_NAME));
	end_line(page);
}

static void find_columns(struct top_page *page)
{
	static const char *const names[TOP_COLUMN_COUNT] = {
		[TOP_TID] = "tid",   [TOP_USER] = "user",	  [TOP_PRIORITY] = "priority",
		[TOP_NICE] = "nice", [TOP_VSIZE] = "vsize",	  [TOP_RSS] = "rss",
		[TOP_SHR] = "shr",   [TOP_STATE] = "state",	  [TOP_CPU] = "cpu",
		[TOP_MEM] = "mem",   [TOP_CPU_TIME] = "cpu_time", [TOP_COMMAND] = "command",
		[TOP_NAME] = "name"
	};

	for (size_t i = 0; i < TOP_COLUMN_COUNT; i++)
		page->columns[i] = query_column(page->query, SUBJECT_TASK, names[i]);
}

void top_write(const struct report *report)
{
	struct top_page page = { report, report->query, report->options, .line = { 0 } };

	find_columns(&page);
	if (!report->is_first)
		end_line(&page);
	write_load(&page);
	write_tasks(&page);
	write_cpus(&page);
	write_memory(&page);
	end_line(&page);
	buffer_add(
		&page.line,
		"    PID USER      PR  NI    VIRT    RES    SHR S  %CPU  %MEM     TIME+ COMMAND");
	end_line(&page);
	for (size_t i = 0; i < report->row_count; i++)
		write_row(&page, &report->query->table.rows.items[i]);
	report->out->failed |= page.line.failed;
	buffer_free(&page.line);
}
