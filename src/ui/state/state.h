/* All that the screen remembers. ui/draw shows it, and ui/keys changes it. */
#pragma once

#include "builder.h"
#include "cursor.h"
#include "dialog.h"
#include "flame_graph.h"
#include "grid.h"
#include "proctop/query/busiest_file.h"
#include "proctop/query/history.h"
#include "proctop/query/jobs.h"
#include "proctop/query/notes.h"
#include "proctop/ui/ui.h"
#include "seek.h"
#include "selection_timeline.h"
#include "ui/terminal/keyboard.h"
#include "ui/terminal/paint.h"
#include "ui_task.h"

/* From the top of the screen to its bottom. */
enum region_id {
	REGION_HEADER,
	REGION_GPUS,
	REGION_LIMITS,
	REGION_EACH_CPU,
	REGION_FINDING,
	REGION_TABS,
	REGION_CAPTION,
	REGION_TITLES,
	REGION_TABLE,
	REGION_TOTALS,
	REGION_NOTE,
	REGION_DEVICES,
	REGION_JOB,
	REGION_PANES,
	REGION_TIMELINE,
	REGION_FOOTER,
	REGION_COUNT,
};

/* Lines of the screen; a region that does not fit has no rows. */
struct region {
	int y;
	int rows;
};

enum hotspot_kind {
	HOTSPOT_KEY,   /* the argument is the key */
	HOTSPOT_TAB,   /* the view */
	HOTSPOT_TITLE, /* the column's place in the grid */
	HOTSPOT_FLAME, /* the call */
	HOTSPOT_TRAIL,
	HOTSPOT_FINDING,
};

/* Cells of the last frame that answer a click. */
struct hotspot {
	int y, left, right;
	enum hotspot_kind kind;
	int argument;
};

/* Where Esc returns to. */
struct level {
	enum view_id view;
	struct scope scope;
	struct cursor cursor;
	char name[128]; /* of the row that was entered */
	char scope_where[CONDITIONS_SIZE];
};

struct profile_view_state {
	char target[128]; /* the title of the sampled row */
	/* The rows that have been entered; only the cursor and the name are set. */
	struct level group;
	struct level function;

	/* Where `p` was pressed; the levels above that one are still in place. */
	bool can_return;
	size_t depth;
	struct level origin;
};

struct ui {
	const struct ui_options *options;
	struct query *query; /* the builder changes it, where there is one */
	struct builder *builder;
	struct spec *spec;
	struct source *source;
	struct palette palette;

	int width;
	struct region regions[REGION_COUNT];
	struct cursor cursor;
	struct grid grid;
	struct grid device_grid;
	struct notes notes;
	struct history history;
	struct busiest_file busiest_file;
	struct cpu_map cpu_map;
	enum subject history_subject;
	size_t hotspot_count;
	struct hotspot hotspots[TABLE_COLUMN_LIMIT + 32];

	size_t depth;
	struct level levels[6];
	enum view_id previous_view;
	struct cursor choices[SUBJECT_COUNT][2]; /* for single rows, and for groups */
	unsigned ones_in_a_row;			 /* presses of 1, which may begin a PID */
	int64_t last_one_ns;
	row_id_array tags;
	struct profile_view_state profiling;
	struct flame_graph flame;
	struct dialog dialog;
	struct finding sought; /* whose row is to be selected */
	bool seeks_finding;
	struct ui_task *task;
	char message[512];
	enum style message_style;
	int64_t message_until_ns;

	int64_t due_ns;	  /* of the next sample */
	int64_t asked_ns; /* when the sample under way was asked for; 0 if none is */
	bool is_paused;
	struct seek_state seeker;
	struct selection_timeline *selection_timeline;
	uint64_t samples_taken;
	bool is_drawn;	  /* the first frame is on the screen */
	bool needs_query; /* the spec or the snapshot has changed */
	bool is_done;
};

/* The view from which the present rows were entered, or else the present view. */
enum view_id ui_top_view(const struct ui *ui);
bool ui_offers_tab(const struct ui *ui, enum view_id view);
/* With --perf-data there is no host to show, and no view but the profile. */
bool ui_shows_perf_data(const struct ui *ui);
bool ui_has_several_hosts(const struct ui *ui);
/* The one host that the screen is narrowed to; NULL for none. */
const struct query_host *ui_chosen_host(const struct ui *ui);
bool ui_may_signal(const struct ui *ui);

/* NULL in an empty table. */
const struct row *ui_selected(const struct ui *ui);
const struct row *ui_row_on(const struct ui *ui, size_t line);
/* The PID and name, or a group's key. */
char *row_title(const struct row *row, char *out, size_t size);

/* Shows a message in the footer for a few seconds. */
__attribute__((format(printf, 3, 4))) void ui_say(struct ui *ui, enum style style,
						  const char *format, ...);
/* Returns `is_so`; where that is false, says that memory has run out. */
bool ui_had_memory(struct ui *ui, bool is_so);

/* Replaces the counters' columns. False, with a message, when memory runs out. */
bool ui_set_events(struct ui *ui, struct event_list *events);
void ui_free(struct ui *ui);
