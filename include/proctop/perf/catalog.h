/* The sets and events that this user can count on this machine. */
#pragma once

#include "proctop/perf/host.h"

/* In the order of the listing. */
enum catalog_kind {
	CATALOG_SET,
	CATALOG_HARDWARE,
	CATALOG_SOFTWARE,
	CATALOG_CACHE,
	CATALOG_PMU,
	/* These two run to thousands of entries. */
	CATALOG_LIBPFM,
	CATALOG_TRACEPOINT,
};

/* Its strings last for one visit. */
struct catalog_entry {
	const char *name; /* as event_list_parse() takes it */
	enum catalog_kind kind;
	const char *description; /* may be empty */
};

/* Embed it in the visitor's own data. A negative errno from visit() ends the listing. */
struct catalog_visitor {
	int (*visit)(struct catalog_visitor *visitor, const struct catalog_entry *entry);
};

/*
 * Visits the kinds up to and including `last`. Opens each event to see that it works, but of the
 * tracepoints only a sample. Returns 0 or a negative errno.
 */
int catalog_list(struct perf_host *host, enum catalog_kind last, struct catalog_visitor *visitor);

const char *catalog_kind_name(enum catalog_kind kind);
