/* The findings on screen: a line under the header, and the list behind the ! key. */
#pragma once

struct ui;

void finding_line_draw(struct ui *ui);
void finding_list_open(struct ui *ui, int unused);
/* Selects the row that Enter has asked for, once the table has been built. */
void finding_list_arrive(struct ui *ui);
