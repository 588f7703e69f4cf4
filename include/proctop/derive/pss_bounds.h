/*
 * Bounds on the summed PSS of a set of processes. Their PSS readings are of different ages, and the
 * plain sum can be far off either way: a fork shares out pages that the parent's old reading still
 * holds in full, and copy-on-write adds pages without a change of RSS.
 */
#pragma once

#include "proctop/base/array.h"
#include "proctop/model/snapshot.h"

/* What `stat` and `statm` say of a process, in bytes. */
struct resident {
	double rss;
	double anon;	/* all of the RSS where `statm` was not read */
	double faulted; /* a page for each fault */
};

/* One process, and what has happened to it since its PSS was read. */
struct pss_member {
	struct task_id id;
	pid_t ppid;
	enum status status; /* of its PSS */
	bool is_new;
	bool is_fork;
	bool shares_anon; /* with its parent or children */
	bool has_changed;
	struct resident now;
	double gained; /* the most that it can have added to the sum */

	int64_t read_ns; /* 0 before the first reading */
	struct resident at_read;
	double pss;
	double uss;
	double pss_anon;
	bool had_shared_anon;
	double released_seen; /* pss_bounds.released at the reading */

	int64_t mapped_ns; /* when it last mapped more pages of files */
	int64_t joined_ns; /* others' earlier readings may hold its share of the shared pages */
};

typedef ARRAY_OF(struct pss_member) pss_member_array;

/* All zeros is a set that has not been seen yet. */
struct pss_bounds {
	double low;
	double high;
	enum status status; /* partial if some members cannot be read; unknown if none has been */

	int64_t time_ns;
	int64_t boot_ns;
	double high_by_gains;	  /* `high`, before the newest readings lowered it */
	int64_t newest_read_ns;	  /* of those readings */
	double low_by_readings;	  /* `low`, before `high` capped it */
	pss_member_array members; /* in rising order of pid */
	pss_member_array previous;
	size_t cursor;	 /* in `previous` */
	double gained;	 /* by all members, in this snapshot */
	double doubtful; /* the shares of members that have left or shrunk, in this snapshot */
	double released; /* all the shared pages that members have ever left to the others */
	bool is_amended; /* this snapshot has the same scan as the last */
	bool has_failed;
};

/* For each snapshot: begin, add every process in rising order of pid, and end. */
void pss_bounds_begin(struct pss_bounds *bounds, const struct snapshot *now);
void pss_bounds_add(struct pss_bounds *bounds, const struct task *process);
/* -ENOMEM where a process was lost, which leaves the bounds untrue for this snapshot. */
int pss_bounds_end(struct pss_bounds *bounds);
void pss_bounds_free(struct pss_bounds *bounds);

/* The peak of a sum that is known only by its bounds. All zeros is none yet. */
struct pss_peak {
	double low;
	double high; /* that lasted: a bound that the next readings took back is left out */
	bool is_known;
	enum status status;

	int64_t time_ns; /* of the newest sample */
	double newest_high;
	double earlier_high;
};

void pss_peak_update(struct pss_peak *peak, const struct pss_bounds *bounds, double high);
/* The lower bound; partial unless the peak is sure to be within a tenth of that. */
struct value pss_peak_value(const struct pss_peak *peak);
