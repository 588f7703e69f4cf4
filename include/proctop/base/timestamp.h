/* Moments as people type and read them, in the local zone unless they name another. */
#pragma once

#include <stdint.h>

#include "proctop/base/error.h"
#include "proctop/base/span.h"
#include "proctop/base/units.h"

/* Wall times. */
struct timestamp_context {
	int64_t now_ns; /* for "yesterday" and "10m ago" */
	/* A time with no day or no year is the one within these, or else the closest to them.
	 * Both are 0 while no recording is open. */
	int64_t first_ns;
	int64_t last_ns;
	/* Of several, it is the nearest to this. "+10m" and "-10m" count from here too. */
	int64_t near_ns;
};

/* The first and the last nanosecond of the second, or of the fraction, that was typed. */
struct when {
	int64_t first_ns;
	int64_t last_ns;
};

/*
 * "03:00", "3am", "yesterday noon", "monday 3:00", "Dec 24 03:00", ISO 8601, what date and dmesg -T
 * print, "10m ago", "+1h", "now-1hour", "@1798081200". Reads no file once tzset() has been called.
 */
int timestamp_parse(struct span text, const struct timestamp_context *context, struct when *when,
		    struct error *error);

/* Also takes a zone's name, as in "03:00 Europe/Berlin". It sets TZ for a moment: no thread may
 * run. */
int timestamp_parse_with_zone(struct span text, const struct timestamp_context *context,
			      struct when *when, struct error *error);

enum timestamp_form {
	TIMESTAMP_TIME,	    /* "03:00:00" */
	TIMESTAMP_DAY_TIME, /* "Dec 24 03:00" */
	TIMESTAMP_IN_FULL,  /* "2026-12-24 03:00:00" */
};

struct label timestamp_label(int64_t wall_ns, enum timestamp_form form);
