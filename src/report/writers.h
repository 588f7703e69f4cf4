/* One writer for each format. */
#pragma once

#include "proctop/report/report.h"

struct report {
	const struct query *query;
	size_t row_count;
	bool is_first;
	struct buffer *out;
	const struct report_options *options;
};

void text_write(const struct report *report);
void csv_write(const struct report *report);
void json_write(const struct report *report);
void folded_write(const struct report *report);
void prometheus_write(const struct report *report);
void top_write(const struct report *report);

/* In UTC: 2026-12-25T14:02:11.004Z. */
void write_time(struct buffer *out, int64_t wall_ns);
/* In base units, without an exponent, and with a point in every locale. */
void write_number(struct buffer *out, double number, enum unit unit);
