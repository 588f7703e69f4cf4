/* For people: a few lines about the node, then aligned columns. */
#include <limits.h>

#include "proctop/base/timestamp.h"
#include "proctop/query/cell.h"
#include "proctop/query/jobs.h"
#include "proctop/query/notes.h"
#include "proctop/query/period.h"
#include "proctop/query/profile.h"
#include "writers.h"

/* One long command line in the middle would push everything after it out of sight. */
enum {
	WIDEST_INNER_TEXT = 60
};

struct page {
	const struct report *report;
	const struct query *query;
	enum charset charset;
	struct buffer line;
	struct buffer cell;
};

static void end_line(struct page *page)
{
	const int width = page->report->options->width;
	struct span rest =
		utf8_fit(buffer_span(&page->line), width ? width : INT_MAX, page->charset);

	while (span_strip_suffix(&rest, " "))
		continue;
	buffer_add_shown(page->report->out, rest, page->charset);
	buffer_add(page->report->out, "\n");
	page->line.length = 0;
}

static void add(struct page *page, const char *words, struct value value, enum unit unit)
{
	buffer_printf(&page->line, "%s%s", words, value_label(value, unit, page->query->spec).text);
}

static void add_figure(struct page *page, const char *words, enum figure figure, enum unit unit)
{
	add(page, words, page->query->summary.figures[figure], unit);
}

static void write_load(struct page *page, struct cpu_load load)
{
	add(page, " ", load.busy, UNIT_PERCENT);
	add(page, "  user ", load.user, UNIT_PERCENT);
	add(page, "  system ", load.system, UNIT_PERCENT);
	add(page, "  iowait ", load.iowait, UNIT_PERCENT);
	add(page, "  steal ", load.steal, UNIT_PERCENT);
}

static void write_cpus(struct page *page)
{
	const struct value *figures = page->query->summary.figures;
	const struct interval *interval = &page->query->interval;

	buffer_add(&page->line, "CPU%");
	write_load(page, (struct cpu_load){ 0, figures[FIGURE_CPU], figures[FIGURE_CPU_USER],
					    figures[FIGURE_CPU_SYSTEM], figures[FIGURE_CPU_IOWAIT],
					    figures[FIGURE_CPU_STEAL] });
	add_figure(page, "  unaccounted ", FIGURE_CPU_UNACCOUNTED, UNIT_PERCENT);
	end_line(page);
	for (size_t i = 0; page->query->spec->shows_each_cpu && i < summary_cpu_count(interval);
	     i++) {
		const struct cpu_load load = summary_cpu_load(interval, i);

		buffer_printf(&page->line, "cpu%d", load.number);
		write_load(page, load);
		end_line(page);
	}
}

static void write_node_count(struct page *page, const struct host_list *list)
{
	buffer_printf(&page->line, "%zu %s", list->count, list->count == 1 ? "node" : "nodes");
	for (enum host_state state = HOST_DOWN; state > HOST_UP; state--)
		if (host_list_count(list, state))
			buffer_printf(&page->line, ", %zu %s", host_list_count(list, state),
				      host_state_name(state));
	buffer_add(&page->line, "  ");
}

static void write_summary(struct page *page)
{
	const struct snapshot *now = page->query->interval.now;

	if (now->hosts)
		write_node_count(page, now->hosts);
	buffer_printf(&page->line, "%s%s%s", now->host, now->host[0] ? "  " : "",
		      timestamp_label(now->wall_ns, TIMESTAMP_IN_FULL).text);
	if (page->query->period)
		add(page, "  mean of ", value_of(page->query->period->recorded_s), UNIT_SECONDS);
	add_figure(page, "  up ", FIGURE_UPTIME, UNIT_SECONDS);
	add_figure(page, "  load ", FIGURE_LOAD_1, UNIT_RATIO);
	add_figure(page, " ", FIGURE_LOAD_5, UNIT_RATIO);
	add_figure(page, " ", FIGURE_LOAD_15, UNIT_RATIO);
	add_figure(page, "  processes ", FIGURE_PROCESSES, UNIT_INTEGER);
	add_figure(page, "  running ", FIGURE_RUNNING, UNIT_INTEGER);
	end_line(page);
	write_cpus(page);
	add_figure(page, "Mem ", FIGURE_MEM_USED, UNIT_MEMORY);
	add_figure(page, "/", FIGURE_MEM_TOTAL, UNIT_MEMORY);
	if (page->query->period)
		add(page, "  peak ", page->query->period->mem_used_max, UNIT_MEMORY);
	if (page->query->summary.figures[FIGURE_HUGETLB_TOTAL].number > 0) {
		add_figure(page, "  huge ", FIGURE_HUGETLB_USED, UNIT_MEMORY);
		add_figure(page, "/", FIGURE_HUGETLB_TOTAL, UNIT_MEMORY);
	}
	add_figure(page, "  swap ", FIGURE_SWAP_USED, UNIT_MEMORY);
	add_figure(page, "/", FIGURE_SWAP_TOTAL, UNIT_MEMORY);
	add_figure(page, "  disk/s read ", FIGURE_DISK_READ, UNIT_BYTE_RATE);
	add_figure(page, " write ", FIGURE_DISK_WRITE, UNIT_BYTE_RATE);
	add_figure(page, "  net/s in ", FIGURE_NET_IN, UNIT_BYTE_RATE);
	add_figure(page, " out ", FIGURE_NET_OUT, UNIT_BYTE_RATE);
	end_line(page);
}

/* Of the titles where `row` is NULL. */
static struct span cell_text(struct page *page, const struct table *table, size_t index,
			     const struct row *row, bool is_total)
{
	const struct column *column = table->columns[index].column;

	page->cell.length = 0;
	if (!row) {
		buffer_add(&page->cell, column->title);
		return buffer_span(&page->cell);
	}

	const struct cell cell = cell_of(page->query, column, row);
	if (column == table_tree_column(table))
		cell_tree_prefix(row, page->charset, 128, &page->cell);
	if (is_total && index == total_label_place(table))
		buffer_add(&page->cell, total_label(row).text);
	else
		buffer_add_span(&page->cell, cell_span(&cell));
	if (cell.text && cell.value.status == STATUS_PARTIAL)
		buffer_add(&page->cell, "...");
	else if (cell.text && !value_is_known(cell.value) && !table->view->lists_ended)
		buffer_printf(&page->cell, " (%s)", status_name(cell.value.status));
	else if (!cell.text && cell.value.status == STATUS_STALE)
		buffer_add(&page->cell, "~");
	return buffer_span(&page->cell);
}

static void measure_row(struct page *page, const struct table *table, const struct row *row,
			bool is_total, int *widths)
{
	for (size_t i = 0; i < table->column_count; i++) {
		const int cells =
			utf8_cells(cell_text(page, table, i, row, is_total), page->charset);

		widths[i] = CLAMP(cells, widths[i], WIDEST_INNER_TEXT);
	}
}

static void write_row(struct page *page, const struct table *table, const struct row *row,
		      bool is_total, const int *widths)
{
	for (size_t i = 0; i < table->column_count; i++) {
		const struct span text = cell_text(page, table, i, row, is_total);
		const size_t gap = (size_t)MAX(widths[i] - utf8_cells(text, page->charset), 0);
		const bool is_text = table->columns[i].column->unit == UNIT_TEXT;

		buffer_repeat(&page->line, ' ', is_text ? 0 : gap);
		buffer_add_span(&page->line, text);
		buffer_repeat(&page->line, ' ', is_text ? gap + 1 : 1);
	}
	end_line(page);
}

static void write_table(struct page *page, const struct table *table, size_t row_count)
{
	int widths[TABLE_COLUMN_LIMIT] = { 0 };
	/* Without its label, a total would pass for a row. */
	const size_t total_count =
		total_label_place(table) < table->column_count ? table->totals.count : 0;

	measure_row(page, table, NULL, false, widths);
	for (size_t i = 0; i < row_count; i++)
		measure_row(page, table, &table->rows.items[i], false, widths);
	for (size_t i = 0; i < total_count; i++)
		measure_row(page, table, &table->totals.items[i], true, widths);
	end_line(page);
	write_row(page, table, NULL, false, widths);
	for (size_t i = 0; i < row_count; i++)
		write_row(page, table, &table->rows.items[i], false, widths);
	for (size_t i = 0; i < total_count; i++)
		write_row(page, table, &table->totals.items[i], true, widths);
}

static void write_job_summary(struct page *page, const char *title, struct job_summary summary)
{
	if (!summary.count)
		return;
	buffer_add(&page->line, title);
	for (size_t i = 0; i < summary.count; i++)
		buffer_printf(&page->line, "%s%s", summary.parts[i].words,
			      summary.parts[i].figure.text);
	end_line(page);
}

void text_write(const struct report *report)
{
	const struct query *query = report->query;
	struct page page = { .report = report, .query = query, .charset = query->spec->charset };
	struct notes notes;

	if (!report->is_first)
		end_line(&page);
	if (!query->spec->profile.file[0])
		write_summary(&page);
	write_job_summary(&page, "Limits", job_summary_of_container(query));
	write_job_summary(&page, "Allocation", job_summary_of_allocation(query));
	query_describe_profile(query, &page.line);
	if (page.line.length)
		end_line(&page);
	for (size_t i = 0; i < query->findings.count; i++) {
		buffer_printf(&page.line, "! %s", query->findings.items[i].text);
		end_line(&page);
	}
	notes_collect(query, 0, report->row_count, &notes);
	for (size_t i = 0; i < notes.count; i++) {
		buffer_printf(&page.line, "Note: %s", notes.lines[i]);
		end_line(&page);
	}
	write_table(&page, &query->table, report->row_count);
	if (query->devices.rows.count)
		write_table(&page, &query->devices, query->devices.rows.count);
	report->out->failed |= page.line.failed || page.cell.failed;
	buffer_free(&page.line);
	buffer_free(&page.cell);
}
