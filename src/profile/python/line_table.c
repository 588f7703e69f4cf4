#include "line_table.h"

enum {
	NO_LINE = -128, /* in 3.10 */

	/* From 3.11: an entry's first byte has this bit, a form, and a length in instructions. */
	STARTS_ENTRY = 0x80,
	FORM_SAME_LINE = 10, /* the next two forms are one and two lines on */
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14,
	VARINT_GOES_ON = 0x40,
	VARINT_BITS = 6,
};

/* Each pair steps to the start of a line. */
static int64_t find_in_3_9(const uint8_t *at, const uint8_t *end, int64_t offset)
{
	int64_t line = 0;

	for (; end - at >= 2 && (offset -= at[0]) >= 0; at += 2)
		line += (int8_t)at[1];
	return line;
}

/* Each pair is the length of a range, and the step to its line. */
static int64_t find_in_3_10(const uint8_t *at, const uint8_t *end, int64_t offset)
{
	int64_t line = 0;

	for (; end - at >= 2 && offset >= 0; at += 2) {
		line += (int8_t)at[1] == NO_LINE ? 0 : (int8_t)at[1];
		offset -= at[0];
	}
	return line;
}

static int64_t signed_varint(const uint8_t *at, const uint8_t *end)
{
	int64_t number = 0;

	for (unsigned shift = 0; at < end && shift < 32; at++, shift += VARINT_BITS) {
		number |= (int64_t)(*at % VARINT_GOES_ON) << shift;
		if (!(*at & VARINT_GOES_ON))
			break;
	}
	return number % 2 ? -(number / 2) : number / 2;
}

static int64_t find_in_locations(const uint8_t *at, const uint8_t *end, int64_t offset)
{
	int64_t line = 0;

	for (; at < end && offset >= 0; at++) {
		const int form = *at >> 3 & 15;

		if (!(*at & STARTS_ENTRY))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += signed_varint(at + 1, end);
		else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
			line += form - FORM_SAME_LINE;
		offset -= (int64_t)((*at & 7) + 1) * 2;
	}
	return line;
}

int64_t line_table_find(unsigned minor, struct span table, int64_t offset)
{
	const uint8_t *at = (const uint8_t *)table.at;

	if (minor == 9)
		return find_in_3_9(at, at + table.length, offset);
	return minor == 10 ? find_in_3_10(at, at + table.length, offset)
			   : find_in_locations(at, at + table.length, offset);
}
