#include "proctop/report/account_writer.h"

#include <string.h>

#include "document.h"

enum account_format account_format_of(const char *path)
{
	const char *dot = strrchr(path, '.');
	const struct span end = span_of(dot ? dot : "");

	if (span_is_any_case(end, ".html") || span_is_any_case(end, ".htm"))
		return ACCOUNT_HTML;
	return span_is_any_case(end, ".json") ? ACCOUNT_JSON : ACCOUNT_TEXT;
}

void account_write(const struct account_result *result, enum account_format format,
		   struct buffer *out)
{
	if (format == ACCOUNT_JSON)
		account_json_write(result, out);
	else
		document_write(&(struct document){ format == ACCOUNT_HTML ? &html_ops : &text_ops,
						   result, out });
}
