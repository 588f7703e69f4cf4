/* Everything that options and config files can set. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "proctop/perf/host.h"
#include "proctop/query/spec.h"
#include "proctop/report/report.h"

#define CGROUP_DIRECTORY "/sys/fs/cgroup"

enum {
	REPORT_FILE_LIMIT = 4
};

enum request {
	REQUEST_MONITOR,
	REQUEST_HELP,
	REQUEST_VERSION,
	REQUEST_COLUMNS,
	REQUEST_EVENTS,
	REQUEST_CHECK,
};

/* Columns are checked once the view and the events are known, so errors need their place kept. */
struct placed_text {
	char text[sizeof((struct layout *)0)->columns];
	char place[PATH_MAX + 16]; /* "FILE:LINE", or empty for the command line */
};

struct placed_layout {
	struct placed_text columns;
	struct placed_text sort;
};

/* What a line of a config file has set, as hashes. */
struct config_mark {
	uint64_t key;
	uint64_t value;
};

struct node_settings {
	size_t list_count;
	const char *lists[16]; /* of --hosts, in the command line's own memory */
	bool are_of_job;
	bool is_agent;
	char ssh[1024];
	char program[1024];
};

struct settings {
	enum request request;
	struct spec spec;
	struct report_options report;
	struct node_settings nodes;
	bool is_batch;
	bool names_format;
	bool names_delay; /* on the command line */
	bool is_readonly;
	bool is_ascii;
	bool has_no_color;
	bool has_no_counters;
	bool cgroup_is_directory; /* it was given as a path below CGROUP_DIRECTORY */
	char output[PATH_MAX];
	char summary[PATH_MAX];
	size_t report_count; /* of --report */
	char report_paths[REPORT_FILE_LIMIT][PATH_MAX];
	char job_reports[PATH_MAX]; /* the folder of the epilog script */
	char job_report[400];	    /* what `spec.job_report` points to */
	char record[PATH_MAX];
	int64_t record_age_ns; /* these two limit a folder; 0 for no limit */
	uint64_t record_size;
	bool names_record_limit;
	bool asks_for_reports; /* by an option, and not only for want of a terminal */
	char *const *command;  /* the words after --; NULL for none */
	ARRAY_OF(char *) replays;
	char begin[80];
	char end[80];
	char root[PATH_MAX];
	char config[PATH_MAX];

	/* What the file or command line now being read has said. */
	const char *place;
	uint64_t options_given; /* on the command line: a bit for each row of the options table */
	bool is_repeat;		/* the option now being read is among them */
	bool names_view;
	bool names_events;
	struct placed_layout unbound; /* for the view that it ends up choosing */

	struct placed_layout layouts[VIEW_COUNT];
	struct placed_text where;
	enum view_id where_view; /* VIEW_COUNT until it is bound, as the layout is */
	ARRAY_OF(struct config_mark) config_marks;
	char events_place[PATH_MAX + 16];
};

/* NULL when memory runs out. */
struct settings *settings_new(bool is_batch);
void settings_free(struct settings *settings);

/* Ends one file, or the command line: its columns and order go to the view that it leaves. */
void settings_bind_layout(struct settings *settings);

/* With --hosts or -A. */
bool settings_name_hosts(const struct settings *settings);
/* Shapes the table for the format, or says why it cannot be done. */
int format_rules_apply(struct settings *settings, struct error *error);
/* Refuses what does not go with --report. */
int report_rules_apply(struct settings *settings, struct error *error);
bool settings_report_to_stream(const struct settings *settings);
/* Sets `spec.job_report`, where the job of -j has one. */
void settings_find_job_report(struct settings *settings);
/* Chooses the view that the command line implies, and refuses what contradicts itself. */
int settings_conclude(struct settings *settings, struct error *error);

int settings_check_layout(const struct settings *settings, const struct query *query,
			  struct perf_host *perf, enum view_id view,
			  const struct placed_layout *typed, struct error *error);
/* Checks the layouts and --where against the query's columns, and puts them in force. */
int settings_apply_layouts(struct settings *settings, const struct query *query,
			   struct perf_host *perf, struct error *error);
