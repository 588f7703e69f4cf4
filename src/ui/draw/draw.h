/* Lays out and draws the screen. It reads no keys: a click's meaning is left as a hotspot. */
#pragma once

#include "ui/state/state.h"

/* Fits the regions, the cursor and the columns to the table and the terminal. */
void screen_arrange(struct ui *ui);
void screen_draw(struct ui *ui);
struct pen screen_pen(const struct ui *ui, int y);
/* Makes the cells from `left` to the pen answer a click. */
void screen_add_hotspot(struct ui *ui, const struct pen *pen, int left, enum hotspot_kind kind,
			int argument);

/* Draws one region, which has at least one row. */
typedef void region_draw(struct ui *ui, struct region region);

region_draw header_draw, gpu_line_draw, limits_draw, each_cpu_draw, finding_line_draw, tabs_draw,
	profile_caption_draw, table_draw, devices_draw, job_region_draw, panes_draw, timeline_draw,
	key_bar_draw;

int each_cpu_rows(const struct ui *ui, int most);
int job_region_rows(const struct ui *ui, int height);
int panes_rows(const struct ui *ui, int height);
int timeline_rows(const struct ui *ui);

/* What the job region needs read of the selected row. */
proc_file_set job_region_proc_files(const struct ui *ui);
/* Has the history follow the panes' columns; returns what they need read. */
proc_file_set panes_prepare(struct ui *ui);
/* Notes the busiest file of the selected process; returns whether its open files are needed. */
bool panes_want_open_files(struct ui *ui);
/* Adds the node and the rows in sight to the history. */
void panes_record(struct ui *ui);
/* The selected task, where its Python stacks are shown in place of the panes; or NULL. */
const struct task *python_pane_task(const struct ui *ui);
/* From the first line inside the frame. */
void python_pane_draw(const struct task *task, struct pen line, int rows);
/* The wall time under a cell of the timeline. */
int64_t timeline_time_at(struct ui *ui, int x);

/* "16 nodes, 1 down". */
void hosts_draw_count(const struct ui *ui, struct pen *pen);
/* The CPU use of each host. */
void hosts_draw_strip(const struct ui *ui, struct pen pen);

/* Works out the cells of the rows in sight. */
void table_fill_grids(struct ui *ui);
/* The titles are a band, and clicks on them sort, unless `ui` is NULL. */
void grid_draw_titles(const struct grid *grid, struct pen pen, struct ui *ui);
/* `mark` goes in the margin. */
void grid_draw_line(struct grid *grid, size_t line, struct pen pen, const char *mark);
/* In place of the table. False if the graph is not shown, or is empty. */
bool flame_graph_draw(struct ui *ui);
/* Why the profile has no rows. */
void profile_draw_empty(const struct ui *ui, struct pen *pen);

void dialog_draw(struct ui *ui);
void menu_draw(struct ui *ui);
/* Clears the lines from `y` down to the question, under a title. Returns the room. */
int dialog_draw_frame(struct ui *ui, int y);
void dialog_scroll_to_selected(struct dialog *dialog, size_t rows);
/* Says on the frame which of `count` lines are in sight, unless all are. */
void dialog_draw_more(const struct ui *ui, size_t count);
/* The entries as a list to read, above a question. */
void dialog_draw_targets(struct ui *ui);
void page_draw(struct ui *ui);
void finding_list_draw(struct ui *ui);

/* wait_bar.c: `bar` is from wait_bar_label(). */
void wait_bar_draw(struct pen *pen, const char *bar);
