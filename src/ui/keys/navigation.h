/* Keys that move: within the table, between views, and into a row and out again. */
#pragma once

#include "proctop/query/view.h"

struct ui;

void navigate_rows(struct ui *ui, int step);
void navigate_pages(struct ui *ui, int step);
void navigate_to_end(struct ui *ui, int direction);
void navigate_sideways(struct ui *ui, int direction);
void navigate_mouse(struct ui *ui);

void navigate_to_view(struct ui *ui, int view);
/* To that view, or back to the one before if it is showing. */
void navigate_toggle_view(struct ui *ui, int view);
void navigate_views(struct ui *ui, int step);
void navigate_to_devices(struct ui *ui, int unused);

void navigate_into(struct ui *ui, int unused);
void navigate_back(struct ui *ui, int unused);
/* Out of whatever was entered. */
void navigate_to_top(struct ui *ui);

/* The one from which the present rows were entered, or else the present one. */
enum view_id navigate_top_view(const struct ui *ui);
bool navigate_has_tab(const struct ui *ui, enum view_id view);
