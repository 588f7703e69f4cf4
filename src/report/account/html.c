/* An account as one page that needs no script and no other file. */
#include "document.h"

enum {
	/* Of a name or a command line, so that none can make the page large. */
	TEXT_BYTES = 160
};

#define LIGHT                                                                               \
	"--bg:#fff;--fg:#1b1f24;--dim:#59636e;--rule:#d8dee4;--box:#f3f5f7;--good:#1a7f37;" \
	"--bad:#c4232b;--warn:#8a5a00;--c0:#0b63c4;--c1:#c75300;--c2:#18795a;--c3:#8a3fc0;" \
	"--c4:#6b6b00"
#define DARK                                                                                   \
	"--bg:#12161b;--fg:#e3e8ee;--dim:#9aa5b1;--rule:#333b45;--box:#1c222a;--good:#56d364;" \
	"--bad:#ff7b72;--warn:#e3b341;--c0:#58a6ff;--c1:#ffa04d;--c2:#4ccfa0;--c3:#c99bff;"    \
	"--c4:#d4d45a"

static const char style[] =
	":root{color-scheme:light dark;" LIGHT "}\n"
	"@media screen and (prefers-color-scheme:dark){:root{" DARK "}}\n"
	"body{background:var(--bg);color:var(--fg);font:15px/1.45 system-ui,sans-serif;"
	"max-width:800px;margin:0 auto;padding:20px 16px}\n"
	"h1{font-size:24px;line-height:1.2;margin:0;overflow-wrap:anywhere}\n"
	"h2{font-size:17px;margin:22px 0 6px;break-after:avoid}\n"
	"p{margin:6px 0;overflow-wrap:anywhere}.aside{color:var(--dim);font-size:13px}\n"
	".end{background:var(--box);border-left:5px solid var(--tone);margin:14px 0;padding:8px "
	"14px}\n"
	".end b{color:var(--tone);font-size:19px}\n"
	".good{--tone:var(--good)}.bad{--tone:var(--bad)}.warn{--tone:var(--warn)}\n"
	"pre{background:var(--box);margin:6px 0;padding:8px "
	"14px;white-space:pre-wrap;font-size:14px}\n"
	".wide{overflow-x:auto}\n"
	"table{border-collapse:collapse;width:100%;font-size:14px;font-variant-numeric:tabular-"
	"nums}\n"
	"th,td{border-bottom:1px solid var(--rule);padding:3px 0 3px 12px;text-align:right;"
	"white-space:nowrap;unicode-bidi:isolate}\n"
	"th{color:var(--dim);font-weight:500}th:first-child,td:first-child{padding-left:0}\n"
	".t{text-align:left}.c{text-align:left;font:12px monospace;white-space:normal;"
	"overflow-wrap:anywhere;min-width:12em}\n"
	".b{width:16%;min-width:50px}.b i{display:block;height:9px;background:var(--c0)}\n"
	".b .over{background:var(--bad)}\n"
	"figure{margin:10px 0 0}figcaption{font-size:13px}figcaption b{font-size:14px}\n"
	"figcaption span{margin-left:12px;display:inline-block}figcaption small{color:var(--dim)}\n"
	"figcaption svg{width:20px;height:8px;margin-right:4px}\n"
	"figure>svg{display:block;width:100%}\n"
	"text{fill:var(--dim);font-size:11px}.grid{stroke:var(--rule);fill:none}\n"
	".line{fill:none;stroke:currentColor;stroke-width:1.6}.shade{fill:currentColor;opacity:.12}"
	"\n"
	".s0{color:var(--c0)}.s1{color:var(--c1)}.s2{color:var(--c2)}.s3{color:var(--c3)}"
	".s4{color:var(--c4)}.limit{color:var(--bad);stroke-dasharray:6 4}\n"
	".mark{fill:var(--warn)}ol{margin:6px 0;padding-left:26px}li{overflow-wrap:anywhere}\n"
	".flames{position:relative}.flames i{position:absolute;box-sizing:border-box;height:16px;"
	"overflow:hidden;white-space:nowrap;text-overflow:ellipsis;text-indent:3px;"
	"font:11px/16px monospace;color:var(--bg);background:var(--c0);"
	"border-right:1px solid var(--bg)}.flames .k{background:var(--c1)}\n"
	"figure,tr,li,.end{break-inside:avoid}\n"
	"@media print{body{max-width:none;padding:0;font-size:13px}table{font-size:12px}"
	".wide{overflow:visible}*{print-color-adjust:exact;-webkit-print-color-adjust:exact}"
	".s1{stroke-dasharray:4 1.5}.s2{stroke-dasharray:1.5 1.5}.s3{stroke-dasharray:7 1.5 1.5 "
	"1.5}}\n";

/* All text is clean by now, so only what HTML gives a meaning needs an escape. */
void html_add_escaped(struct buffer *out, struct span text)
{
	static const char *const entities[] = {
		['"'] = "&quot;", ['&'] = "&amp;", ['\''] = "&#39;", ['<'] = "&lt;", ['>'] = "&gt;"
	};

	for (size_t i = 0; i < text.length; i++) {
		const unsigned char byte = (unsigned char)text.at[i];

		if (byte < ARRAY_SIZE(entities) && entities[byte])
			buffer_add(out, entities[byte]);
		else
			buffer_repeat(out, text.at[i], 1);
	}
}

static void add_element(struct document *document, const char *opening, const char *text,
			const char *closing)
{
	buffer_add(document->out, opening);
	html_add_escaped(document->out, span_of(text));
	buffer_add(document->out, closing);
}

static const char *tone_of(const struct ending *ending)
{
	if (ending->kind == ENDING_SUCCEEDED)
		return "good";
	return ending->kind == ENDING_RUNNING || ending->kind == ENDING_UNKNOWN ||
			       ending->kind == ENDING_CANCELLED
		       ? "warn"
		       : "bad";
}

static void write_begin(struct document *document, const char *subtitle)
{
	const struct account_result *result = document->result;

	buffer_add(document->out,
		   "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		   "<meta http-equiv=\"Content-Security-Policy\" "
		   "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
		   "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n");
	add_element(document, "<title>", result->title, "</title>\n");
	buffer_printf(document->out, "<style>\n%s</style>\n</head>\n<body>\n", style);
	add_element(document, "<h1>", result->title, "</h1>\n");
	add_element(document, "<p class=\"aside\">", subtitle, "</p>\n");
	if (result->ending.kind == ENDING_NONE)
		return;
	buffer_printf(document->out, "<div class=\"end %s\">", tone_of(&result->ending));
	add_element(document, "<b>", result->ending.headline, "</b>\n");
	add_element(document, "<p>", result->ending.cause, "</p></div>\n");
}

static void write_heading(struct document *document, const char *title)
{
	add_element(document, "<h2>", title, "</h2>\n");
}

static void write_paragraph(struct document *document, const char *text, bool is_aside)
{
	add_element(document, is_aside ? "<p class=\"aside\">" : "<p>", text, "</p>\n");
}

static void write_code(struct document *document, const char *line)
{
	add_element(document, "<pre>", line, "</pre>\n");
}

static const char *class_of(const struct sheet_column *column)
{
	if (column->flags & SHEET_IS_CODE)
		return " class=\"c\"";
	return column->unit == UNIT_TEXT ? " class=\"t\"" : "";
}

/* A share fills its bar at 100%, and anything else at the column's largest. */
static void write_bar(struct document *document, const struct sheet *sheet, size_t column,
		      double number)
{
	const bool is_share = sheet->columns[column].unit == UNIT_SHARE;
	double full = is_share ? 100 : 0;

	for (size_t row = 0; !is_share && row < sheet_row_count(sheet); row++)
		full = MAX(full, sheet_cell(sheet, row, column)->value.number);
	buffer_printf(document->out, "<td class=\"b\"><i%s style=\"width:%.0f%%\"></i></td>",
		      number > 1.005 * full ? " class=\"over\"" : "",
		      full > 0 ? CLAMP(100 * number / full, 0, 100) : 0);
}

static void write_cell(struct document *document, const struct sheet *sheet, size_t row,
		       size_t column)
{
	const struct cell *cell = sheet_cell(sheet, row, column);
	struct span text = cell_span(cell);
	const bool is_cut = text.length > TEXT_BYTES;

	if (is_cut)
		for (text.length = TEXT_BYTES; (text.at[text.length] & 0xC0) == 0x80;)
			text.length--;
	buffer_printf(document->out, "<td%s>", class_of(&sheet->columns[column]));
	html_add_escaped(document->out, text);
	buffer_add(document->out, is_cut ? "…</td>" : "</td>");
	if (sheet->columns[column].flags & SHEET_HAS_BAR)
		write_bar(document, sheet, column, cell->value.number);
}

static void write_table(struct document *document, const struct sheet *sheet)
{
	buffer_add(document->out, "<div class=\"wide\"><table>\n<thead><tr>");
	for (size_t i = 0; i < sheet->column_count; i++) {
		const struct sheet_column *column = &sheet->columns[i];

		if (sheet_shows(sheet, i))
			buffer_printf(document->out, "<th%s>%s</th>%s",
				      column->unit == UNIT_TEXT ? " class=\"t\"" : "",
				      column->title,
				      column->flags & SHEET_HAS_BAR ? "<th></th>" : "");
	}
	buffer_add(document->out, "</tr></thead>\n");
	for (size_t row = 0; row < sheet_row_count(sheet); row++) {
		buffer_add(document->out, "<tr>");
		for (size_t i = 0; i < sheet->column_count; i++)
			if (sheet_shows(sheet, i))
				write_cell(document, sheet, row, i);
		buffer_add(document->out, "</tr>\n");
	}
	buffer_add(document->out, "</table></div>\n");
}

static void write_findings(struct document *document, size_t count)
{
	const struct account_result *result = document->result;

	svg_write_findings(document, count);
	buffer_add(document->out, "<ol>\n");
	for (size_t i = 0; i < count; i++) {
		add_element(document, "<li><span class=\"aside\">",
			    finding_period(result, &result->findings.items[i]).text, "</span> ");
		add_element(document, "", result->findings.items[i].text, "</li>\n");
	}
	buffer_add(document->out, "</ol>\n");
}

static void write_end(struct document *document)
{
	buffer_add(document->out, "</body>\n</html>\n");
}

const struct document_ops html_ops = { write_begin,    write_heading,	  write_paragraph,
				       write_code,     write_table,	  svg_write_chart,
				       write_findings, html_write_flames, write_end };
