/* Times and numbers, as every format for machines writes them. */
#include <math.h>

#include "proctop/base/clock.h"
#include "writers.h"

void write_time(struct buffer *out, int64_t wall_ns)
{
	const time_t whole = wall_ns / NS_PER_S;
	struct tm utc;

	gmtime_r(&whole, &utc);
	buffer_printf(out, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", utc.tm_year + 1900,
		      utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec,
		      (int)(wall_ns % NS_PER_S / NS_PER_MS));
}

void write_number(struct buffer *out, double number, enum unit unit)
{
	const bool is_size = unit == UNIT_MEMORY || unit == UNIT_BYTES;

	if (unit == UNIT_TIME) {
		write_time(out, llround(CLAMP(number, 0, 9e9) * 1000) * NS_PER_MS);
		return;
	}
	if (fabs(number) < 1e-9) /* it would round to "-0" */
		number = 0;
	if (is_size || (number == floor(number) && fabs(number) < 1e18)) {
		buffer_printf(out, "%.0f", number);
		return;
	}
	/* What is tiny is still not 0. */
	buffer_printf(out, "%.*f", fabs(number) < 0.001 ? 9 : fabs(number) < 1 ? 6 : 3, number);

	struct span digits = buffer_span(out);
	while (!out->failed && span_strip_suffix(&digits, "0"))
		continue;
	span_strip_suffix(&digits, ".");
	out->length = digits.length;
}
