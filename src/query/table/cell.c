#include "proctop/query/cell.h"

#include <math.h>
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/base/timestamp.h"
#include "proctop/model/ended.h"
#include "proctop/query/wait_bar.h"

enum {
	LONG_ID = 32,
	SHORT_ID = 12,
};

static struct label reason_label(enum status status, enum charset charset)
{
	static const struct label words[] = {
		[STATUS_PENDING] = { "…" },	   [STATUS_BLOCKED] = { "stuck" },
		[STATUS_DENIED] = { "denied" },	   [STATUS_UNSUPPORTED] = { "n/a" },
		[STATUS_UNRECORDED] = { "unrec" }, [STATUS_NONE] = { "-" },
	};

	return status == STATUS_PENDING && charset == CHARSET_ASCII ? (struct label){ "..." }
								    : words[status];
}

static struct label number_label(double number, enum unit unit, enum memory_unit memory_unit)
{
	struct label label;

	switch (unit) {
	case UNIT_MEMORY:
		return units_bytes(number, memory_unit);
	case UNIT_BYTES:
	case UNIT_BYTE_RATE:
		return units_bytes(number, MEMORY_UNIT_AUTO);
	case UNIT_GROWTH:
		string_printf(label.text, sizeof label.text, "%s%s", round(number) > 0 ? "+" : "",
			      units_bytes(number, MEMORY_UNIT_AUTO).text);
		return label;
	case UNIT_COUNT:
	case UNIT_RATE:
		return units_count(number);
	case UNIT_PERCENT:
	case UNIT_SHARE:
		return units_percent(number);
	case UNIT_SECONDS:
		return units_duration(number);
	case UNIT_CPU_TIME:
		return units_cpu_time(number);
	case UNIT_TIME:
		return timestamp_label((int64_t)CLAMP(number, 0, 9e9) * NS_PER_S, TIMESTAMP_TIME);
	case UNIT_SIGNAL:
		if (!signal_name((int)number))
			return units_fixed(number, false, "");
		span_copy(span_of(signal_name((int)number)), label.text, sizeof label.text);
		return label;
	case UNIT_RATIO:
		string_printf(label.text, sizeof label.text, "%.2f", number);
		return label;
	default:
		return units_fixed(number, false, "");
	}
}

struct label value_label(struct value value, enum unit unit, const struct spec *spec)
{
	if (!value_is_known(value))
		return reason_label(value.status, spec->charset);

	struct label label = number_label(value.number, unit, spec->memory_unit);
	if (value.status == STATUS_PARTIAL || value.status == STATUS_USER_ONLY)
		string_append(label.text, sizeof label.text,
			      value.status == STATUS_PARTIAL ? "+" : "u");
	return label;
}

struct label value_label_with_unit(struct value value, enum unit unit, const struct spec *spec)
{
	if (!value_is_known(value))
		return reason_label(value.status, spec->charset);

	struct label label = number_label(value.number, unit, spec->memory_unit);
	if (unit == UNIT_PERCENT || unit == UNIT_SHARE)
		string_append(label.text, sizeof label.text, "%%");
	else if ((unit == UNIT_BYTE_RATE || unit == UNIT_RATE || unit == UNIT_GROWTH) &&
		 value.number != 0)
		string_append(label.text, sizeof label.text, "/s");
	/* The mark comes last: "3u/s" would read as a unit. */
	if (value.status == STATUS_PARTIAL || value.status == STATUS_USER_ONLY)
		string_append(label.text, sizeof label.text,
			      value.status == STATUS_PARTIAL ? "+" : " u");
	return label;
}

struct label job_short_id(const char *id)
{
	struct label label;

	string_printf(label.text, sizeof label.text, "%.*s",
		      strlen(id) >= LONG_ID ? SHORT_ID : LONG_ID - 1, id);
	return label;
}

struct cell cell_of(const struct query *query, const struct column *column, const struct row *row)
{
	struct cell cell = { .value = query_value(query, column, row) };

	if (column->flags & COLUMN_NAMES_JOB && cell.value.text) {
		cell.label = job_short_id(cell.value.text);
		return cell;
	}
	if (column->flags & COLUMN_WAIT_BAR && value_is_known(cell.value)) {
		cell.label = wait_bar_label(&query->interval, row);
		return cell;
	}
	cell.text = value_is_known(cell.value) ? cell.value.text : NULL;
	/* A row is of little use without something to know it by. */
	if (!cell.text && column->proc_files & PROC_FILE(FROM_CMDLINE) && row_task(row) &&
	    row_task(row)->texts[TEXT_NAME])
		cell.text = row_task(row)->texts[TEXT_NAME]->chars;
	if (cell.text || (row->kind == ROW_TOTAL && cell.value.status == STATUS_NONE))
		return cell;
	if (column->flags & COLUMN_TICKS && query->audience == AUDIENCE_SCREEN &&
	    cell.value.number >= 60 && cell.value.number < 3600)
		string_printf(cell.label.text, sizeof cell.label.text, "%dm",
			      (int)cell.value.number / 60);
	else
		cell.label = value_label(
			cell.value,
			column->flags & COLUMN_UNIT_OF_ROW ? row->label_column->unit : column->unit,
			query->spec);
	return cell;
}

struct span cell_span(const struct cell *cell)
{
	return span_of(cell->text ? cell->text : cell->label.text);
}

void cell_tree_prefix(const struct row *row, enum charset charset, int cells, struct buffer *out)
{
	static const char *const pieces[][4] = {
		[CHARSET_UNICODE] = { "  ", "│ ", "└─", "├─" },
		[CHARSET_ASCII] = { "  ", "| ", "`-", "|-" },
	};
	const unsigned room = (unsigned)MAX(cells / 2, 1);
	const unsigned skipped = row->depth > room ? row->depth - room : 0;

	for (unsigned depth = skipped + 1; depth <= row->depth; depth++) {
		const bool continues = depth < 64 && row->rails >> depth & 1;

		if (skipped && depth == skipped + 1 && depth < row->depth)
			buffer_add(out, "> ");
		else
			buffer_add(out, pieces[charset][(depth == row->depth ? 2 : 0) + continues]);
	}
	if (row->is_folded && row->has_children)
		buffer_add(out, "+ ");
	else if (row->depth)
		buffer_add(out, " ");
}

struct label total_label(const struct row *row)
{
	struct label label = { "total" };

	if (row->kind == ROW_TOTAL && row->label.text)
		span_copy(span_of(row->label.text), label.text, sizeof label.text);
	else if (row->kind == ROW_GROUP && value_is_known(row->label))
		string_printf(label.text, sizeof label.text, "%s %.0f",
			      row->label_column->part.argument == CPU_SOCKET ? "socket" : "node",
			      row->label.number);
	else if (row->kind == ROW_GROUP)
		label = (struct label){ "others" };
	return label;
}

size_t total_label_place(const struct table *table)
{
	size_t place = table->column_count;

	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = table->columns[i].column;
		const bool is_free = column->total == TOTAL_NONE || column->total == TOTAL_SAME;
		const bool is_key = table->rows.count && column == table->rows.items->label_column;

		if (is_free && (i == 0 || is_key || column->flags & COLUMN_WIDE))
			return i;
		if (is_free && place == table->column_count)
			place = i;
	}
	return place;
}

const struct column *table_tree_column(const struct table *table)
{
	for (size_t i = 0; table->is_tree && i < table->column_count; i++) {
		const struct column *column = table->columns[i].column;

		if (column->flags & COLUMN_WIDE && !(column->proc_files & PROC_FILE(FROM_CGROUP)))
			return column;
	}
	return NULL;
}
