/* Reads a date and a time of day into fields. timestamp.c resolves them to a moment. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "proctop/base/span.h"

/* The year 2200: far from the end of 64 bits of nanoseconds. */
#define TIME_LATEST_S INT64_C(7258118400)

enum time_part {
	TIME_WEEKDAY = 1 << 0,
	TIME_DATE = 1 << 1, /* the month and its day */
	TIME_YEAR = 1 << 2,
	TIME_CLOCK = 1 << 3,
	TIME_SECONDS = 1 << 4,
	TIME_AM_PM = 1 << 5,
	TIME_OFFSET = 1 << 6,
	TIME_ZONE_NAME = 1 << 7,
	/* How they were written. */
	TIME_NO_COLON = 1 << 8,
	TIME_SLASHES = 1 << 9,
	TIME_ISO_T = 1 << 10,
	TIME_AT = 1 << 11,
	TIME_DAY_BY_NAME = 1 << 12,
	TIME_MAYBE_RANGE = 1 << 13, /* "03:00-04:00" */
};

struct time_fields {
	unsigned parts;
	struct tm date; /* today, where none was typed */
	int weekday;
	int64_t clock_s; /* from the start of the date; negative for yesterday */
	int64_t fraction_ns;
	int64_t grain_ns; /* what the last digit counts */
	int64_t zone_s;	  /* east of UTC, with TIME_OFFSET or TIME_ZONE_NAME */
};

/* NULL, or the cause of a refusal, which is empty where the text is of no known form. */
const char *time_parse(struct span text, time_t now, struct time_fields *fields);
