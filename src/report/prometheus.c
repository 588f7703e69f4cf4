/* Prometheus's text format: a gauge for each column and a series for each group, node or file
 * system. */
#include <string.h>

#include "proctop/base/clock.h"
#include "proctop/model/job.h"
#include "writers.h"

struct metrics_page {
	const struct query *query;
	const struct table *table;
	const struct row *rows;
	size_t row_count;
	const char *group;
	struct buffer *out;
	char described[128]; /* the metric whose HELP came last */
};

struct metric {
	char name[128];
	const char *help;
	const char *label; /* beyond the row's own; NULL for none */
	struct span label_text;
};

enum family {
	FAMILY_COLUMN,
	/* The names of events are free text, so they go in a label. */
	FAMILY_EVENT_RATE,
	FAMILY_EVENT_TOTAL,
	FAMILY_COUNT,
};

/* All text is clean by now, so it has no line ends. */
static void write_label(struct buffer *out, const char *before, const char *name, struct span text)
{
	buffer_printf(out, "%s%s=\"", before, name);
	for (size_t i = 0; i < text.length; i++) {
		buffer_repeat(out, '\\', text.at[i] == '"' || text.at[i] == '\\');
		buffer_repeat(out, text.at[i], 1);
	}
	buffer_add(out, "\"");
}

static void write_column_label(const struct metrics_page *page, const struct row *row,
			       const char *name, const char *label)
{
	const struct column *column = query_column(page->query, SUBJECT_TASK, name);
	const struct value value = query_value(page->query, column, row);
	char number[24];

	if (value_is_known(value))
		write_label(page->out, ",", label,
			    span_of(value.text ? value.text
					       : string_printf(number, sizeof number, "%.0f",
							       value.number)));
}

static bool has_column(const struct table *table, const char *name)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (strcmp(table->columns[i].column->name, name) == 0)
			return true;
	return false;
}

/* Such processes have a row for each user. */
static bool is_stray(const struct row *row)
{
	return row->member_count && task_job_kind(row->members[0].process) == JOB_STRAY;
}

/* Two users can share a name, and two schedulers an id. Prometheus keeps `job` for itself. */
static void write_row_labels(const struct metrics_page *page, const struct row *row)
{
	const enum grouping grouping =
		row_is_remainder(row) ? GROUP_NONE : spec_grouping(page->query->spec);
	const bool is_job = grouping == GROUP_JOB;
	const bool is_of_job = is_job || grouping == GROUP_STEP;

	if (row->kind == ROW_ENTITY) {
		const struct column *host = query_column(page->query, SUBJECT_METRIC, "host");
		const char *name = query_value(page->query, host, row).text;

		write_label(page->out, "{", "host", span_of(name ? name : ""));
		if (row->members->entity->kind == ENTITY_FILESYSTEM)
			write_label(page->out, ",", "mount",
				    span_of(text_chars(row->members->entity->name)));
		if (row->members->entity->kind == ENTITY_GPU) {
			write_label(page->out, ",", "uuid",
				    span_of(text_chars(row->members->entity->name)));
			write_label(page->out, ",", "gpu_id",
				    span_of(gpu_label(row->members->entity).text));
		}
		return;
	}
	char number[24];
	const char *label =
		row->label.text ? row->label.text
				: string_printf(number, sizeof number, "%.0f", row->label.number);
	write_label(page->out, "{", is_job ? "job_id" : page->group,
		    span_of(value_is_known(row->label) ? label : ""));
	if (grouping == GROUP_USER || (is_of_job && is_stray(row)))
		write_column_label(page, row, "uid", "uid");
	if (grouping == GROUP_RANK)
		write_column_label(page, row, "step", "step");
	if (grouping == GROUP_STEP || grouping == GROUP_RANK)
		write_column_label(page, row, "job", "job_id");
	if (is_of_job)
		write_column_label(page, row, "job_kind", "job_kind");
	if (is_job && has_column(page->table, "user"))
		write_column_label(page, row, "user", "user");
}

/* A metric that has no known value is not even described. */
static void write_sample(struct metrics_page *page, const struct metric *metric,
			 const struct row *row, double number, enum unit unit)
{
	if (strcmp(page->described, metric->name) != 0)
		buffer_printf(page->out, "# HELP %s %s\n# TYPE %s gauge\n", metric->name,
			      metric->help, metric->name);
	span_copy(span_of(metric->name), page->described, sizeof page->described);
	buffer_add(page->out, metric->name);
	write_row_labels(page, row);
	if (metric->label)
		write_label(page->out, ",", metric->label, metric->label_text);
	buffer_add(page->out, "} ");
	write_number(page->out, number, unit);
	if (page->query->interval.is_past)
		buffer_printf(page->out, " %jd", (intmax_t)(page->query->now->wall_ns / NS_PER_MS));
	buffer_add(page->out, "\n");
}

static const char *unit_suffix(enum unit unit)
{
	const char *name = unit_name(unit);

	if (strcmp(name, "bytes") == 0)
		return "_bytes";
	if (strcmp(name, "bytes/s") == 0)
		return "_bytes_per_second";
	if (strcmp(name, "1/s") == 0)
		return "_per_second";
	if (strcmp(name, "%") == 0)
		return "_percent";
	return strcmp(name, "seconds") == 0 ? "_seconds" : "";
}

/* "count", "counter" and "total" name types there. A group's total falls when a member ends. */
static struct metric column_metric(const struct metrics_page *page, const struct column *column)
{
	struct metric metric = { .help = column->help };
	struct span stem = span_of(column->name);
	const bool is_total = column->unit != UNIT_MEMORY && span_strip_suffix(&stem, "_total");

	if (span_is(stem, "gpu") && strcmp(page->group, "gpu") == 0)
		stem = span_of("busy");
	if (strcmp(page->group, "gpu") == 0)
		span_strip_prefix(&stem, "gpu_");
	if (span_is(stem, "count"))
		stem = span_of("processes");
	if (span_is(stem, "ended_count"))
		stem = span_of("ended_processes");
	if (span_is(stem, "counter_coverage"))
		stem = span_of("event_coverage");
	string_printf(metric.name, sizeof metric.name, "proctop_%s_%.*s%s%s", page->group,
		      SPAN_ARG(stem), is_total ? "_so_far" : "", unit_suffix(column->unit));
	return metric;
}

static enum family family_of(const struct metrics_page *page, const struct column *column,
			     struct span *event)
{
	const struct event_list *events = catalog_events(page->query->catalog);

	*event = span_of(column->name);

	const bool is_total = span_strip_suffix(event, "_total");
	for (size_t i = 0; column->proc_files & PROC_FILE(FROM_PERF) && i < events->count; i++)
		if (span_is(*event, events->events[i].name))
			return is_total ? FAMILY_EVENT_TOTAL : FAMILY_EVENT_RATE;
	return FAMILY_COLUMN;
}

static struct metric event_metric(const struct metrics_page *page, bool is_total, struct span event)
{
	struct metric metric = { .help = is_total ? "Perf events since their counters were opened"
						  : "Perf events a second",
				 .label = "event",
				 .label_text = event };

	string_printf(metric.name, sizeof metric.name, "proctop_%s_events_%s", page->group,
		      is_total ? "so_far" : "per_second");
	return metric;
}

static bool is_number(const struct column *column)
{
	return column->unit != UNIT_TEXT && column->unit != UNIT_TIME &&
	       !span_lists(span_of("uid,rank"), column->name);
}

static void write_column(struct metrics_page *page, const struct column *column, enum family family)
{
	struct span event;

	if (!is_number(column) || family_of(page, column, &event) != family)
		return;

	const struct metric metric =
		family == FAMILY_COLUMN ? column_metric(page, column)
					: event_metric(page, family == FAMILY_EVENT_TOTAL, event);
	for (size_t i = 0; i < page->row_count; i++) {
		const struct row *row = &page->rows[i];
		const struct value value = query_value(page->query, column, row);

		if (value_is_known(value))
			write_sample(page, &metric, row, value.number, column->unit);
	}
}

static void write_shortfalls(struct metrics_page *page, const struct column *column)
{
	struct metric metric = {
		.help = "This column falls short: it is partial, or user mode only",
		.label = "column",
		.label_text = span_of(column->name)
	};

	string_printf(metric.name, sizeof metric.name, "proctop_%s_incomplete", page->group);
	for (size_t i = 0; is_number(column) && i < page->row_count; i++) {
		const struct row *row = &page->rows[i];
		const enum status status = query_value(page->query, column, row).status;

		if (status == STATUS_PARTIAL || status == STATUS_USER_ONLY)
			write_sample(page, &metric, row, 1, UNIT_INTEGER);
	}
}

static void write_columns(struct metrics_page *page)
{
	const struct table *table = page->table;

	for (enum family family = 0; family < FAMILY_COUNT; family++)
		for (size_t i = 0; i < table->column_count; i++)
			write_column(page, table->columns[i].column, family);
	for (size_t i = 0; i < table->column_count; i++)
		write_shortfalls(page, table->columns[i].column);
}

/* One metric of the Node view, with a series for each host; or the marks of those that are partial.
 */
static void write_node_metric(struct metrics_page *page, enum figure figure, bool is_mark)
{
	const struct column *values = query_column(page->query, SUBJECT_METRIC, "value");
	struct metric metric = { "proctop_node_incomplete",
				 "This metric falls short: it is partial", "metric",
				 span_of(figure_name(figure)) };

	for (size_t i = 0; i < page->row_count; i++) {
		const struct row *row = &page->rows[i];
		const struct column *column = row->label_column;

		if (row->members->entity->number != (int)figure)
			continue;

		const struct value value = query_value(page->query, values, row);
		if (!is_mark) {
			metric = (struct metric){ .help = column->help };
			string_printf(metric.name, sizeof metric.name, "proctop_node_%s%s",
				      column->name, unit_suffix(column->unit));
		}
		if (is_mark ? value.status == STATUS_PARTIAL : value_is_known(value))
			write_sample(page, &metric, row, is_mark ? 1 : value.number, column->unit);
	}
}

void prometheus_write(const struct report *report)
{
	const struct table *table = &report->query->table;
	struct metrics_page page = {
		.query = report->query,
		.table = table,
		.rows = table->rows.items,
		.row_count = report->row_count,
		.group = table->view->subject == SUBJECT_FILESYSTEM ? "filesystem"
			 : table->view->subject == SUBJECT_GPU
				 ? "gpu"
				 : grouping_rule(spec_grouping(report->query->spec))->name,
		.out = report->out
	};

	buffer_add(page.out, report->is_first ? "" : "\n");
	/* The lines of one metric must be together. */
	if (table->view->subject == SUBJECT_METRIC) {
		for (unsigned i = 0; i < 2 * FIGURE_COUNT; i++)
			write_node_metric(&page, i % FIGURE_COUNT, i >= FIGURE_COUNT);
		return;
	}
	write_columns(&page);
	page.group = "remainder";
	page.row_count = 0;
	for (size_t i = table->totals.count; i && row_is_remainder(&table->totals.items[i - 1]);
	     i--) {
		page.rows = &table->totals.items[i - 1];
		page.row_count++;
	}
	write_columns(&page);
}
