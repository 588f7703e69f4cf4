/* A row for each node, and which of them are unlike the rest. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "build.h"
#include "proctop/base/buffer.h"
#include "proctop/derive/sizes.h"
#include "proctop/query/cell.h"
#include "query/columns/columns.h"

enum {
	/* Of two hosts that differ, neither is the outlier. */
	LEAST_PEERS = 3,
	/* Median deviations; a little over three standard ones. */
	USUAL_SPREAD = 5,
};

/* A figure is an outlier where it is further from the median than all of these and the usual
 * spread. */
struct comparison {
	const char *column;
	const char *words;
	double least;
	double share;	      /* of the median */
	bool needs_selection; /* otherwise it would only repeat the node's own figure */
};

static const struct comparison comparisons[] = {
	{ "task_cpu", "tasks' CPU", 25, 0.15, true },
	{ "task_rss", "tasks' RSS", 256 * MIB, 0.5, true },
	{ "cpu", "CPU", 15, 0, false },
	{ "cpu_system", "system CPU", 15, 0, false },
	{ "cpu_iowait", "iowait", 10, 0, false },
	{ "cpu_steal", "steal", 10, 0, false },
	{ "mem", "memory", 20, 0, false },
	{ "swap_used", "swap", 1024 * MIB, 1, false },
	{ "load", "load", 4, 0.5, false },
	{ "uninterruptible", "in D", 4, 1, false },
	{ "pressure_memory", "memory stalls", 10, 0, false },
	{ "pressure_io", "I/O stalls", 20, 0, false },
	{ "disk", "disk", 50 * MIB, 0.75, false },
	{ "net", "network", 50 * MIB, 0.75, false },
};

/* NULL unless the row is one of several hosts. The interval is a host's first member. */
static const struct query_host *host_of(const struct row *row)
{
	return (const struct query_host *)(const void *)row->members->interval;
}

/* `members` is only scratch here. */
static void sum_selected(const struct query *query, struct query_host *part, member_array *members)
{
	static const char *const summed[HOST_SUM_LIMIT] = { "count", "cpu", "rss" };
	struct row all = { .kind = ROW_TOTAL, .members = members->items };

	for (size_t i = 0; i < part->processes.count; i++)
		if (selection_takes_process(query, &part->processes.items[i]))
			members->items[all.member_count++] = part->processes.items[i];
	for (size_t i = 0; i < HOST_SUM_LIMIT; i++)
		part->standing.sums[i] = column_value(query_column(query, SUBJECT_TASK, summed[i]),
						      &part->interval, &all);
}

static double median(double *numbers, size_t count)
{
	array_sort(numbers, count, sizeof *numbers, array_compare_doubles);
	return (numbers[(count - 1) / 2] + numbers[count / 2]) / 2;
}

static void rank_outlier(struct outlier *outliers, struct outlier figure)
{
	for (size_t i = 0; i < OUTLIER_LIMIT; i++) {
		if (figure.score > outliers[i].score) {
			const struct outlier lesser = outliers[i];

			outliers[i] = figure;
			figure = lesser;
		}
	}
}

static void compare(const struct query *query, const row_array *rows, const struct comparison *how,
		    double *numbers)
{
	const struct column *column = query_column(query, SUBJECT_HOST, how->column);
	size_t count = 0;

	for (size_t i = 0; i < rows->count; i++) {
		const struct value value = query_value(query, column, &rows->items[i]);

		if (value_is_known(value) && isfinite(value.number))
			numbers[count++] = value.number;
	}
	if (count < LEAST_PEERS)
		return;

	const double usual = median(numbers, count);
	for (size_t i = 0; i < count; i++)
		numbers[i] = fabs(numbers[i] - usual);

	const double edge =
		fmax(fmax(how->least, how->share * usual), USUAL_SPREAD * median(numbers, count));
	for (size_t i = 0; i < rows->count; i++) {
		const struct value value = query_value(query, column, &rows->items[i]);
		const double score = fabs(value.number - usual) / edge;

		if (value_is_known(value) && score >= 1)
			rank_outlier(
				query->hosts.items[i].outliers,
				(struct outlier){ column, how->words, value.number, usual, score });
	}
}

static struct label in_words(const struct query *query, const struct outlier *figure, double number)
{
	struct label label;

	if (figure->column->unit != UNIT_PERCENT)
		return value_label_with_unit(value_of(number), figure->column->unit, query->spec);
	string_printf(label.text, sizeof label.text, "%.0f%%", number);
	return label;
}

static void write_note(const struct query *query, struct query_host *part)
{
	const struct host *host = part->interval.host;
	const struct outlier *outliers = part->outliers;
	char *note = part->standing.note;
	const size_t size = sizeof part->standing.note;

	part->standing.oddity = outliers[0].score;
	if (host && host->state != HOST_UP)
		string_printf(note, size, "%s%s%s", host_state_name(host->state),
			      host->cause ? ": " : "", text_chars(host->cause));
	for (size_t i = 0; i < OUTLIER_LIMIT && outliers[i].column; i++)
		string_append(note, size, "%s%s %s, usual %s", note[0] ? "; " : "",
			      outliers[i].words,
			      in_words(query, &outliers[i], outliers[i].number).text,
			      in_words(query, &outliers[i], outliers[i].usual).text);
	if (host && host->state == HOST_UP && host->cause)
		string_append(note, size, "%s%s", note[0] ? "; " : "", text_chars(host->cause));
}

static int add_rows(const struct query *query, struct table *table)
{
	if (!ARRAY_RESERVE(&table->listed, query->hosts.count) ||
	    !ARRAY_RESERVE(&table->rows, query->hosts.count))
		return -ENOMEM;
	for (size_t i = 0; i < query->hosts.count; i++) {
		struct query_host *part = &query->hosts.items[i];
		const struct host *host = part->interval.host;

		if (!ARRAY_RESERVE(&table->members, part->processes.count))
			return -ENOMEM;
		part->standing = (struct standing){ 0 };
		memset(part->outliers, 0, sizeof part->outliers);
		sum_selected(query, part, &table->members);
		table->listed.items[table->listed.count++] =
			(struct member){ .interval = host ? &part->interval : NULL };
		table->rows.items[table->rows.count++] = (struct row){
			.kind = ROW_HOST,
			.members = &table->listed.items[i],
			.member_count = 1,
			.label = { .text = host ? text_chars(host->name)
						: part->interval.now->host },
			.hash = part->interval.host_id,
		};
	}
	return 0;
}

int host_rows_build(const struct query *query, struct table *table)
{
	const bool has_selection = selection_narrows(&query->spec->selection);
	double *numbers = calloc(query->hosts.count + 1, sizeof *numbers);
	const int result = numbers ? add_rows(query, table) : -ENOMEM;

	for (size_t i = 0; i < ARRAY_SIZE(comparisons) && result == 0; i++)
		if (has_selection || !comparisons[i].needs_selection)
			compare(query, &table->rows, &comparisons[i], numbers);
	free(numbers);
	for (size_t i = 0; i < table->rows.count; i++)
		write_note(query, &query->hosts.items[i]);
	order_rows(query, table);
	return result;
}

bool row_stands_out(const struct row *row)
{
	const struct query_host *part = row->kind == ROW_HOST ? host_of(row) : NULL;

	return part && (part->outliers[0].column || part->interval.host->state == HOST_SLOW ||
			part->interval.host->state == HOST_DOWN);
}

bool cell_stands_out(const struct row *row, const struct column *column)
{
	if (!row_stands_out(row))
		return false;
	for (size_t i = 0; i < OUTLIER_LIMIT; i++)
		if (host_of(row)->outliers[i].column == column)
			return true;
	return column->unit == UNIT_TEXT;
}

/* The Node view has a row for each metric and host. */
int metric_rows_build(const struct query *query, struct table *table)
{
#define AS_ENTITY(id, ...) { .kind = ENTITY_METRIC, .number = FIGURE_##id },
	static const struct entity metrics[] = { LISTED_METRICS(AS_ENTITY) };
#undef AS_ENTITY
	const size_t most = FIGURE_COUNT * query->hosts.count;

	if (!ARRAY_RESERVE(&table->listed, most) || !ARRAY_RESERVE(&table->rows, most))
		return -ENOMEM;
	for (size_t i = 0; i < most; i++) {
		const struct interval *interval = &query->hosts.items[i / FIGURE_COUNT].interval;
		const enum figure figure = i % FIGURE_COUNT;

		if (!interval->now || !selection_takes_host(&query->spec->selection, interval))
			continue;
		table->rows.items[table->rows.count++] = (struct row){
			.kind = ROW_ENTITY,
			.members = &table->listed.items[table->listed.count],
			.member_count = 1,
			.label_column = metric_column(figure),
			.hash = figure,
		};
		table->listed.items[table->listed.count++] =
			(struct member){ .entity = &metrics[figure],
					 .interval = interval->host ? interval : NULL };
	}
	order_rows(query, table);
	return 0;
}
