/* RFC 4180: one header, `time` first and `status` last. */
#include <string.h>

#include "writers.h"

static void write_text(struct buffer *out, const char *text)
{
	const bool needs_quotes = strpbrk(text, ",\"") != NULL;
	const char first = text[strspn(text, " ")];

	buffer_add(out, needs_quotes ? "\"" : "");
	if (first && strchr("=+-@", first)) /* a spreadsheet would run it as a formula */
		buffer_add(out, "'");
	for (; *text; text++)
		buffer_repeat(out, *text, *text == '"' ? 2 : 1);
	buffer_add(out, needs_quotes ? "\"" : "");
}

static void write_header(const struct table *table, struct buffer *out)
{
	buffer_add(out, "time,");
	for (size_t i = 0; i < table->column_count; i++) {
		write_text(out, table->columns[i].column->name);
		buffer_add(out, ",");
	}
	buffer_add(out, "status\r\n");
}

static void write_row(const struct report *report, const struct row *row, struct buffer *statuses)
{
	const struct table *table = &report->query->table;
	struct buffer *out = report->out;

	statuses->length = 0;
	if (row_is_remainder(row))
		buffer_printf(statuses, "remainder=%s", row->label.text);
	write_time(out, report->query->interval.now->wall_ns);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = table->columns[i].column;
		const struct value value = query_value(report->query, column, row);

		buffer_add(out, ",");
		if (value_is_known(value) && value.text)
			write_text(out, value.text);
		else if (value_is_known(value))
			write_number(out, value.number, column->unit);
		if (value.status != STATUS_OK)
			buffer_printf(statuses, "%s%s=%s", statuses->length ? ";" : "",
				      column->name, status_name(value.status));
	}
	buffer_add(out, ",");
	write_text(out, buffer_string(statuses));
	buffer_add(out, "\r\n");
}

void csv_write(const struct report *report)
{
	const row_array *totals = &report->query->table.totals;
	struct buffer statuses = { 0 };

	if (report->is_first)
		write_header(&report->query->table, report->out);
	for (size_t i = 0; i < report->row_count; i++)
		write_row(report, &report->query->table.rows.items[i], &statuses);
	for (size_t i = 0; i < totals->count; i++)
		if (row_is_remainder(&totals->items[i]))
			write_row(report, &totals->items[i], &statuses);
	report->out->failed |= statuses.failed;
	buffer_free(&statuses);
}
