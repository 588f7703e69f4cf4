#include "proctop/report/report.h"

#include "writers.h"

static const struct {
	const char *name;
	void (*write)(const struct report *report);
} formats[] = {
	[FORMAT_TEXT] = { "text", text_write },
	[FORMAT_CSV] = { "csv", csv_write },
	[FORMAT_JSON] = { "json", json_write },
	[FORMAT_FOLDED] = { "folded", folded_write },
	[FORMAT_PROMETHEUS] = { "prometheus", prometheus_write },
	[FORMAT_TOP] = { "top", top_write },
};

int format_parse(struct span name, enum format *format, struct error *error)
{
	struct choice choice = { .nearest.typed = name };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (choice_offer(&choice, formats[i].name)) {
			*format = (enum format)i;
			return 0;
		}
	}
	return choice_error(&choice, "format", error);
}

void report_write(const struct query *query, const struct report_options *options, bool is_first,
		  struct buffer *out)
{
	const size_t row_count = MIN(query->table.rows.count, options->row_limit);

	formats[options->format].write(
		&(struct report){ query, row_count, is_first, out, options });
}
