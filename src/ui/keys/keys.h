/* Turns keys and clicks into changes of the screen's state. */
#pragma once

#include "ui/state/state.h"

void keys_handle(struct ui *ui, int key);
/* After each change of the table. A dialog that cannot be filled is cancelled. */
void dialog_update(struct ui *ui);
/* After each change of the table: selects the row that the list of findings has asked for. */
void finding_list_arrive(struct ui *ui);
/* Forgets the tags of tasks that have ended. */
void tags_prune(struct ui *ui);
