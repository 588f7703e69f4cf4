/* Columns. One table row gives a column to the screen, every writer and --list-columns. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proctop/base/error.h"
#include "proctop/derive/unit.h"
#include "proctop/model/counters.h"
#include "proctop/query/row.h"

/* What the rows of a table are. */
enum subject {
	SUBJECT_TASK,
	SUBJECT_CPU,
	SUBJECT_DEVICE,
	SUBJECT_MAPPING,
	SUBJECT_FILE,
	SUBJECT_FILESYSTEM,
	SUBJECT_SOCKET,
	SUBJECT_GPU,
	SUBJECT_GPU_CLIENT,
	SUBJECT_HOST,
	SUBJECT_METRIC, /* of a node */
	SUBJECT_PROFILE_ENTRY,
	SUBJECT_COUNT,
};

/* How the values of several members become that of their row. */
enum total {
	TOTAL_SUM, /* with a `whole`: the summed parts over the summed wholes */
	TOTAL_MAX,
	TOTAL_MIN,
	TOTAL_SAME, /* where they all agree */
	TOTAL_NONE,
};

enum column_flag {
	/* Threads share it, so it is their process's. */
	COLUMN_OF_PROCESS = 1 << 0,
	/* All that are on one node share it. */
	COLUMN_OF_HOST = 1 << 1,
	/* Taken from the row as a whole; `part` has only an argument. */
	COLUMN_OF_JOB = 1 << 2,
	/* A job has that of its owner, though root may have a process in it. */
	COLUMN_OF_OWNER = 1 << 3,
	/* Its groups are jobs or steps. */
	COLUMN_NAMES_JOB = 1 << 4,
	/* Sorts from low to high unless told otherwise, as text does. */
	COLUMN_RISING = 1 << 5,
	/* Takes the width that is left. */
	COLUMN_WIDE = 1 << 6,
	/* A wide one that needs its least width. */
	COLUMN_PROSE = 1 << 7,
	/* Grows by itself, so the screen leaves out its seconds after a minute. */
	COLUMN_TICKS = 1 << 8,
	/* Its unit is that of the row's `label_column`. */
	COLUMN_UNIT_OF_ROW = 1 << 9,
	/* Its cell is wait_bar_label(), and its value the share of running. */
	COLUMN_WAIT_BAR = 1 << 13,
	/* By default it is shown only on a node with a parallel program. */
	COLUMN_OF_RANKS = 1 << 14,
	/* A rank that means little as a number: the screen names it, where it is the default order.
	 */
	COLUMN_IS_RANKING = 1 << 20,
};

struct measure {
	struct value (*of)(const struct interval *interval, const struct member *member,
			   int argument);
	int argument;
};

struct column {
	const char *name;
	const char *title;
	enum unit unit;
	int width; /* the least */
	enum total total;
	unsigned flags;
	proc_file_set proc_files;
	struct measure part;
	const char *help;
	struct measure whole;
	double scale; /* of part over whole */
};

/* The columns that exist, given the events that are counted. */
struct catalog;

/* NULL when memory runs out. */
struct catalog *catalog_new(struct event_list *events);
struct catalog *catalog_hold(struct catalog *catalog);
/* Drops a reference; the last one frees the catalog. */
void catalog_free(struct catalog *catalog);
struct event_list *catalog_events(const struct catalog *catalog);

/* NULL past the last. */
const struct column *catalog_column(const struct catalog *catalog, enum subject subject,
				    size_t index);
/* By its name, top's name or else its title, in any letter case. NULL if there is none. */
const struct column *catalog_find(const struct catalog *catalog, enum subject subject,
				  struct span name);
/* The counter columns that views show by default, the most useful first. NULL past the last. */
const struct column *catalog_counter(const struct catalog *catalog, size_t index);

struct value column_value(const struct column *column, const struct interval *interval,
			  const struct row *row);

/* Why a counter column has no value, or only a partial one, in this row. */
enum refusal column_refusal(const struct column *column, const struct interval *interval,
			    const struct row *row);
/* All the refusals behind a counter column, where column_refusal() gives the first. */
refusal_set column_refusals(const struct column *column, const struct interval *interval,
			    const struct row *row);

/* The heading of its columns in --list-columns. */
const char *subject_heading(enum subject subject);
/* As --list-columns and the manual name it. */
const char *unit_name(enum unit unit);
