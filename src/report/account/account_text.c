/* An account as plain text, in 80 columns where its tables allow. */
#include <math.h>

#include "document.h"
#include "proctop/base/clock.h"

enum {
	LINE_CELLS = 79,
	INDENT = 2,
	NAME_CELLS = 40,
	CHART_TITLE_CELLS = 28,
	CHART_CELLS = 36,
};

static enum charset charset_of(const struct document *document)
{
	return document->result->spec->charset;
}

static void write_wrapped(struct document *document, const char *lead, int indent, const char *text)
{
	for (struct span rest = span_trim(span_of(text)); rest.length; lead = "") {
		buffer_printf(document->out, "%-*s", indent, lead);
		buffer_add_shown(document->out,
				 utf8_wrap(&rest, LINE_CELLS - indent, charset_of(document)),
				 charset_of(document));
		buffer_add(document->out, "\n");
	}
}

static void write_begin(struct document *document, const char *subtitle)
{
	const struct ending *ending = &document->result->ending;

	write_wrapped(document, "", 0, document->result->title);
	write_wrapped(document, "", 0, subtitle);
	if (ending->kind == ENDING_NONE)
		return;
	buffer_add(document->out, "\n");
	write_wrapped(document, "", 0, ending->headline);
	write_wrapped(document, "", INDENT, ending->cause);
}

static void write_heading(struct document *document, const char *title)
{
	buffer_printf(document->out, "\n%s\n", title);
}

static void write_paragraph(struct document *document, const char *text, bool is_aside)
{
	(void)is_aside;
	write_wrapped(document, "", INDENT, text);
}

static void write_code(struct document *document, const char *line)
{
	buffer_printf(document->out, "%*s%s\n", INDENT, "", line);
}

/* Row 0 is the titles. */
static struct span text_at(const struct document *document, const struct sheet *sheet, size_t row,
			   size_t column)
{
	return utf8_fit(row ? cell_span(sheet_cell(sheet, row - 1, column))
			    : span_of(sheet->columns[column].title),
			NAME_CELLS, charset_of(document));
}

static void write_row(struct document *document, const struct sheet *sheet, size_t row,
		      const int *widths)
{
	size_t blanks = INDENT;

	for (size_t i = 0; i < sheet->column_count; i++) {
		if (!widths[i])
			continue;

		const struct span text = text_at(document, sheet, row, i);
		const size_t room = (size_t)(widths[i] - utf8_cells(text, charset_of(document)));
		const bool is_left = sheet->columns[i].unit == UNIT_TEXT;
		buffer_repeat(document->out, ' ', blanks + (is_left ? 0 : room));
		buffer_add_shown(document->out, text, charset_of(document));
		blanks = 2 + (is_left ? room : 0);
	}
	buffer_add(document->out, "\n");
}

static void write_table(struct document *document, const struct sheet *sheet)
{
	int widths[SHEET_COLUMN_LIMIT] = { 0 };

	for (size_t i = 0; i < sheet->column_count; i++)
		for (size_t row = 0; sheet_shows(sheet, i) && row <= sheet_row_count(sheet); row++)
			widths[i] = MAX(widths[i], utf8_cells(text_at(document, sheet, row, i),
							      charset_of(document)));
	for (size_t row = 0; row <= sheet_row_count(sheet); row++)
		write_row(document, sheet, row, widths);
}

/* NAN for a gap. */
static double level_between(const struct time_series *series, enum line_style style,
			    int64_t from_ns, int64_t to_ns)
{
	struct series_bin sum = { 0 };

	for (size_t i = 0; i < series->bin_count; i++) {
		const int64_t left_ns = series->origin_ns + (int64_t)i * series->bin_ns;
		const struct series_bin *bin = &series->bins[i];

		if (left_ns < to_ns && left_ns + series->bin_ns > from_ns)
			sum = (struct series_bin){ sum.sum + bin->sum,
						   sum.covered_s + bin->covered_s,
						   MAX(sum.peak, bin->peak) };
	}
	if (sum.covered_s <= 0)
		return NAN;
	return style == LINE_MEAN ? sum.sum / sum.covered_s : sum.peak;
}

static void write_graph(struct document *document, const struct chart_line *line, double top)
{
	static const char *const steps[][8] = {
		[CHARSET_UNICODE] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" },
		[CHARSET_ASCII] = { "_", ".", ":", "-", "=", "+", "*", "#" },
	};
	int64_t from_ns;
	int64_t to_ns;

	document_axis(document->result, &from_ns, &to_ns);

	const int64_t cell_ns = (to_ns - from_ns) / CHART_CELLS + 1;
	for (int64_t at_ns = from_ns, cell = 0; cell < CHART_CELLS; cell++, at_ns += cell_ns) {
		const double level = level_between(&document->result->series[line->id], line->style,
						   at_ns, at_ns + cell_ns);

		buffer_add(document->out, isnan(level)
						  ? " "
						  : steps[charset_of(document)]
							 [lround(CLAMP(level / top, 0, 1) * 7)]);
	}
}

/* Its lines have one scale, so that they can be compared. */
static void write_chart(struct document *document, const struct chart *chart)
{
	const struct account_result *result = document->result;
	double top = 0;

	for (const struct chart_line *line = chart->lines; line->style; line++)
		top = MAX(top, result->series[line->id].peak);
	for (const struct chart_line *line = chart->lines; line->style; line++) {
		const struct figure_label *label = series_label(line->id);

		buffer_printf(document->out, "%*s%-*s", INDENT, "", CHART_TITLE_CELLS,
			      label->title);
		write_graph(document, line, top);
		buffer_printf(
			document->out, " %s%s\n", line->style == LINE_LIMIT ? "" : "peak ",
			figure_text(result, series_peak(&result->series[line->id]), label->unit)
				.text);
	}
}

static void write_findings(struct document *document, size_t count)
{
	const struct account_result *result = document->result;
	char text[sizeof result->findings.items->text + 80];

	for (const struct finding *finding = result->findings.items;
	     finding < result->findings.items + count; finding++)
		write_wrapped(document, "  !", INDENT + 2,
			      string_printf(text, sizeof text, "%s: %s",
					    finding_period(result, finding).text, finding->text));
}

static void write_end(struct document *document)
{
	(void)document;
}

const struct document_ops text_ops = { write_begin,    write_heading,	  write_paragraph,
				       write_code,     write_table,	  write_chart,
				       write_findings, text_write_flames, write_end };
