/* The tasks that an action is for. They are fixed at the key press, and always confirmed. */
#pragma once

#include "actions.h"

enum {
	TARGETS_TEXT_SIZE = 160
};

/* NULL if it has ended. */
const struct task *targets_find(const struct ui *ui, struct task_id id);
/* False, with a message, where processes cannot be changed. */
bool targets_may_act(struct ui *ui);
/* The selected process or thread, if it may be changed; otherwise NULL, with a message. */
const struct row *targets_selected(struct ui *ui);
/* Takes the tagged tasks, or else the selected one. False, with a message, if there is none. */
bool targets_fix(struct ui *ui);
/* "solver (812), solver (813) and 5 more". Returns `out`. */
char *targets_describe(const struct ui *ui, enum action_kind kind, char out[TARGETS_TEXT_SIZE]);
/* Asks, and acts after a y. `what` is the signal's name, or such as "nice 5". */
void targets_confirm(struct ui *ui, const struct action *action, const char *what);
