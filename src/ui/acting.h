/* Keys that act on processes. The targets are fixed at the key press, and always confirmed. */
#pragma once

#include <stdbool.h>

struct ui;

bool acting_is_allowed(const struct ui *ui);
void acting_tag(struct ui *ui, int unused);
void acting_signal(struct ui *ui, int unused);
/* Offers the present nice value plus `step`. */
void acting_renice(struct ui *ui, int step);
/* Forgets the tags of tasks that have ended. */
void acting_prune_tags(struct ui *ui);
