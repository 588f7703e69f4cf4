/* The page with all that is known of the selected row. */
#pragma once

struct ui;

void details_open(struct ui *ui, int unused);
