/* Moments as people type and read them, in the local zone unless they name another. */
#pragma once

#include <stdint.h>

#include "proctop/base/error.h"
#include "proctop/base/span.h"
#include "proctop/base/units.h"

/* Wall times. */
struct when_context {
	int64_t now_ns; /* for "yesterday" and "10m ago" */
	/* A time with no day is the one within these, or else the closest to them. */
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
 * "03:00", "3am", "yesterday 3:00", "monday 3:00", "2026-12-24 03:00", ISO 8601, "10m ago", "+1h",
 * "now", "@1798081200". Reads no file once tzset() has been called.
 */
int when_parse(struct span text, const struct when_context *context, struct when *when,
	       struct error *error);

enum when_form {
	WHEN_TIME,     /* "03:00:00" */
	WHEN_DAY_TIME, /* "Dec 24 03:00" */
	WHEN_IN_FULL,  /* "2026-12-24 03:00:00" */
};

struct label when_label(int64_t wall_ns, enum when_form form);
