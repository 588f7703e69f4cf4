/* The pane that takes the place of the counters, for a row that has a GPU in use. */
#pragma once

#include "pane.h"

extern const struct pane_kind gpu_pane;

/* Whether it is to be shown for the selected row. */
bool gpu_pane_suits(const struct ui *ui);
