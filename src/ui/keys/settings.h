/* Keys that change the pace, the panes and the events, and save what has been chosen. */
#pragma once

#include <stdbool.h>

struct ui;
struct event_list;

void settings_ask_delay(struct ui *ui, int unused);
void settings_toggle_pause(struct ui *ui, int unused);
void settings_toggle_panes(struct ui *ui, int unused);
void settings_save(struct ui *ui, int unused);

bool settings_has_events(const struct ui *ui);
void settings_pick_events(struct ui *ui, int unused);
/* False, with a message, when memory runs out. */
bool settings_show_events(struct ui *ui, struct event_list *events);
