/* Keys that act on processes. The targets are fixed at the key press, and always confirmed. */
#pragma once

#include <stdbool.h>

struct ui;

bool keys_may_signal(const struct ui *ui);
void keys_tag(struct ui *ui, int unused);
void keys_signal(struct ui *ui, int unused);
/* Offers the present nice value plus `step`. */
void keys_renice(struct ui *ui, int step);
/* Forgets the tags of tasks that have ended. */
void keys_prune_tags(struct ui *ui);
