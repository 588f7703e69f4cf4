/* What the user has asked to see, and how. Options, the config file and keys all change this. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "proctop/base/array.h"
#include "proctop/base/units.h"
#include "proctop/base/utf8.h"
#include "proctop/query/conditions.h"
#include "proctop/query/view.h"

enum {
	SPEC_TEXT_SIZE = 256
};

/* As --columns and --sort take them; empty for the view's own. */
struct layout {
	char columns[2048];
	char sort[EVENT_NAME_SIZE + 16];
};

struct selected_user {
	uid_t uid;	      /* on this machine */
	uint16_t name_at;     /* in the selection's text */
	uint16_t name_length; /* 0 where a number was typed */
};

/* Different kinds combine with AND. */
struct selection {
	int_array pids;
	bool has_user;
	bool excludes_user;
	size_t user_count;
	struct selected_user users[64];
	char user[1024]; /* as --user takes them: "ann,bob" or "!ann,!bob" */
	char filter[SPEC_TEXT_SIZE];
	char cgroup[1024];
	struct job_list *job_list; /* NULL for all */
	char jobs[SPEC_TEXT_SIZE]; /* the start of that list, to be shown */
	int_array cpus;
	uint64_t host_id; /* of the one node to list, among several; 0 for all */
	bool hides_idle;
	bool hides_kernel_threads;
	pid_t ancestor;	     /* only its descendants; 0 for all */
	int_array strangers; /* its children that are left out, with theirs; rising */
	pid_t own_pid;	     /* proctop's, where it shows its own machine live; otherwise 0 */
};

enum scope_kind {
	SCOPE_ALL,
	SCOPE_GROUP,   /* the members of one group */
	SCOPE_JOB,     /* the steps of one job */
	SCOPE_STEP,    /* the processes of one step, or of a job that has none */
	SCOPE_PROCESS, /* the threads, mappings or files of one process */
	SCOPE_CPU,     /* the threads that have run on one CPU, whose number is the row's hash */
	SCOPE_GPU,     /* the clients of one GPU */
};

/* What Enter has narrowed the table to. */
struct scope {
	enum scope_kind kind;
	struct row_id row;
};

/* What `p` was pressed on; without a row, all that is selected. */
struct profile_target {
	bool has_row;
	struct row_id row;
	/* Of the table that the row is in. */
	enum view_id view;
	enum grouping grouping;
	struct scope scope;
};

/* A row of the profile that has been entered. */
struct profile_focus {
	bool is_set;
	uint64_t hash;
};

/* Which functions a live profile shows, as chosen with a key. */
enum profile_frames {
	FRAMES_USUAL, /* on screen, Python's where they take most of the time */
	FRAMES_PYTHON,
	FRAMES_NATIVE,
};

struct profile_spec {
	char file[PATH_MAX];	    /* that perf wrote; empty for a live profile */
	char event[SPEC_TEXT_SIZE]; /* a name or a number; empty for the first with samples */
	struct profile_target target;
	uint64_t restarts;
	bool is_cumulative; /* in batch too, as always on screen */
	bool asks_python;   /* --python */
	enum profile_frames frames;
	enum grouping grouping;
	struct profile_focus group;    /* list its functions */
	struct profile_focus function; /* list its callers and callees */
};

static inline bool profile_spec_is_python(const struct profile_spec *profile)
{
	return profile->frames == FRAMES_USUAL ? profile->asks_python
					       : profile->frames == FRAMES_PYTHON;
}

struct spec {
	enum view_id view;
	enum grouping grouping;
	bool shows_threads;
	bool shows_command_line;
	bool totals_cgroup; /* one row for the selected cgroup and all below it */
	bool adds_counters; /* to every view: events were asked for */
	struct selection selection;
	struct layout layouts[VIEW_COUNT];
	char where[SUBJECT_COUNT][CONDITIONS_SIZE];
	struct scope scope;
	char scope_where[CONDITIONS_SIZE]; /* in place of `where`, which is about the rows outside
					    */
	row_id_array folded;
	struct profile_spec profile;
	char events[2048];	/* as typed */
	const char *job_report; /* the file of the selected job, if that has ended; or NULL */

	int64_t delay_ns;
	enum memory_unit memory_unit;
	enum charset charset;
	bool shows_each_cpu;
	bool shows_panes;
};

void spec_free(struct spec *spec);
int spec_parse_delay(struct span text, int64_t *delay_ns, struct error *error);

const struct view *spec_view(const struct spec *spec);
/* What is in force, given the view and the scope. */
enum grouping spec_grouping(const struct spec *spec);
bool spec_lists_threads(const struct spec *spec);
/* The conditions on the present rows; empty for none. */
const char *spec_where(const struct spec *spec);
void spec_set_where(struct spec *spec, const char *text);

void selection_clear_users(struct selection *selection);
/* Takes a name or a number, without its "!". False if the list is full. */
bool selection_add_user(struct selection *selection, struct span name, uid_t uid);

/* Whether the user has chosen some tasks, or one node. */
bool selection_narrows(const struct selection *selection);
/* The same, leaving the cgroup aside. */
bool selection_narrows_cgroups(const struct selection *selection);
