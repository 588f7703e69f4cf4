/* What a number measures, which decides how it is written. */
#pragma once

enum unit {
	UNIT_TEXT,
	UNIT_INTEGER, /* an id or a small count, shown in full */
	UNIT_MEMORY,
	UNIT_BYTES,
	UNIT_BYTE_RATE,
	UNIT_GROWTH, /* bytes a second, of either sign */
	UNIT_COUNT,
	UNIT_RATE,
	UNIT_PERCENT,
	UNIT_SHARE, /* per cent, drawn as a bar on screen */
	UNIT_RATIO,
	UNIT_SECONDS,
	UNIT_CPU_TIME,
	UNIT_TIME,   /* seconds since 1970 */
	UNIT_SIGNAL, /* its number, shown by name */
};
