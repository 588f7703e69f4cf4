/* The tables of columns, and the arithmetic that they share. */
#pragma once

#include "proctop/query/column.h"

/* Every measure has the same signature, whichever of its arguments it needs. */
#define MEASURE(name)                                                                     \
	static struct value name(__attribute__((unused)) const struct interval *interval, \
				 __attribute__((unused)) const struct member *member,     \
				 __attribute__((unused)) int argument)

struct value measure_host(const struct interval *interval, const struct member *member,
			  int argument);
#define HOST_COLUMN                                                                  \
	{                                                                            \
		"host", "HOST", UNIT_TEXT, 4, TOTAL_SAME, 0, 0, { measure_host, 0 }, \
			.help = "Name of the node"                                   \
	}

struct column_table {
	const struct column *columns;
	size_t count;
};

struct column_table task_columns(void);
/* Whether the order of processes that share their records with the sample before stays the same. */
bool column_is_steady(const struct column *column);
struct column_table job_columns(void);
struct column_table ended_columns(void);
struct column_table wait_columns(void);
struct column_table rank_columns(void);
struct column_table host_columns(void);
struct column_table metric_columns(void);
/* The column of the Hosts view for an enum figure. */
const struct column *metric_column(unsigned figure);
struct column_table cpu_columns(void);
struct column_table device_columns(void);
struct column_table mapping_columns(void);
/* Of the process that holds a row's file or socket; none where the member has no process. */
struct column_table holder_columns(void);
/* As the process's own column of that name. */
struct value holder_value(struct column_table table, const char *name,
			  const struct interval *interval, const struct member *member);
struct column_table file_columns(void);
struct column_table filesystem_columns(void);
struct column_table traffic_columns(void);
struct column_table socket_columns(void);
struct column_table profile_columns(void);
struct column_table gpu_columns(void);
struct column_table gpu_client_columns(void);
struct column_table gpu_use_columns(void);
struct value gpu_column_value(const struct column *column, const struct interval *interval,
			      const struct row *row);
/* Text that is in no snapshot; none if it is empty. */
struct value value_of_text(const struct interval *interval, const char *text);
struct value job_column_value(const struct column *column, const struct interval *interval,
			      const struct row *row);

/* hugetlb.c: huge pages from the pool, which are in neither RSS nor PSS. */
bool hugetlb_may_be_in_use(const struct snapshot *now);
/* What the row's processes map. A page that several of them share counts once. */
struct value hugetlb_of_row(const struct interval *interval, const struct row *row);
/* The row's PSS with that. Where PSS is denied, huge pages alone give a partial figure. */
struct value hugetlb_added_to(struct value pss, const struct interval *interval,
			      const struct row *row);

/* Room for a rate and a total of each event, and the ratios. */
enum {
	COUNTER_COLUMN_LIMIT = 2 * EVENT_LIMIT + 16
};

struct counter_columns {
	size_t count;
	struct column columns[COUNTER_COLUMN_LIMIT];
	size_t shown_count;
	const struct column *shown[COUNTER_COLUMN_LIMIT];
	char total_names[EVENT_LIMIT][EVENT_NAME_SIZE + 8];
	char titles[EVENT_LIMIT][EVENT_NAME_SIZE + 24];
};

void counter_columns_build(struct counter_columns *built, const struct event_list *events);
enum refusal counter_refusal(const struct interval *interval, const struct member *member,
			     int event);
/* Whether the kernel will count none of the events on that cgroup. */
bool cgroup_is_refused(const struct interval *interval, struct text *cgroup);
struct counted member_counted(const struct member *member);
