/* Everything that the screen remembers, and the parts that draw and change it. */
#pragma once

#include "builder.h"
#include "cursor.h"
#include "dialog.h"
#include "grid.h"
#include "proctop/query/history.h"
#include "proctop/query/jobs.h"
#include "proctop/query/notes.h"
#include "proctop/ui/ui.h"
#include "seek.h"
#include "ui/keys/profiling.h"
#include "ui/terminal/keyboard.h"
#include "ui/terminal/paint.h"
#include "ui/terminal/terminal.h"
#include "ui_task.h"

/* Lines of the screen; a part that does not fit has no rows. */
struct region {
	int y;
	int rows;
};

struct screen_layout {
	int width;
	struct region header, each_cpu, limits, finding, tabs, caption, titles, table, totals,
		devices, job, note, panes, timeline, footer;
};

/* A part of the last frame that answers a click. */
struct hotspot {
	int y, left, right;
	void (*act)(struct ui *ui, int argument);
	int argument;
};

/* Where Esc returns to. */
struct level {
	enum view_id view;
	struct scope scope;
	struct cursor cursor;
	char name[128]; /* of the row that was entered */
};

struct ui {
	const struct ui_options *options;
	struct query *query; /* the builder changes it, where there is one */
	struct builder *builder;
	struct spec *spec;
	struct source *source;
	struct palette palette;

	struct screen_layout screen_layout;
	struct cursor cursor;
	struct grid grid;
	struct grid device_grid;
	struct notes notes;
	struct history history;
	struct cpu_map cpu_map;
	enum subject history_subject;
	size_t hotspot_count;
	struct hotspot hotspots[TABLE_COLUMN_LIMIT + 32];

	size_t depth;
	struct level levels[6];
	enum view_id previous_view;
	row_id_array tags;
	struct profile_view_state profiling;
	struct dialog dialog;
	struct finding sought; /* whose row is to be selected */
	bool seeks_finding;
	struct ui_task *ui_task;
	char message[512];
	enum style message_style;
	int64_t message_until_ns;

	int64_t due_ns;	  /* of the next sample */
	int64_t asked_ns; /* when the one under way was asked for; 0 if none is */
	bool is_paused;
	struct seek_state seeker;
	uint64_t samples_taken;
	bool needs_query; /* the spec or the snapshot has changed */
	bool is_done;
};

/* bands.c */
void screen_layout_arrange(struct ui *ui);

/* screen.c */
void screen_arrange(struct ui *ui);
void screen_draw(struct ui *ui);
struct pen screen_pen(const struct ui *ui, int y);
const struct row *screen_row_on(const struct ui *ui, size_t line);
/* Makes the cells from `left` to the pen answer a click. */
void screen_add_hotspot(struct ui *ui, const struct pen *pen, int left,
			void (*act)(struct ui *, int), int argument);
__attribute__((format(printf, 3, 4))) void screen_say(struct ui *ui, enum style style,
						      const char *format, ...);
/* Passes on `is_so`; where it is false, says that memory has run out. */
bool screen_had_memory(struct ui *ui, bool is_so);
/* The PID and name, or a group's key. */
char *row_title(const struct row *row, char *out, size_t size);

/* header.c, tabs.c */
void header_draw(const struct ui *ui);
int header_each_cpu_rows(const struct ui *ui, int width, int most);
void tabs_draw(struct ui *ui);

/* job_region.c */
int job_region_rows(const struct ui *ui, int height);
/* What the band needs read of the selected row. */
proc_file_set job_region_proc_files(const struct ui *ui);
void job_region_draw(struct ui *ui);
/* The header's line for a container. */
void limits_draw(const struct ui *ui);

/* panes.c */
bool panes_apply(const struct ui *ui);
/* Has the history follow their columns; returns what they need read. */
proc_file_set panes_prepare(struct ui *ui);
/* Adds the rows in sight to the history. */
void panes_record(struct ui *ui);
void panes_draw(const struct ui *ui);

/* timeline.c */
int timeline_rows(const struct ui *ui);
void timeline_draw(const struct ui *ui);
/* False if that is not on the timeline. */
bool timeline_click(struct ui *ui, int y, int x);

/* keys.c */
void keys_handle(struct ui *ui, int key);
void keys_draw_bar(struct ui *ui, struct pen *pen);
/* One key of the bar. A click on it presses the key. */
void keys_draw_key(struct ui *ui, struct pen *pen, int key, const char *name, const char *word);

/* loop.c */
const struct row *ui_selected(const struct ui *ui);
