/* Quantities as people read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/span.h"

/* A formatted quantity, returned by value. */
struct label {
	char text[32];
};

/* The power of 1024 in which memory is shown. */
enum memory_unit {
	MEMORY_UNIT_AUTO,
	MEMORY_UNIT_KIB,
	MEMORY_UNIT_MIB,
	MEMORY_UNIT_GIB,
	MEMORY_UNIT_TIB,
	MEMORY_UNIT_PIB,
};

/* "0", "512B", "9.1M", "516M": powers of 1024, in four cells unless the unit is fixed. */
struct label units_bytes(double bytes, enum memory_unit unit);
/* "0", "0.4", "268", "4.1G": powers of 1000, in four cells. */
struct label units_count(double count);
/* As "%.*f%s" with no decimal or one, at a fraction of the cost: a table has thousands. */
struct label units_fixed(double number, bool has_decimal, const char *suffix);
/* "0.0", "99.8", "1200". */
struct label units_percent(double percent);
/* "850us", "12ms", "45s", "12m05s", "3h05m", "12d03h". */
struct label units_duration(double duration_s);
/* "0:01.25" and "59:59.99" as in top, then as units_duration(). */
struct label units_cpu_time(double time_s);
/* "1s", "0.5s": exact enough for quantity_parse_duration() to read back. */
struct label units_delay(int64_t delay_ns);
const char *units_memory_unit_name(enum memory_unit unit);
