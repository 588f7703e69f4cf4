/* What keys can do. keys.c binds these. */
#pragma once

#include "keys.h"

__attribute__((format(printf, 3, 4))) void dialog_open(struct ui *ui, const struct dialog_ops *ops,
						       const char *title, ...);
void dialog_set_input(struct dialog *dialog, const char *text);
void dialog_add(struct dialog *dialog, const char *label, const char *note, long value,
		enum entry_mark mark);
/* The selected entry; NULL in an empty menu. */
struct entry *dialog_entry(const struct dialog *dialog);
/* The index of the entry with that label; the count of entries if there is none. */
size_t dialog_find(const struct dialog *dialog, const char *label);
void dialog_handle(struct ui *ui, int key);
void dialog_click(struct ui *ui, int y);

#define PAGE_HINT "Arrows scroll  any other key goes back"

void mouse_handle(struct ui *ui);
void help_open(struct ui *ui);
void details_open(struct ui *ui);
void environment_open(struct ui *ui);
void finding_list_open(struct ui *ui);

void navigate_rows(struct ui *ui, int step);
void navigate_pages(struct ui *ui, int step);
void navigate_to_end(struct ui *ui, int direction);
void navigate_sideways(struct ui *ui, int direction);
void navigate_to_view(struct ui *ui, enum view_id view);
/* To that view, or back if it is showing. A view without a tab opens as a level, which Esc leaves.
 */
void navigate_toggle_view(struct ui *ui, int view);
void navigate_views(struct ui *ui, int step);
void navigate_to_files(struct ui *ui, int only_locks);
void navigate_into(struct ui *ui);
void navigate_back(struct ui *ui);
/* Out of whatever was entered. */
void navigate_to_top(struct ui *ui);
/* Selects the row of the task that this row waits for. False where that has none. */
bool blocker_select(struct ui *ui, const struct row *row);
/* The other process that it waits for, whether or not that is listed; NULL for none. */
const struct member *blocker_of(const struct ui *ui, const struct row *row);

/* Before and after a change of view or grouping. */
void chosen_row_keep(struct ui *ui);
void chosen_row_restore(struct ui *ui);

void search_ask_text(struct ui *ui);
void search_ask_pid(struct ui *ui);
/* Sees each key before the bindings do; true if it took it as a digit of a PID. */
bool search_handle_digit(struct ui *ui, int key);

enum sort_key {
	SORT_BY_CPU,
	SORT_BY_MEMORY,
	SORT_BY_TIME,
	SORT_BY_ID,
};

void sort_by_key(struct ui *ui, int sort_key);
/* By a column of the grid; reverses if that is the order already. */
void sort_by_place(struct ui *ui, int place);
void sort_by_neighbour(struct ui *ui, int direction);
void sort_reverse(struct ui *ui);
void sort_pick_column(struct ui *ui);
void columns_pick(struct ui *ui);
void columns_toggle_command(struct ui *ui);

enum toggle {
	TOGGLE_THREADS,
	TOGGLE_KERNEL_THREADS,
	TOGGLE_IDLE,
};

void filter_ask_text(struct ui *ui);
void filter_ask_where(struct ui *ui);
void filter_pick_user(struct ui *ui);
void filter_pick_grouping(struct ui *ui);
void filter_toggle_tree(struct ui *ui);
void filter_fold(struct ui *ui, int folds);
void filter_fold_all(struct ui *ui);
void filter_toggle(struct ui *ui, int toggle);

void tags_toggle(struct ui *ui);
void tags_add_subtree(struct ui *ui);
void tags_clear(struct ui *ui);

void signals_pick(struct ui *ui);
/* Offers the present nice value plus `step`. */
void scheduling_renice(struct ui *ui, int step);
void scheduling_ask_cpus(struct ui *ui);
void scheduling_pick_io_priority(struct ui *ui);

void settings_ask_delay(struct ui *ui);
void settings_ask_time(struct ui *ui);
void settings_toggle_pause(struct ui *ui);
void settings_toggle_panes(struct ui *ui);
void settings_toggle_each_cpu(struct ui *ui);
void settings_save(struct ui *ui);
bool settings_has_events(const struct ui *ui);
void settings_pick_events(struct ui *ui);

void profiling_toggle(struct ui *ui);
void profiling_toggle_flames(struct ui *ui);
void profiling_toggle_python(struct ui *ui);
void profiling_restart(struct ui *ui);
void profiling_set_grouping(struct ui *ui, enum grouping grouping);
/* Before any change of view. False if there can be none. */
bool profiling_leave_view(struct ui *ui);
/* These two see each key before the bindings do, and say whether they took it. */
bool profiling_handle_key(struct ui *ui, int key);
bool flame_graph_handle_key(struct ui *ui, int key);
